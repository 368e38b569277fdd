#include "api/scan/batch_size.h"

#include <math.h>

double ks_batch_sizer_rows_per_match(const ks_batch_sizer *sizer)
{
    if (sizer->n_read)
        return (double)(sizer->n_read + 1) / (double)(sizer->n_visible + 1);
    return sizer->remembered ? sizer->remembered : 2;
}

size_t ks_batch_size_expected(const ks_batch_sizer *sizer, size_t needed)
{
    double rows_per_match = ks_batch_sizer_rows_per_match(sizer);
    /* With a margin of one standard deviation, five batches in six complete the page. */
    return (size_t)ceil(rows_per_match *
                        ((double)needed + sqrt((double)needed * (1 - 1 / rows_per_match))));
}

size_t ks_batch_size_round(size_t rows)
{
    size_t granularity = (size_t)1 << (MAX(g_bit_storage(rows), 5) - 3);
    return (rows + granularity - 1) / granularity * granularity;
}

/* The rows before the first visible one are left out, since the next page starts beyond them. */
double ks_batch_sizer_outlook(const ks_batch_sizer *sizer)
{
    if (sizer->n_visible < 2)
        return 0;
    double rows_per_match =
        (double)(sizer->n_read - sizer->n_leading - 1) / (double)(sizer->n_visible - 1);
    /* One page is a small sample, so it is averaged in, unless it differs too much to be chance. */
    if (rows_per_match > 1 && rows_per_match < 3 * sizer->remembered &&
        sizer->remembered < 3 * rows_per_match)
        rows_per_match = 0.25 * rows_per_match + 0.75 * sizer->remembered;
    return rows_per_match;
}
