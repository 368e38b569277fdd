#include "api/scan/batch_size.h"

#include <math.h>

/* A hint is an integer, so the ratio is stored in units of 1/256. */
enum { FIXED_POINT = 256 };

ks_batch_sizer ks_batch_sizer_start(const ks_digest *walk, ks_hint kind)
{
    return (ks_batch_sizer){walk, kind, (double)ks_hint_load(walk, kind) / FIXED_POINT, 0, 0};
}

static double observed_rows_per_match(const ks_batch_sizer *sizer)
{
    return (double)(sizer->n_read + 1) / (double)(sizer->n_visible + 1);
}

size_t ks_batch_size_expected(const ks_batch_sizer *sizer, size_t needed)
{
    double rows_per_match = sizer->n_read       ? observed_rows_per_match(sizer)
                            : sizer->remembered ? sizer->remembered
                                                : 2;
    /* With a margin of one standard deviation, five batches in six complete the page. */
    return (size_t)ceil(rows_per_match *
                        ((double)needed + sqrt((double)needed * (1 - 1 / rows_per_match))));
}

size_t ks_batch_size_round(size_t rows)
{
    size_t granularity = (size_t)1 << (MAX(g_bit_storage(rows), 5) - 3);
    return (rows + granularity - 1) / granularity * granularity;
}

void ks_batch_sizer_remember(const ks_batch_sizer *sizer)
{
    if (!sizer->n_read)
        return;
    double rows_per_match = observed_rows_per_match(sizer);
    /* One page is a small sample, so it is averaged in, unless it differs too much to be chance. */
    if (rows_per_match > 1 && rows_per_match < 3 * sizer->remembered &&
        sizer->remembered < 3 * rows_per_match)
        rows_per_match = 0.25 * rows_per_match + 0.75 * sizer->remembered;
    ks_hint_store(sizer->walk, sizer->kind,
                  (uint32_t)MIN(rows_per_match * FIXED_POINT, UINT32_MAX));
}
