#include "api/scan/saved_position.h"

void ks_saved_position_set(ks_saved_position *saved, const ks_position *position)
{
    ks_saved_position copy = {.position.count = position->count, .values = ks_rows_new()};
    copy.values->width = position->count;
    ks_value *cells = ks_rows_add(copy.values);
    for (size_t i = 0; i < position->count; i++) {
        const ks_value *value = &position->values[i];
        ks_rows_set(copy.values, &cells[i], value->type, value->text, value->length);
        copy.position.values[i] = cells[i];
    }
    ks_saved_position_clear(saved);
    *saved = copy;
}

void ks_saved_position_advance(ks_saved_position *saved, const ks_scan *scan,
                               const ks_keyset *keyset)
{
    g_assert(scan->has_more);
    ks_position end = scan->end;
    if (!scan->stopped_early)
        ks_position_at(&end, keyset, &scan->layout, scan->rows->pdata[scan->rows->len - 1]);
    ks_saved_position_set(saved, &end);
}

void ks_saved_position_clear(ks_saved_position *saved)
{
    g_clear_pointer(&saved->values, ks_rows_free);
}
