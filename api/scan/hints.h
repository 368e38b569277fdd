/*
 * What one page of a walk leaves for the next, in a small table that all threads share. A hint may
 * be lost at any time. It changes what a page costs, never what a walk holds.
 */
#pragma once

#include "api/cursor.h"

typedef enum {
    KS_HINT_ROWS_PER_MATCH,
    KS_HINT_CANDIDATES_PER_MATCH,
    KS_HINT_TOO_MANY_CANDIDATES,
    KS_HINT_SOURCE_SHARES,
} ks_hint;

/* `walk` stands for the list, the caller and the filters. A hint that is not there is 0. */
uint32_t ks_hint_recall(const ks_digest *walk, ks_hint kind);
void ks_hint_keep(const ks_digest *walk, ks_hint kind, uint32_t value);
