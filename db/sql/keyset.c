#include "db/sql/keyset.h"

#include <string.h>

#include "db/sql/seek_ranges.h"

/* One SELECT: some neighbouring rungs of one source's ladder. */
typedef struct {
    const ks_source *source;
    const ks_seek *seek;
    const ks_seek_range *ranges;
    size_t n_ranges;
} branch;

typedef struct {
    ks_sql *sql;
    const ks_keyset *keyset;
    const ks_layout *layout;
    bool backward;
} builder;

static const ks_field *columns_of(const ks_keyset *keyset, const ks_source *source)
{
    return source->columns ? source->columns : keyset->columns;
}

ks_layout ks_keyset_layout(const ks_keyset *keyset, bool narrow)
{
    ks_layout layout = {.n_columns = narrow ? keyset->n_narrow : keyset->n_columns};
    layout.width = layout.n_columns;
    for (size_t i = 0; i < keyset->n_terms; i++) {
        const char *sql = keyset->terms[i].sql;
        size_t at = sql ? 0 : layout.n_columns;
        while (at < layout.n_columns && strcmp(keyset->columns[at].sql, sql) != 0)
            at++;
        layout.term_at[i] = at < layout.n_columns ? at : layout.width++;
    }
    return layout;
}

void ks_position_at(ks_position *position, const ks_keyset *keyset, const ks_layout *layout,
                    ks_row row)
{
    for (size_t i = 0; i < keyset->n_terms; i++)
        position->values[i] = row[layout->term_at[i]];
    position->count = keyset->n_terms;
    position->inclusive = false;
}

static void add(const builder *b, const char *text)
{
    if (text)
        ks_sql_add(b->sql, text);
}

static void expand(const builder *b, const char *fragment)
{
    ks_sql_expand(b->sql, fragment, b->keyset->params);
}

static void add_alias(const builder *b, size_t column)
{
    add(b, "ks_");
    ks_sql_add_int(b->sql, (int64_t)column);
}

static void add_term(const builder *b, const ks_term *term)
{
    add(b, term->before);
    expand(b, term->sql);
    add(b, term->after);
}

static void add_value(const builder *b, const ks_term *term, const ks_value *value)
{
    add(b, term->before);
    ks_sql_bind(b->sql, value);
    add(b, term->after);
}

static void add_comparison(const builder *b, const ks_seek_term *step, const char *sign)
{
    add_term(b, step->term);
    add(b, sign);
    add_value(b, step->term, step->value);
}

static void add_column_name(const builder *b, size_t column, bool aliased)
{
    if (aliased) {
        add(b, " AS ");
        add_alias(b, column);
    }
    add(b, column + 1 < b->layout->width ? ", " : " FROM ");
}

/* An index gives the order only if its table is read first, and joined a row at a time. */
static bool pins_joins(const builder *b, const ks_source *source)
{
    return source->index && source->joins && b->sql->dialect->join_order_hint;
}

/* SELECT ... FROM ..., through `index` unless that is NULL. */
static void add_select(const builder *b, const ks_source *source, const char *index, bool aliased)
{
    const ks_keyset *keyset = b->keyset;
    add(b, "SELECT ");
    add(b, index && pins_joins(b, source) ? b->sql->dialect->join_order_hint : NULL);
    for (size_t i = 0; i < b->layout->n_columns; i++) {
        expand(b, columns_of(keyset, source)[i].sql);
        add_column_name(b, i, aliased);
    }
    for (size_t i = 0; i < keyset->n_terms; i++) {
        if (b->layout->term_at[i] < b->layout->n_columns)
            continue;
        if (keyset->terms[i].sql)
            expand(b, keyset->terms[i].sql);
        else
            ks_sql_add_int(b->sql, source->rank);
        add_column_name(b, b->layout->term_at[i], aliased);
    }
    expand(b, source->from);
    if (index) {
        g_autofree char *hint = ks_dialect_force_index(b->sql->dialect, index);
        expand(b, hint);
    }
    if (source->joins)
        expand(b, source->joins);
}

/* An ENUM sorts by position but `>` compares its text, so name the labels that follow. */
static void add_later_labels(const builder *b, const ks_seek_term *step, bool inclusive)
{
    add_term(b, step->term);
    /* Outside strict mode, a wrong label is stored as '', which comes before all others. */
    bool has_blank = !g_strv_contains(step->term->labels, "");
    bool passed = has_blank && step->value->length == 0;
    add(b, has_blank && (passed ? inclusive : step->descending) ? " IN (''" : " IN (NULL");
    for (const char *const *label = step->term->labels; *label; label++) {
        bool is_current = strcmp(*label, step->value->text) == 0;
        if (is_current ? inclusive : passed != step->descending) {
            add(b, ", ");
            ks_sql_bind(b->sql, &(ks_value){*label, strlen(*label), KS_TEXT});
        }
        passed |= is_current;
    }
    add(b, ")");
}

