#include "api/scan/batch_size.h"

#include <math.h>

enum { FIXED_POINT = 256 };

ks_pace ks_pace_start(const ks_digest *walk, ks_hint kind)
{
    return (ks_pace){walk, kind, (double)ks_hint_recall(walk, kind) / FIXED_POINT, 0, 0};
}

static double observed(const ks_pace *pace)
{
    return (double)(pace->read + 1) / (double)(pace->shown + 1);
}

size_t ks_pace_expect(const ks_pace *pace, size_t needed)
{
    double rows_each = pace->read ? observed(pace) : pace->remembered ? pace->remembered : 2;
    /* With a margin of one standard deviation, five batches in six are the last. */
    return (size_t)ceil(rows_each * ((double)needed + sqrt((double)needed * (1 - 1 / rows_each))));
}

size_t ks_pace_round(size_t rows)
{
    size_t step = (size_t)1 << (MAX(g_bit_storage(rows), 5) - 3);
    return (rows + step - 1) / step * step;
}

void ks_pace_remember(const ks_pace *pace)
{
    if (!pace->read)
        return;
    double rows_each = observed(pace);
    /* One page is a small sample, unless it differs too much to be chance. */
    if (rows_each > 1 && rows_each < 3 * pace->remembered && pace->remembered < 3 * rows_each)
        rows_each = 0.25 * rows_each + 0.75 * pace->remembered;
    ks_hint_keep(pace->walk, pace->kind, (uint32_t)MIN(rows_each * FIXED_POINT, UINT32_MAX));
}
