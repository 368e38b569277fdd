#include "api/scan/batch_size.h"

#include <math.h>

enum { FIXED_POINT = 256 };

ks_batch_sizer ks_batch_sizer_start(const ks_digest *walk, ks_hint kind)
{
    return (ks_batch_sizer){walk, kind, (double)ks_hint_recall(walk, kind) / FIXED_POINT, 0, 0};
}

static double observed(const ks_batch_sizer *sizer)
{
    return (double)(sizer->read + 1) / (double)(sizer->shown + 1);
}

size_t ks_batch_size_expected(const ks_batch_sizer *sizer, size_t needed)
{
    double rows_each = sizer->read ? observed(sizer) : sizer->remembered ? sizer->remembered : 2;
    /* With a margin of one standard deviation, five batches in six are the last. */
    return (size_t)ceil(rows_each * ((double)needed + sqrt((double)needed * (1 - 1 / rows_each))));
}

size_t ks_batch_size_round(size_t rows)
{
    size_t step = (size_t)1 << (MAX(g_bit_storage(rows), 5) - 3);
    return (rows + step - 1) / step * step;
}

void ks_batch_sizer_remember(const ks_batch_sizer *sizer)
{
    if (!sizer->read)
        return;
    double rows_each = observed(sizer);
    /* One page is a small sample, unless it differs too much to be chance. */
    if (rows_each > 1 && rows_each < 3 * sizer->remembered && sizer->remembered < 3 * rows_each)
        rows_each = 0.25 * rows_each + 0.75 * sizer->remembered;
    ks_hint_keep(sizer->walk, sizer->kind, (uint32_t)MIN(rows_each * FIXED_POINT, UINT32_MAX));
}
