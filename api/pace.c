#include "api/pace.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum { MEMORY_SLOTS = 1 << 14, FIXED_POINT = 256 };

/* Each is the high half of a walk, then its pace in fixed point. A collision only loses a hint. */
static _Atomic uint64_t memory[MEMORY_SLOTS];

ks_pace ks_pace_start(const ks_digest *walk)
{
    ks_pace pace = {0};
    if (!walk)
        return pace;
    memcpy(&pace.walk, walk->bytes, sizeof pace.walk);
    uint64_t slot = atomic_load_explicit(&memory[pace.walk % MEMORY_SLOTS], memory_order_relaxed);
    if (slot >> 32 == pace.walk >> 32)
        pace.remembered = (double)(uint32_t)slot / FIXED_POINT;
    return pace;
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
    if (!pace->walk || !pace->read)
        return;
    double rows_each = observed(pace);
    /* One page is a small sample, unless it differs too much to be chance. */
    if (rows_each > 1 && rows_each < 3 * pace->remembered && pace->remembered < 3 * rows_each)
        rows_each = 0.25 * rows_each + 0.75 * pace->remembered;
    uint64_t slot = pace->walk >> 32 << 32 | (uint32_t)MIN(rows_each * FIXED_POINT, UINT32_MAX);
    atomic_store_explicit(&memory[pace->walk % MEMORY_SLOTS], slot, memory_order_relaxed);
}