static void add_beyond(const builder *b, const ks_seek_term *steps, size_t count, bool inclusive)
{
    static const char *const signs[2][2] = {{" > ", " >= "}, {" < ", " <= "}};
    const char *sign = signs[steps->descending][inclusive];
    if (steps->term->labels) {
        add_later_labels(b, steps, inclusive);
    } else if (count == 1) {
        add_comparison(b, steps, sign);
    } else {
        for (size_t i = 0; i < count; i++) {
            add(b, i ? ", " : "(");
            add_term(b, steps[i].term);
        }
        add(b, ")");
        add(b, sign);
        for (size_t i = 0; i < count; i++) {
            add(b, i ? ", " : "(");
            add_value(b, steps[i].term, steps[i].value);
        }
        add(b, ")");
    }
}

static void add_range(const builder *b, const ks_seek *seek, const ks_seek_range *range)
{
    const ks_seek_term *tested = &seek->steps[range->first];
    for (const ks_seek_term *step = seek->steps; step < tested; step++) {
        if (ks_value_is_null(step->value)) {
            add_term(b, step->term);
            add(b, " IS NULL");
        } else if (b->sql->dialect->orders_fixed_terms && step + 1 == tested) {
            /* With `=` the planner may take an index on the remaining terms alone, and filter. */
            add_comparison(b, step, " >= ");
            add(b, " AND ");
            add_comparison(b, step, " <= ");
        } else if (b->sql->dialect->nullable_equals && step->term->nullable) {
            add_comparison(b, step, b->sql->dialect->nullable_equals);
        } else {
            add_comparison(b, step, " = ");
        }
        add(b, " AND ");
    }
    if (range->test == KS_SEEK_AFTER || range->test == KS_SEEK_FROM) {
        add_beyond(b, tested, range->count, range->test == KS_SEEK_FROM);
    } else {
        add_term(b, tested->term);
        add(b, range->test == KS_SEEK_NULL ? " IS NULL" : " IS NOT NULL");
    }
}

static void add_branch_ranges(const builder *b, const branch *a)
{
    const ks_seek_range *outermost = &a->ranges[a->n_ranges - 1];
    if (b->sql->dialect->needs_leading_bound && a->n_ranges > 1 && outermost->first == 0 &&
        outermost->test == KS_SEEK_AFTER) {
        add_beyond(b, a->seek->steps, 1, true);
        add(b, " AND ");
    }
    for (size_t i = 0; i < a->n_ranges; i++) {
        add(b, i ? " OR " : "(");
        add_range(b, a->seek, &a->ranges[i]);
    }
    add(b, ")");
}

static void add_condition(const builder *b, const char *condition, bool is_opaque)
{
    add(b, is_opaque ? KS_OPAQUE_START : "(");
    expand(b, condition);
    add(b, is_opaque ? KS_OPAQUE_END : ")");
}

static void add_where(const builder *b, const branch *a)
{
    const ks_source *source = a->source;
    const char *joint = " WHERE ";
    const char *key_tests[] = {source->required_keys, source->candidates};
    for (size_t i = 0; i < G_N_ELEMENTS(key_tests); i++) {
        if (!key_tests[i])
            continue;
        add(b, joint);
        add_condition(b, key_tests[i], false);
        joint = " AND ";
    }
    if (source->where) {
        add(b, joint);
        add_condition(b, source->where, source->by_key && b->keyset->key_indexed);
        joint = " AND ";
    }
    if (a->ranges->test != KS_SEEK_ALL) {
        add(b, joint);
        add(b, source->by_key ? KS_OPAQUE_START : NULL);
        add_branch_ranges(b, a);
        add(b, source->by_key ? KS_OPAQUE_END : NULL);
    }
}

/* Writes the term itself, or the alias of result column `*column`. */
static void add_sort_key(const builder *b, const ks_term *term, const size_t *column)
{
    if (!column) {
        add_term(b, term);
        return;
    }
    add(b, term->labels ? "FIELD(" : term->before);
    add_alias(b, *column);
    for (const char *const *label = term->labels; label && *label; label++) {
        add(b, ", ");
        ks_sql_bind(b->sql, &(ks_value){*label, strlen(*label), KS_TEXT});
    }
    add(b, term->labels ? ")" : term->after);
}

