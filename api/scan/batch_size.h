/*
 * Estimates how many rows hold the visible ones that a page still needs. It uses the share of rows
 * that has been visible so far. For the first batch, it uses the share on the walk's last page. A
 * sizer belongs to one scan, and owns nothing.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    double remembered; /* Rows passed for each visible row on earlier pages, or 0 if unknown. */
    size_t n_read, n_visible;
    size_t n_leading; /* This many rows came before the first visible one. */
} ks_batch_sizer;

/* Counts one visible row, or some hidden ones. */
static inline void ks_batch_sizer_count(ks_batch_sizer *sizer, bool is_visible, size_t count)
{
    sizer->n_read += count;
    sizer->n_visible += is_visible;
    if (sizer->n_visible == 0)
        sizer->n_leading = sizer->n_read;
}

static inline bool ks_batch_sizer_is_informed(const ks_batch_sizer *sizer)
{
    return sizer->n_read || sizer->remembered;
}

double ks_batch_sizer_rows_per_match(const ks_batch_sizer *sizer);

/* Returns how many rows will probably include `needed` visible ones. */
size_t ks_batch_size_expected(const ks_batch_sizer *sizer, size_t needed);

/* Rounds up to one of a few sizes, since each LIMIT is a prepared statement of its own. */
size_t ks_batch_size_round(size_t rows);

/* Returns a value for `remembered` on the walk's next page. */
double ks_batch_sizer_outlook(const ks_batch_sizer *sizer);
