/*
 * Decides how many rows to read for the visible rows that a page still needs. It uses the share of
 * rows that has been visible so far. For the first batch, it uses the share on the walk's last
 * page. A sizer belongs to one scan, and owns nothing.
 */
#pragma once

#include "api/scan/hints.h"

typedef struct {
    const ks_digest *walk;
    ks_hint kind;
    double remembered; /* Rows read for each visible row on earlier pages, or 0 if unknown. */
    size_t n_read, n_visible;
} ks_batch_sizer;

/* Starts from the walk's hint of that kind. `walk` must outlive the sizer. */
ks_batch_sizer ks_batch_sizer_start(const ks_digest *walk, ks_hint kind);

/* Returns how many rows will probably include `needed` visible ones. */
size_t ks_batch_size_expected(const ks_batch_sizer *sizer, size_t needed);

/* Rounds up to one of a few sizes, since each LIMIT is a prepared statement of its own. */
size_t ks_batch_size_round(size_t rows);

/* Stores the observed share as a hint for the walk's next page. */
void ks_batch_sizer_remember(const ks_batch_sizer *sizer);