/* `plain` leaves NULLs where the index has them. */
static void add_sort(const builder *b, const ks_seek_term *step, const size_t *column, bool plain)
{
    const ks_dialect *dialect = b->sql->dialect;
    bool place_nulls = step->term->nullable &&
                       (dialect->needs_nulls_keyword || step->term->nulls_indexed || !plain);
    if (place_nulls && !dialect->has_nulls_keyword) {
        if (column)
            add_alias(b, *column);
        else
            add_term(b, step->term);
        add(b, step->nulls_first ? " IS NULL DESC, " : " IS NULL, ");
    }
    add_sort_key(b, step->term, column);
    add(b, step->descending ? " DESC" : NULL);
    if (place_nulls && dialect->has_nulls_keyword)
        add(b, step->nulls_first ? " NULLS FIRST" : " NULLS LAST");
}

/* How many leading terms have one value throughout an arm. */
static size_t count_fixed(const branch *a)
{
    const ks_seek_range *outermost = &a->ranges[a->n_ranges - 1];
    bool only_nulls =
        outermost->test == KS_SEEK_NULL &&
        (a->n_ranges == 1 || ks_value_is_null(a->seek->steps[outermost->first].value));
    return outermost->first + only_nulls;
}

static void add_limit(const builder *b, size_t limit)
{
    add(b, " LIMIT ");
    ks_sql_add_int(b->sql, (int64_t)limit);
}

static void add_branch(const builder *b, const branch *a, bool aliased, size_t limit)
{
    const ks_dialect *dialect = b->sql->dialect;
    const ks_source *source = a->source;
    add_select(b, source, ks_source_index(source, b->backward), aliased);
    add_where(b, a);
    if (a->source->by_key) {
        /* An ORDER BY would tempt the planner to walk its index; the LIMIT keeps one out. */
        add_limit(b, INT32_MAX);
        return;
    }

    add(b, " ORDER BY ");
    if (dialect->orders_fixed_terms && a->source->null_column) {
        const ks_seek_term *lead = a->seek->steps;
        expand(b, a->source->null_column);
        add(b, lead->descending ? " DESC, " : ", ");
    }
    size_t first = dialect->orders_fixed_terms ? 0 : count_fixed(a);
    for (size_t i = first; i < a->seek->n_steps; i++) {
        const ks_seek_term *step = &a->seek->steps[i];
        add(b, i > first ? ", " : NULL);
        /* No arm mixes the NULLs of a first term with its values, unless the index does too. */
        add_sort(b, step, NULL, step->is_native || i == 0);
    }
    add_limit(b, limit);
}

static bool holds_lead_nulls(const ks_seek *seek, const ks_seek_range *range)
{
    return range->first ? ks_value_is_null(seek->steps[0].value) : range->test == KS_SEEK_NULL;
}

static size_t split_into_branches(const ks_dialect *dialect, const ks_source *source,
                                  const ks_seek *seek, branch *branches)
{
    size_t count = 0;
    for (const ks_seek_range *range = seek->ranges; range < seek->ranges + seek->n_ranges;
         range++) {
        bool one_scan =
            count > 0 && (seek->steps[0].is_native ||
                          holds_lead_nulls(seek, range) == holds_lead_nulls(seek, range - 1));
        if (source->by_key ? count > 0 : dialect->joins_ranges_with_or && one_scan)
            branches[count - 1].n_ranges++;
        else
            branches[count++] = (branch){source, seek, range, 1};
    }
    return count;
}

static void add_outer_order(const builder *b)
{
    for (size_t i = 0; i < b->keyset->n_terms; i++) {
        ks_seek_term step = ks_seek_term_of(b->sql->dialect, &b->keyset->terms[i], b->backward);
        add(b, i ? ", " : " ORDER BY ");
        add_sort(b, &step, &b->layout->term_at[i], step.is_native);
    }
}

