/*
 * Lets tests and benchmarks take the chooser's place. KEYSETD_STRATEGIES=merge:5,scan:2 makes each
 * page's batches use those strategies in turn, with those limits. It changes the cost of a page,
 * but never its rows. The variable is read once, and any thread may call this.
 */
#pragma once

#include "api/scan/strategy.h"

typedef struct {
    ks_strategy strategy;
    size_t limit;
} ks_forced_step;

/* Returns false if nothing is forced. `batch` counts the page's batches from 0. */
bool ks_forced_step_at(unsigned batch, ks_forced_step *step);
