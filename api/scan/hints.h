/*
 * A hint is a number that one page of a walk leaves for the next. A *walk* is one caller paging
 * through one list with the same filters. Hints are kept in a small table that all threads share
 * without a lock, so one may be lost at any time. It changes what a page costs, but never its rows.
 */
#pragma once

#include "api/cursor.h"

typedef enum {
    KS_HINT_ROWS_PER_MATCH, /* Rows passed for each visible row. */
    KS_HINT_COUNTED_ROWS,   /* A lookup would have found at least this many rows. */
    KS_HINT_FAILED_CAP,     /* Listing up to this many candidates was of no use. */
} ks_hint;

/* `walk` is the digest of the list, the caller and the filters. A missing hint is 0. */
uint32_t ks_hint_load(const ks_digest *walk, ks_hint kind);
void ks_hint_store(const ks_digest *walk, ks_hint kind, uint32_t value);
