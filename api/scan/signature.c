#include "api/scan/signature.h"

static bool ties_up_to(size_t term, const ks_layout *layout, const ks_position *from, ks_row row)
{
    for (size_t i = 0; i <= term; i++)
        if (!ks_value_identical(&from->values[i], &row[layout->term_at[i]]))
            return false;
    return true;
}

/*
 * The SQL for an enum lists its labels, and no result shows that a label was added. Such a label
 * can have been skipped only by a batch that went beyond the rows with the position's own label.
 */
static bool may_skip_a_label(const ks_keyset *keyset, const ks_layout *layout,
                             const ks_position *from, const ks_rows *batch, bool is_full)
{
    for (size_t i = 0; i < keyset->n_terms; i++) {
        if (!keyset->terms[i].labels)
            continue;
        if (from->count == 0 || !is_full || !ties_up_to(i, layout, from, ks_rows_at(batch, 0)) ||
            !ties_up_to(i, layout, from, ks_rows_at(batch, batch->count - 1)))
            return true;
    }
    return false;
}

/* A cursor at such a row would be refused as soon as the plan knows the label. */
static bool has_new_label(const ks_keyset *keyset, const ks_layout *layout, const ks_rows *batch)
{
    for (size_t i = 0; i < keyset->n_terms; i++) {
        const char *const *labels = keyset->terms[i].ordering.labels;
        const ks_value *known = NULL;
        for (size_t row = 0; labels && row < batch->count; row++) {
            const ks_value *value = &ks_rows_at(batch, row)[layout->term_at[i]];
            if (value->length && !(known && ks_value_identical(known, value)) &&
                !g_strv_contains(labels, value->text))
                return true;
            known = value;
        }
    }
    return false;
}

uint64_t ks_batch_signature(const ks_keyset *keyset, const ks_layout *layout,
                            const ks_position *from, const ks_rows *batch, bool is_full)
{
    if (may_skip_a_label(keyset, layout, from, batch, is_full) ||
        has_new_label(keyset, layout, batch))
        return 0;
    if (batch->count == 0)
        return keyset->probes_need_row ? 0 : batch->signature;
    return keyset->probes_need_row
               ? ks_signature_add_values(
                     batch->signature, ks_rows_at(batch, 0) + layout->first_probe, keyset->n_probes)
               : batch->signature;
}
