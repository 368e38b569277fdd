#include "db/sql/seek_ranges.h"

static bool nulls_first_by_default(const ks_dialect *dialect, bool descending)
{
    return dialect->null_order == KS_NULLS_LEAD ||
           (dialect->null_order == KS_NULLS_HIGH) == descending;
}

ks_seek_term ks_seek_term_of(const ks_dialect *dialect, const ks_term *definition, bool backward)
{
    bool first = definition->nulls == KS_NULLS_DEFAULT
                     ? nulls_first_by_default(dialect, definition->descending)
                     : definition->nulls == KS_NULLS_FIRST;
    ks_seek_term term = {
        .definition = definition,
        .descending = definition->descending != backward,
        .nulls_first = first != backward,
    };
    term.nulls_match_index = !definition->nullable || definition->nulls_indexed ||
                             dialect->needs_nulls_keyword ||
                             term.nulls_first == nulls_first_by_default(dialect, term.descending);
    return term;
}

static void add_range(ks_seek_ranges *result, ks_seek_test test, size_t first, size_t count)
{
    g_assert(result->n_ranges < G_N_ELEMENTS(result->ranges));
    result->ranges[result->n_ranges++] = (ks_seek_range){test, first, count};
}

/*
 * Adds every row. That takes two ranges if the index has the first term's NULLs at the wrong end.
 */
static void add_everything(ks_seek_ranges *result)
{
    const ks_seek_term *first_term = &result->terms[0];
    if (first_term->nulls_match_index) {
        add_range(result, KS_SEEK_ALL, 0, 0);
        return;
    }
    add_range(result, first_term->nulls_first ? KS_SEEK_NULL : KS_SEEK_NOT_NULL, 0, 1);
    add_range(result, first_term->nulls_first ? KS_SEEK_NOT_NULL : KS_SEEK_NULL, 0, 1);
}

/*
 * Whether a row value can compare `term` together with the one before it. That leaves out the NULLs
 * that tie on the earlier terms, which is right if they come before the position.
 */
static bool extends_row_value(const ks_seek_term *term)
{
    return (!term->definition->nullable || (term->nulls_first && term->nulls_match_index)) &&
           term->descending == term[-1].descending && !ks_value_is_null(term->value) &&
           !ks_value_is_null(term[-1].value) && !term->definition->operators &&
           !term[-1].definition->operators;
}

/* Adds the ranges for the first `depth` terms. `inclusive` adds the rows that tie on them all. */
static void add_ranges(ks_seek_ranges *result, const ks_dialect *dialect, size_t depth,
                       bool inclusive)
{
    if (depth == 0 && inclusive)
        add_everything(result);

    for (size_t end = depth, first; end > 0; end = first, inclusive = false) {
        first = end - 1;
        while (dialect->seeks_by_row_value && first > 0 && extends_row_value(&result->terms[first]))
            first--;

        const ks_seek_term *term = &result->terms[first];
        if (ks_value_is_null(term->value)) {
            if (inclusive)
                add_range(result, KS_SEEK_NULL, first, 1);
            if (term->nulls_first)
                add_range(result, KS_SEEK_NOT_NULL, first, 1);
        } else {
            add_range(result, inclusive ? KS_SEEK_FROM : KS_SEEK_AFTER, first, end - first);
            if (term->definition->nullable && !term->nulls_first)
                add_range(result, KS_SEEK_NULL, first, 1);
        }
    }
}

bool ks_seek_has_two_runs(const ks_dialect *dialect, const ks_keyset *keyset,
                          const ks_position *from)
{
    ks_seek_term first = ks_seek_term_of(dialect, keyset->terms, from->backward);
    return keyset->terms->sql && !first.nulls_match_index &&
           (from->count == 0 || ks_value_is_null(from->values) == first.nulls_first);
}

/* The second run is always the last range. */
static void keep_runs(ks_seek_ranges *result, ks_runs runs)
{
    if (runs == KS_FIRST_RUN) {
        result->n_ranges--;
    } else if (runs == KS_SECOND_RUN) {
        result->ranges[0] = result->ranges[result->n_ranges - 1];
        result->n_ranges = 1;
    }
}

void ks_seek_ranges_build(ks_seek_ranges *result, const ks_dialect *dialect,
                          const ks_keyset *keyset, const ks_source *source, const ks_position *from)
{
    g_assert(keyset->n_terms <= KS_MAX_TERMS);
    g_assert(from->count == 0 || from->count == keyset->n_terms);
    result->n_terms = result->n_ranges = 0;
    bool inclusive = from->count == 0 || from->inclusive;
    bool is_decided = from->count == 0; /* Later terms no longer affect the ranges. */
    size_t depth = 0;

    for (size_t i = 0; i < keyset->n_terms; i++) {
        ks_seek_term term = ks_seek_term_of(dialect, &keyset->terms[i], from->backward);
        term.value = from->count ? &from->values[i] : NULL;
        if (term.definition->sql) {
            result->terms[result->n_terms++] = term;
            depth += !is_decided;
        } else if (!is_decided && source->rank != ks_value_int(term.value)) {
            /* This source's rows that tie so far are all on the same side of the position. */
            inclusive = (source->rank > ks_value_int(term.value)) != term.descending;
            is_decided = true;
        }
    }
    add_ranges(result, dialect, depth, inclusive);
    if (ks_seek_has_two_runs(dialect, keyset, from))
        keep_runs(result, keyset->runs);
}
