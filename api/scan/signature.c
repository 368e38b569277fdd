#include "api/scan/signature.h"

#include "db/sql/seek_ranges.h"

/*
 * The SQL for a NOT NULL term does not look for NULLs. This says which batches would miss them, if
 * the term had gained any.
 */
typedef enum { LOST_NEVER, LOST_AT_LIST_END, LOST_ANYWHERE } null_loss;

static null_loss null_loss_of(const ks_keyset *keyset, size_t index, const ks_dialect *dialect,
                              const ks_position *from)
{
    ks_term term = keyset->terms[index];
    if (term.nullable || !term.sql)
        return LOST_NEVER;
    term.nullable = true;
    term.nulls_indexed = false;
    ks_seek_term seek = ks_seek_term_of(dialect, &term, from->backward);
    if (!seek.nulls_match_index)
        return LOST_ANYWHERE;
    if (from->count == 0 || seek.nulls_first)
        return LOST_NEVER;
    return index == 0 ? LOST_AT_LIST_END : LOST_ANYWHERE;
}

void ks_batch_choose_probes(ks_keyset *keyset, const ks_dialect *dialect, const ks_position *from)
{
    if (!keyset->optional_probe)
        return;
    null_loss loss = LOST_NEVER;
    bool sorts_text = false;
    for (size_t i = 0; i < keyset->n_terms; i++) {
        null_loss own = null_loss_of(keyset, i, dialect, from);
        loss = MAX(loss, own);
        sorts_text |= keyset->terms[i].ordering.type == KS_TEXT;
    }
    /* A cursor records a text's collation, and no result's description shows a change to it. */
    bool is_needed = sorts_text || loss == LOST_ANYWHERE;
    keyset->probes[0] = is_needed ? keyset->optional_probe : "NULL";
    keyset->probes_need_row = is_needed;
    keyset->end_needs_catalog = !is_needed && loss == LOST_AT_LIST_END;
    /* Without the probe, nothing shows that the key still has its unique index. */
    keyset->key_may_repeat |= !is_needed;
}

static bool ties_up_to(size_t term, const ks_layout *layout, const ks_position *from, ks_row row)
{
    for (size_t i = 0; i <= term; i++)
        if (!ks_value_identical(&from->values[i], &row[layout->term_at[i]]))
            return false;
    return true;
}

/*
 * The SQL for an enum lists its labels, and no result shows that a label was added. A batch is
 * sure to have skipped none only if it is full, and all its rows have the position's own label. The
 * first page has no position, so it is never sure.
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
    if ((keyset->end_needs_catalog && !is_full) ||
        may_skip_a_label(keyset, layout, from, batch, is_full) ||
        has_new_label(keyset, layout, batch))
        return 0;
    if (batch->count == 0)
        return keyset->probes_need_row ? 0 : batch->signature;
    return keyset->probes_need_row
               ? ks_hash_add_values(batch->signature, ks_rows_at(batch, 0) + layout->first_probe,
                                    keyset->n_probes)
               : batch->signature;
}