void ks_keyset_seek(ks_sql *sql, const ks_keyset *keyset, const ks_layout *layout,
                    const ks_position *from, size_t limit)
{
    const builder b = {sql, keyset, layout, from->backward};
    ks_seek seeks[KS_MAX_SOURCES];
    branch branches[KS_MAX_SOURCES * G_N_ELEMENTS(seeks->ranges)];
    size_t n_branches = 0;
    bool has_pinned_joins = false;
    for (size_t i = 0; i < keyset->n_sources; i++) {
        ks_seek_build(&seeks[i], sql->dialect, keyset, &keyset->sources[i], from);
        n_branches += split_into_branches(sql->dialect, &keyset->sources[i], &seeks[i],
                                          branches + n_branches);
        has_pinned_joins |= pins_joins(&b, &keyset->sources[i]);
    }
    if (n_branches == 0)
        return;
    add(&b, has_pinned_joins ? sql->dialect->join_order_setup : NULL);
    if (n_branches == 1 && !branches->source->by_key) {
        add_branch(&b, branches, false, limit);
        return;
    }

    /* One source's arms are consecutive ranges, so running them in turn is enough. */
    bool needs_sort = !sql->dialect->unions_run_in_order || branches->source->by_key ||
                      branches[0].source != branches[n_branches - 1].source;
    if (needs_sort) {
        add(&b, "SELECT ");
        add(&b, keyset->sorts_short_text ? sql->dialect->short_sort_hint : NULL);
        add(&b, "* FROM (");
    }
    for (size_t i = 0; i < n_branches; i++) {
        /* Where unions spill, each derived table would be one more copy of the rows. */
        bool is_bare = n_branches == 1, is_derived = !sql->dialect->unions_spill;
        size_t quota = branches[i].source->quota;
        add(&b, i ? " UNION ALL " : NULL);
        add(&b, is_bare ? NULL : is_derived ? "SELECT * FROM (" : "(");
        add_branch(&b, &branches[i], true, quota ? quota : limit);
        add(&b, is_bare ? NULL : is_derived ? ") ks_arm" : ")");
    }
    if (needs_sort) {
        add(&b, ") ks_arms");
        add_outer_order(&b);
    }
    add_limit(&b, limit);
}

static bool belongs_to(const ks_keyset *keyset, const ks_source *source, const ks_position *row)
{
    for (size_t i = 0; i < keyset->n_terms; i++)
        if (!keyset->terms[i].sql && ks_value_int(&row->values[i]) != source->rank)
            return false;
    return true;
}

/* `key IN (...)` for one key column, and `(a = ? AND b = ?) OR ...` for several. */
static void add_keys(const builder *b, const GPtrArray *rows)
{
    const ks_keyset *keyset = b->keyset;
    size_t keys[KS_MAX_TERMS] = {0}, n_keys = 0;
    for (size_t i = 0; i < keyset->n_terms; i++)
        if (keyset->terms[i].is_key && keyset->terms[i].sql)
            keys[n_keys++] = i;

    if (n_keys == 1) {
        g_autofree ks_value *values = g_new(ks_value, rows->len);
        for (guint i = 0; i < rows->len; i++)
            values[i] = ((const ks_position *)rows->pdata[i])->values[keys[0]];
        expand(b, keyset->terms[keys[0]].sql);
        add(b, " IN (");
        ks_sql_bind_list(b->sql, values, rows->len);
        add(b, ")");
        return;
    }
    for (size_t i = 0; i < ks_sql_list_length(rows->len); i++) {
        const ks_position *row = rows->pdata[MIN(i, rows->len - 1)];
        add(b, i == 0 ? "((" : i % 32 ? " OR " : ") OR ("); /* SQLite takes no chain of 1,000 */
        for (size_t k = 0; k < n_keys; k++) {
            ks_seek_term step = {.term = &keyset->terms[keys[k]], .value = &row->values[keys[k]]};
            add(b, k ? " AND " : NULL);
            add_comparison(b, &step, " = ");
        }
    }
    add(b, "))");
}

void ks_keyset_fetch(ks_sql *sql, const ks_keyset *keyset, const ks_layout *layout,
                     const ks_position *positions, size_t count)
{
    const builder b = {sql, keyset, layout, false};
    g_autoptr(GPtrArray) rows = g_ptr_array_sized_new(count);
    for (const ks_source *source = keyset->sources; source < keyset->sources + keyset->n_sources;
         source++) {
        g_ptr_array_set_size(rows, 0);
        for (size_t i = 0; i < count; i++)
            if (belongs_to(keyset, source, &positions[i]))
                g_ptr_array_add(rows, (void *)&positions[i]);
        if (rows->len == 0)
            continue;

        add(&b, sql->text->len ? " UNION ALL " : NULL);
        add_select(&b, source, NULL, false);
        add(&b, " WHERE ");
        add_keys(&b, rows);
        if (source->where) {
            add(&b, " AND ");
            add_condition(&b, source->where, keyset->key_indexed);
        }
    }
}
