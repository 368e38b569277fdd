/*
 * How many rows to read for the ones that a page still needs. It goes by the share that has been
 * visible so far, starting from what the same caller saw of the same list last time.
 */
#pragma once

#include "api/scan/hints.h"

typedef struct {
    const ks_digest *walk;
    ks_hint kind;
    double remembered; /* rows read per visible row; 0 if unknown */
    size_t read, shown;
} ks_batch_sizer;

/* From the walk's hint of that kind. `walk` is borrowed. */
ks_batch_sizer ks_batch_sizer_start(const ks_digest *walk, ks_hint kind);

/* How many rows will probably yield `needed` visible ones. */
size_t ks_batch_size_expected(const ks_batch_sizer *sizer, size_t needed);

/* Rounds up to one of a few sizes, since each LIMIT is a prepared statement of its own. */
size_t ks_batch_size_round(size_t rows);

/* Keeps the pace for the walk's next page. */
void ks_batch_sizer_remember(const ks_batch_sizer *sizer);
