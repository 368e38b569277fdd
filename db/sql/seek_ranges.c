#include "db/sql/seek_ranges.h"

static bool natively_first(const ks_dialect *dialect, bool descending)
{
    return dialect->null_order == KS_NULLS_LEAD ||
           (dialect->null_order == KS_NULLS_HIGH) == descending;
}

ks_step ks_step_of(const ks_dialect *dialect, const ks_term *term, bool backward)
{
    bool first = term->nulls == KS_NULLS_DEFAULT ? natively_first(dialect, term->descending)
                                                 : term->nulls == KS_NULLS_FIRST;
    ks_step step = {
        .term = term,
        .descending = term->descending != backward,
        .nulls_first = first != backward,
    };
    step.is_native = !term->nullable || term->nulls_indexed || dialect->nulls_keyword_always ||
                     step.nulls_first == natively_first(dialect, step.descending);
    return step;
}

static void add_rung(ks_ladder *ladder, ks_rung_test test, size_t first, size_t count)
{
    ladder->rungs[ladder->n_rungs++] = (ks_rung){test, first, count};
}

/* Every row, in two rungs if the index has the first term's NULLs at the wrong end. */
static void add_everything(ks_ladder *ladder)
{
    const ks_step *lead = &ladder->steps[0];
    if (lead->is_native) {
        add_rung(ladder, KS_RUNG_ALL, 0, 0);
        return;
    }
    add_rung(ladder, lead->nulls_first ? KS_RUNG_NULL : KS_RUNG_NOT_NULL, 0, 1);
    add_rung(ladder, lead->nulls_first ? KS_RUNG_NOT_NULL : KS_RUNG_NULL, 0, 1);
}

/* Whether a row value can compare `step` together with the one before it. */
static bool joins_row(const ks_step *step)
{
    return !step->term->nullable && step->descending == step[-1].descending &&
           !ks_value_is_null(step[-1].value);
}

/* The rungs for the first `depth` steps; `inclusive` adds the rows that tie on them all. */
static void add_rungs(ks_ladder *ladder, const ks_dialect *dialect, size_t depth, bool inclusive)
{
    if (depth == 0 && inclusive)
        add_everything(ladder);

    for (size_t end = depth, first; end > 0; end = first, inclusive = false) {
        first = end - 1;
        while (dialect->row_values && first > 0 && joins_row(&ladder->steps[first]))
            first--;

        const ks_step *step = &ladder->steps[first];
        if (ks_value_is_null(step->value)) {
            if (inclusive)
                add_rung(ladder, KS_RUNG_NULL, first, 1);
            if (step->nulls_first)
                add_rung(ladder, KS_RUNG_NOT_NULL, first, 1);
        } else {
            add_rung(ladder, inclusive ? KS_RUNG_FROM : KS_RUNG_AFTER, first, end - first);
            if (step->term->nullable && !step->nulls_first)
                add_rung(ladder, KS_RUNG_NULL, first, 1);
        }
    }
}

void ks_ladder_build(ks_ladder *ladder, const ks_dialect *dialect, const ks_keyset *keyset,
                     const ks_source *source, const ks_position *from)
{
    ladder->n_steps = ladder->n_rungs = 0;
    bool inclusive = from->count == 0 || from->inclusive;
    bool decided = from->count == 0; /* the terms from here on no longer matter */
    size_t depth = 0;

    for (size_t i = 0; i < keyset->n_terms; i++) {
        ks_step step = ks_step_of(dialect, &keyset->terms[i], from->backward);
        step.value = from->count ? &from->values[i] : NULL;
        if (step.term->sql) {
            ladder->steps[ladder->n_steps++] = step;
            depth += !decided;
        } else if (!decided && source->rank != ks_value_int(step.value)) {
            /* Of the rows that tie so far, this source's come all before or all after. */
            inclusive = (source->rank > ks_value_int(step.value)) != step.descending;
            decided = true;
        }
    }
    add_rungs(ladder, dialect, depth, inclusive);
}
