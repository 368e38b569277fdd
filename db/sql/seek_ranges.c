#include "db/sql/seek_ranges.h"

static bool natively_first(const ks_dialect *dialect, bool descending)
{
    return dialect->null_order == KS_NULLS_LEAD ||
           (dialect->null_order == KS_NULLS_HIGH) == descending;
}

ks_seek_term ks_seek_term_of(const ks_dialect *dialect, const ks_term *term, bool backward)
{
    bool first = term->nulls == KS_NULLS_DEFAULT ? natively_first(dialect, term->descending)
                                                 : term->nulls == KS_NULLS_FIRST;
    ks_seek_term step = {
        .term = term,
        .descending = term->descending != backward,
        .nulls_first = first != backward,
    };
    step.is_native = !term->nullable || term->nulls_indexed || dialect->needs_nulls_keyword ||
                     step.nulls_first == natively_first(dialect, step.descending);
    return step;
}

static void add_range(ks_seek *seek, ks_seek_test test, size_t first, size_t count)
{
    seek->ranges[seek->n_ranges++] = (ks_seek_range){test, first, count};
}

/* Every row, in two rungs if the index has the first term's NULLs at the wrong end. */
static void add_everything(ks_seek *seek)
{
    const ks_seek_term *lead = &seek->steps[0];
    if (lead->is_native) {
        add_range(seek, KS_SEEK_ALL, 0, 0);
        return;
    }
    add_range(seek, lead->nulls_first ? KS_SEEK_NULL : KS_SEEK_NOT_NULL, 0, 1);
    add_range(seek, lead->nulls_first ? KS_SEEK_NOT_NULL : KS_SEEK_NULL, 0, 1);
}

/* Whether a row value can compare `step` together with the one before it. */
static bool joins_row(const ks_seek_term *step)
{
    return !step->term->nullable && step->descending == step[-1].descending &&
           !ks_value_is_null(step[-1].value);
}

/* The rungs for the first `depth` steps; `inclusive` adds the rows that tie on them all. */
static void add_ranges(ks_seek *seek, const ks_dialect *dialect, size_t depth, bool inclusive)
{
    if (depth == 0 && inclusive)
        add_everything(seek);

    for (size_t end = depth, first; end > 0; end = first, inclusive = false) {
        first = end - 1;
        while (dialect->seeks_by_row_value && first > 0 && joins_row(&seek->steps[first]))
            first--;

        const ks_seek_term *step = &seek->steps[first];
        if (ks_value_is_null(step->value)) {
            if (inclusive)
                add_range(seek, KS_SEEK_NULL, first, 1);
            if (step->nulls_first)
                add_range(seek, KS_SEEK_NOT_NULL, first, 1);
        } else {
            add_range(seek, inclusive ? KS_SEEK_FROM : KS_SEEK_AFTER, first, end - first);
            if (step->term->nullable && !step->nulls_first)
                add_range(seek, KS_SEEK_NULL, first, 1);
        }
    }
}

void ks_seek_build(ks_seek *seek, const ks_dialect *dialect, const ks_keyset *keyset,
                   const ks_source *source, const ks_position *from)
{
    seek->n_steps = seek->n_ranges = 0;
    bool inclusive = from->count == 0 || from->inclusive;
    bool decided = from->count == 0; /* the terms from here on no longer matter */
    size_t depth = 0;

    for (size_t i = 0; i < keyset->n_terms; i++) {
        ks_seek_term step = ks_seek_term_of(dialect, &keyset->terms[i], from->backward);
        step.value = from->count ? &from->values[i] : NULL;
        if (step.term->sql) {
            seek->steps[seek->n_steps++] = step;
            depth += !decided;
        } else if (!decided && source->rank != ks_value_int(step.value)) {
            /* Of the rows that tie so far, this source's come all before or all after. */
            inclusive = (source->rank > ks_value_int(step.value)) != step.descending;
            decided = true;
        }
    }
    add_ranges(seek, dialect, depth, inclusive);
}
