#include "db/sql/keyset.h"

#include <string.h>

#include "db/sql/seek_ranges.h"

/* SQLite refuses an expression that is 1,000 levels deep, so a long chain of ORs is grouped. */
enum { KEYS_PER_BRACKET = 32 };

/* A branch is one SELECT, which reads some neighbouring ranges of one source. */
typedef struct {
    const ks_source *source;
    const ks_seek_term *terms;
    size_t n_terms;
    const ks_seek_range *ranges;
    size_t n_ranges;
} select_branch;

typedef struct {
    ks_sql *sql;
    const ks_keyset *keyset;
    const ks_layout *layout;
    bool backward;
    size_t alias_padding; /* An alias has this many more underscores than `ks_0`. */
} keyset_builder;

static size_t padding_to_avoid(const char *sql, size_t padding)
{
    for (const char *at = sql; at && (at = strcasestr(at, "ks_")); at += 3)
        padding = MAX(padding, strspn(at + 2, "_"));
    return padding;
}

/* ORDER BY would read an alias in place of a sorted column that has the same name. */
static keyset_builder start_builder(ks_sql *sql, const ks_keyset *keyset, const ks_layout *layout,
                                    bool backward)
{
    size_t padding = 0;
    for (size_t i = 0; i < keyset->n_terms; i++)
        padding = padding_to_avoid(keyset->terms[i].sql, padding);
    for (size_t i = 0; i < keyset->n_sources; i++)
        padding = padding_to_avoid(keyset->sources[i].null_column, padding);
    return (keyset_builder){sql, keyset, layout, backward, padding};
}

static const ks_field *columns_of(const ks_keyset *keyset, const ks_source *source)
{
    return source->columns ? source->columns : keyset->columns;
}

ks_layout ks_keyset_layout(const ks_keyset *keyset, bool narrow)
{
    g_assert(keyset->n_terms <= KS_MAX_TERMS && keyset->n_narrow <= keyset->n_columns);
    ks_layout layout = {.n_columns = narrow ? keyset->n_narrow : keyset->n_columns};
    layout.width = layout.n_columns;
    for (size_t i = 0; i < keyset->n_terms; i++) {
        const char *sql = keyset->terms[i].sql;
        size_t at = sql ? 0 : layout.n_columns;
        while (at < layout.n_columns && strcmp(keyset->columns[at].sql, sql) != 0)
            at++;
        layout.term_at[i] = at < layout.n_columns ? at : layout.width++;
    }
    layout.first_probe = layout.width;
    layout.width += keyset->n_probes;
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

/* NULL adds nothing, so that optional words need no `if`. */
static void add(const keyset_builder *builder, const char *text)
{
    if (text)
        ks_sql_add(builder->sql, text);
}

static void expand(const keyset_builder *builder, const char *fragment)
{
    ks_sql_expand(builder->sql, fragment, builder->keyset->params);
}

static void add_alias(const keyset_builder *builder, size_t column)
{
    add(builder, "ks_");
    for (size_t i = 0; i < builder->alias_padding; i++)
        add(builder, "_");
    ks_sql_add_int(builder->sql, (int64_t)column);
}

static void add_term(const keyset_builder *builder, const ks_term *term)
{
    add(builder, term->before);
    expand(builder, term->sql);
    add(builder, term->after);
}

static void add_value(const keyset_builder *builder, const ks_term *term, const ks_value *value)
{
    add(builder, term->before);
    ks_sql_bind(builder->sql, value);
    add(builder, term->after);
}

static const char *operator_of(const ks_term *term, ks_comparison comparison)
{
    static const char *const usual[] = {" < ", " <= ", " = ", " >= ", " > "};
    return (term->operators ? term->operators : usual)[comparison];
}

static void add_comparison(const keyset_builder *builder, const ks_seek_term *term,
                           ks_comparison comparison)
{
    const char *nullable_equals = builder->sql->dialect->nullable_equals;
    add_term(builder, term->definition);
    add(builder, comparison == KS_EQUAL && nullable_equals && term->definition->nullable
                     ? nullable_equals
                     : operator_of(term->definition, comparison));
    add_value(builder, term->definition, term->value);
}

static void add_null_test(const keyset_builder *builder, const ks_term *term, bool is_null)
{
    static const ks_null_tests usual = {"", " IS NULL", " IS NOT NULL"};
    const ks_null_tests *tests = term->null_tests ? term->null_tests : &usual;
    add(builder, tests->before);
    add_term(builder, term);
    add(builder, is_null ? tests->is_null : tests->is_not_null);
}

/* Writes that a term has a value, which may be NULL. */
static void add_equality(const keyset_builder *builder, const ks_term *term, const ks_value *value)
{
    if (ks_value_is_null(value))
        add_null_test(builder, term, true);
    else
        add_comparison(builder, &(ks_seek_term){.definition = term, .value = value}, KS_EQUAL);
}

/* ORDER BY prefers a result column to a table's column of the same name, so all are renamed. */
static void add_column_name(const keyset_builder *builder, size_t column)
{
    add(builder, " AS ");
    add_alias(builder, column);
    add(builder, column + 1 < builder->layout->width ? ", " : " FROM ");
}

/* An index gives the order only if its table is read first and is joined one row at a time. */
static bool fixes_join_order(const keyset_builder *builder, const ks_source *source)
{
    return source->index && source->joins && builder->sql->dialect->join_order_hint;
}

/* Writes SELECT ... FROM ..., and forces `index` unless that is NULL. */
static void add_select(const keyset_builder *builder, const ks_source *source, const char *index)
{
    const ks_keyset *keyset = builder->keyset;
    add(builder, "SELECT ");
    add(builder,
        index && fixes_join_order(builder, source) ? builder->sql->dialect->join_order_hint : NULL);
    for (size_t i = 0; i < builder->layout->n_columns; i++) {
        expand(builder, columns_of(keyset, source)[i].sql);
        add_column_name(builder, i);
    }
    for (size_t i = 0; i < keyset->n_terms; i++) {
        if (builder->layout->term_at[i] < builder->layout->n_columns)
            continue;
        if (keyset->terms[i].sql)
            expand(builder, keyset->terms[i].sql);
        else
            ks_sql_add_int(builder->sql, source->rank);
        add_column_name(builder, builder->layout->term_at[i]);
    }
    for (size_t i = 0; i < keyset->n_probes; i++) {
        expand(builder, keyset->probes[i]);
        add_column_name(builder, builder->layout->first_probe + i);
    }
    expand(builder, source->from);
    if (index) {
        g_autofree char *hint = ks_dialect_force_index(builder->sql->dialect, index);
        expand(builder, hint);
    }
    if (source->joins)
        expand(builder, source->joins);
}

/* An enum sorts by position while `>` compares its text, so the later labels are listed instead. */
static void add_later_labels(const keyset_builder *builder, const ks_seek_term *term,
                             bool inclusive)
{
    add_term(builder, term->definition);
    /* Outside strict mode, MySQL stores an invalid label as '', which sorts before all others. */
    bool has_blank = !g_strv_contains(term->definition->labels, "");
    bool is_past_current = has_blank && term->value->length == 0;
    add(builder,
        has_blank && (is_past_current ? inclusive : term->descending) ? " IN (''" : " IN (NULL");
    for (const char *const *label = term->definition->labels; *label; label++) {
        bool is_current = strcmp(*label, term->value->text) == 0;
        if (is_current ? inclusive : is_past_current != term->descending) {
            add(builder, ", ");
            ks_sql_bind(builder->sql, &(ks_value){*label, strlen(*label), KS_TEXT});
        }
        is_past_current |= is_current;
    }
    add(builder, ")");
}

static void add_later_values(const keyset_builder *builder, const ks_seek_term *terms, size_t count,
                             bool inclusive)
{
    static const ks_comparison comparisons[2][2] = {{KS_GREATER, KS_AT_LEAST},
                                                    {KS_LESS, KS_AT_MOST}};
    ks_comparison comparison = comparisons[terms->descending][inclusive];
    if (terms->definition->labels) {
        add_later_labels(builder, terms, inclusive);
    } else if (count == 1) {
        add_comparison(builder, terms, comparison);
    } else {
        for (size_t i = 0; i < count; i++) {
            add(builder, i ? ", " : "(");
            add_term(builder, terms[i].definition);
        }
        add(builder, ")");
        add(builder, operator_of(terms->definition, comparison));
        for (size_t i = 0; i < count; i++) {
            add(builder, i ? ", " : "(");
            add_value(builder, terms[i].definition, terms[i].value);
        }
        add(builder, ")");
    }
}

static void add_range(const keyset_builder *builder, const ks_seek_term *terms,
                      const ks_seek_range *range)
{
    const ks_seek_term *tested = &terms[range->first];
    for (const ks_seek_term *term = terms; term < tested; term++) {
        if (builder->sql->dialect->orders_fixed_terms && term + 1 == tested &&
            !ks_value_is_null(term->value)) {
            /* Given `=`, the planner might use an index on the later terms alone, and filter. */
            add_comparison(builder, term, KS_AT_LEAST);
            add(builder, " AND ");
            add_comparison(builder, term, KS_AT_MOST);
        } else {
            add_equality(builder, term->definition, term->value);
        }
        add(builder, " AND ");
    }
    if (range->test == KS_SEEK_AFTER || range->test == KS_SEEK_FROM) {
        add_later_values(builder, tested, range->count, range->test == KS_SEEK_FROM);
    } else {
        add_null_test(builder, tested->definition, range->test == KS_SEEK_NULL);
    }
}

static void add_branch_ranges(const keyset_builder *builder, const select_branch *branch)
{
    const ks_seek_range *outermost = &branch->ranges[branch->n_ranges - 1];
    if (builder->sql->dialect->needs_leading_bound && branch->n_ranges > 1 &&
        outermost->first == 0 && outermost->test == KS_SEEK_AFTER) {
        add_later_values(builder, branch->terms, 1, true);
        add(builder, " AND ");
    }
    for (size_t i = 0; i < branch->n_ranges; i++) {
        add(builder, i ? " OR " : "(");
        add_range(builder, branch->terms, &branch->ranges[i]);
    }
    add(builder, ")");
}

/* An opaque condition is hidden from the planner, so that it takes the index of another one. */
static void add_condition(const keyset_builder *builder, const char *condition, bool is_opaque)
{
    add(builder, is_opaque ? KS_OPAQUE_START : "(");
    expand(builder, condition);
    add(builder, is_opaque ? KS_OPAQUE_END : ")");
}

static void add_where(const keyset_builder *builder, const select_branch *branch)
{
    const ks_source *source = branch->source;
    const char *separator = " WHERE ";
    const char *key_tests[] = {source->required_keys, source->candidates};
    for (size_t i = 0; i < G_N_ELEMENTS(key_tests); i++) {
        if (!key_tests[i])
            continue;
        add(builder, separator);
        add_condition(builder, key_tests[i], false);
        separator = " AND ";
    }
    if (source->where) {
        add(builder, separator);
        add_condition(builder, source->where, source->by_key && builder->keyset->key_indexed);
        separator = " AND ";
    }
    if (branch->ranges->test != KS_SEEK_ALL) {
        add(builder, separator);
        add(builder, source->by_key ? KS_OPAQUE_START : NULL);
        add_branch_ranges(builder, branch);
        add(builder, source->by_key ? KS_OPAQUE_END : NULL);
    }
}

/* Writes the term itself, or the alias of result column `*column`. */
static void add_order_expression(const keyset_builder *builder, const ks_term *term,
                                 const size_t *column)
{
    if (!column) {
        add_term(builder, term);
        return;
    }
    add(builder, term->labels ? builder->sql->dialect->position_in_list : term->before);
    add_alias(builder, *column);
    for (const char *const *label = term->labels; label && *label; label++) {
        add(builder, ", ");
        ks_sql_bind(builder->sql, &(ks_value){*label, strlen(*label), KS_TEXT});
    }
    add(builder, term->labels ? ")" : term->after);
}

/* `keep_index_order` leaves the NULLs where the index has them. */
static void add_order_term(const keyset_builder *builder, const ks_seek_term *term,
                           const size_t *column, bool keep_index_order)
{
    const ks_dialect *dialect = builder->sql->dialect;
    bool place_nulls =
        term->definition->nullable &&
        (dialect->needs_nulls_keyword || term->definition->nulls_indexed || !keep_index_order);
    if (place_nulls && !dialect->has_nulls_keyword) {
        if (column)
            add_alias(builder, *column);
        else
            add_term(builder, term->definition);
        add(builder, term->nulls_first ? " IS NULL DESC, " : " IS NULL, ");
    }
    add_order_expression(builder, term->definition, column);
    add(builder, term->descending ? " DESC" : NULL);
    if (place_nulls && dialect->has_nulls_keyword)
        add(builder, term->nulls_first ? " NULLS FIRST" : " NULLS LAST");
}

/* Counts the leading terms that have one value throughout a branch, but leaves one to sort by. */
static size_t count_fixed_terms(const select_branch *branch)
{
    const ks_seek_range *outermost = &branch->ranges[branch->n_ranges - 1];
    bool only_nulls =
        outermost->test == KS_SEEK_NULL &&
        (branch->n_ranges == 1 || ks_value_is_null(branch->terms[outermost->first].value));
    return MIN(outermost->first + only_nulls, branch->n_terms - 1);
}

static void add_branch(const keyset_builder *builder, const select_branch *branch, size_t limit)
{
    const ks_dialect *dialect = builder->sql->dialect;
    const ks_source *source = branch->source;
    add_select(builder, source, ks_source_index(source, builder->backward));
    add_where(builder, branch);
    if (branch->source->by_key) {
        /*
         * With an ORDER BY, the planner might scan the sort's index instead of looking up the keys.
         * The LIMIT stops it from pushing the outer ORDER BY down into this branch.
         */
        ks_sql_add_limit(builder->sql, INT32_MAX);
        return;
    }

    add(builder, " ORDER BY ");
    if (dialect->orders_fixed_terms && branch->source->null_column) {
        const ks_seek_term *first_term = branch->terms;
        expand(builder, branch->source->null_column);
        add(builder, first_term->descending ? " DESC, " : ", ");
    }
    size_t first = dialect->orders_fixed_terms ? 0 : count_fixed_terms(branch);
    for (size_t i = first; i < branch->n_terms; i++) {
        const ks_seek_term *term = &branch->terms[i];
        add(builder, i > first ? ", " : NULL);
        /* A branch mixes the first term's NULLs with values only if the index has them in place. */
        add_order_term(builder, term, NULL, term->nulls_match_index || i == 0);
    }
    ks_sql_add_limit(builder->sql, limit);
}

static bool reads_nulls_of_first_term(const ks_seek_ranges *source_ranges,
                                      const ks_seek_range *range)
{
    return range->first ? ks_value_is_null(source_ranges->terms[0].value)
                        : range->test == KS_SEEK_NULL;
}

/* Ranges share a branch if the dialect seeks on their OR, and one index scan reads them. */
static size_t split_into_branches(const ks_dialect *dialect, const ks_source *source,
                                  const ks_seek_ranges *source_ranges, select_branch *branches)
{
    size_t count = 0;
    for (const ks_seek_range *range = source_ranges->ranges;
         range < source_ranges->ranges + source_ranges->n_ranges; range++) {
        bool is_same_scan = count > 0 && (source_ranges->terms[0].nulls_match_index ||
                                          reads_nulls_of_first_term(source_ranges, range) ==
                                              reads_nulls_of_first_term(source_ranges, range - 1));
        if (source->by_key ? count > 0 : dialect->joins_ranges_with_or && is_same_scan)
            branches[count - 1].n_ranges++;
        else
            branches[count++] =
                (select_branch){source, source_ranges->terms, source_ranges->n_terms, range, 1};
    }
    return count;
}

static void add_outer_order(const keyset_builder *builder)
{
    for (size_t i = 0; i < builder->keyset->n_terms; i++) {
        ks_seek_term term =
            ks_seek_term_of(builder->sql->dialect, &builder->keyset->terms[i], builder->backward);
        add(builder, i ? ", " : " ORDER BY ");
        add_order_term(builder, &term, &builder->layout->term_at[i], term.nulls_match_index);
    }
}

void ks_keyset_seek(ks_sql *sql, const ks_keyset *keyset, const ks_layout *layout,
                    const ks_position *from, size_t limit)
{
    g_assert(sql->text->len == 0 && keyset->n_sources <= KS_MAX_SOURCES);
    const keyset_builder builder = start_builder(sql, keyset, layout, from->backward);
    ks_seek_ranges by_source[KS_MAX_SOURCES];
    select_branch branches[KS_MAX_SOURCES * G_N_ELEMENTS(by_source->ranges)];
    size_t n_branches = 0;
    bool has_fixed_join_order = false;
    for (size_t i = 0; i < keyset->n_sources; i++) {
        ks_seek_ranges_build(&by_source[i], sql->dialect, keyset, &keyset->sources[i], from);
        n_branches += split_into_branches(sql->dialect, &keyset->sources[i], &by_source[i],
                                          branches + n_branches);
        has_fixed_join_order |= fixes_join_order(&builder, &keyset->sources[i]);
    }
    if (n_branches == 0)
        return;
    add(&builder, has_fixed_join_order ? sql->dialect->join_order_setup : NULL);
    if (n_branches == 1 && !branches->source->by_key) {
        add_branch(&builder, branches, limit);
        return;
    }

    /* The branches of one source are consecutive ranges, so running them in turn is enough. */
    bool needs_sort = !sql->dialect->unions_run_in_order || branches->source->by_key ||
                      branches[0].source != branches[n_branches - 1].source;
    if (needs_sort) {
        add(&builder, "SELECT ");
        add(&builder, keyset->sorts_short_text ? sql->dialect->short_sort_hint : NULL);
        add(&builder, "* FROM (");
    }
    for (size_t i = 0; i < n_branches; i++) {
        /* Where unions spill, each derived table would be one more copy of the rows. */
        bool is_bare = n_branches == 1, is_derived = !sql->dialect->unions_spill;
        size_t quota = branches[i].source->quota;
        add(&builder, i ? " UNION ALL " : NULL);
        add(&builder, is_bare ? NULL : is_derived ? "SELECT * FROM (" : "(");
        add_branch(&builder, &branches[i], quota ? quota : limit);
        add(&builder, is_bare ? NULL : is_derived ? ") ks_branch" : ")");
    }
    if (needs_sort) {
        add(&builder, ") ks_branches");
        add_outer_order(&builder);
    }
    ks_sql_add_limit(builder.sql, limit);
}

static bool belongs_to(const ks_keyset *keyset, const ks_source *source, const ks_position *row)
{
    for (size_t i = 0; i < keyset->n_terms; i++)
        if (!keyset->terms[i].sql && ks_value_int(&row->values[i]) != source->rank)
            return false;
    return true;
}

void ks_keyset_rows_at(ks_sql *sql, const ks_keyset *keyset, const ks_position *position)
{
    ks_keyset only_terms = *keyset;
    only_terms.n_columns = only_terms.n_narrow = only_terms.n_probes = 0;
    ks_layout layout = ks_keyset_layout(&only_terms, false);
    const keyset_builder builder = start_builder(sql, &only_terms, &layout, false);
    const ks_source *source = keyset->sources;
    while (!belongs_to(keyset, source, position))
        source++;
    g_assert(source < keyset->sources + keyset->n_sources);

    add_select(&builder, source, ks_source_index(source, false));
    const char *separator = " WHERE ";
    for (size_t i = 0; i < keyset->n_terms; i++) {
        if (keyset->terms[i].sql) {
            add(&builder, separator);
            add_equality(&builder, &keyset->terms[i], &position->values[i]);
            separator = " AND ";
        }
    }
    if (source->where) {
        add(&builder, " AND ");
        add_condition(&builder, source->where, false);
    }
    ks_sql_add_limit(builder.sql, 2);
}

/* Writes `key IN (...)` where that is enough, and otherwise `(a = ? AND b = ?) OR ...`. */
static void add_keys(const keyset_builder *builder, const GPtrArray *rows)
{
    const ks_keyset *keyset = builder->keyset;
    size_t keys[KS_MAX_TERMS] = {0}, n_keys = 0;
    for (size_t i = 0; i < keyset->n_terms; i++)
        if (keyset->terms[i].is_key && keyset->terms[i].sql)
            keys[n_keys++] = i;

    g_assert(n_keys > 0);
    bool is_list = n_keys == 1 && !keyset->terms[keys[0]].operators;
    for (guint i = 0; i < rows->len && is_list; i++)
        is_list = !ks_value_is_null(&((const ks_position *)rows->pdata[i])->values[keys[0]]);
    if (is_list) {
        g_autofree ks_value *values = g_new(ks_value, rows->len);
        for (guint i = 0; i < rows->len; i++)
            values[i] = ((const ks_position *)rows->pdata[i])->values[keys[0]];
        expand(builder, keyset->terms[keys[0]].sql);
        add(builder, " IN (");
        ks_sql_bind_list(builder->sql, values, rows->len);
        add(builder, ")");
        return;
    }
    for (size_t i = 0; i < ks_sql_list_length(rows->len); i++) {
        const ks_position *row = rows->pdata[MIN(i, rows->len - 1)];
        add(builder, i == 0 ? "((" : i % KEYS_PER_BRACKET ? " OR " : ") OR (");
        for (size_t k = 0; k < n_keys; k++) {
            add(builder, k ? " AND " : NULL);
            add_equality(builder, &keyset->terms[keys[k]], &row->values[keys[k]]);
        }
    }
    add(builder, "))");
}

void ks_keyset_fetch(ks_sql *sql, const ks_keyset *keyset, const ks_layout *layout,
                     const ks_position *positions, size_t count)
{
    size_t start = sql->text->len;
    /* There is no ORDER BY, so the aliases need no padding. */
    const keyset_builder builder = {.sql = sql, .keyset = keyset, .layout = layout};
    g_autoptr(GPtrArray) rows = g_ptr_array_sized_new(count);
    for (const ks_source *source = keyset->sources; source < keyset->sources + keyset->n_sources;
         source++) {
        g_ptr_array_set_size(rows, 0);
        for (size_t i = 0; i < count; i++)
            if (belongs_to(keyset, source, &positions[i]))
                g_ptr_array_add(rows, (void *)&positions[i]);
        if (rows->len == 0)
            continue;

        add(&builder, sql->text->len > start ? " UNION ALL " : NULL);
        add_select(&builder, source, NULL);
        add(&builder, " WHERE ");
        add_keys(&builder, rows);
        if (source->where) {
            add(&builder, " AND ");
            add_condition(&builder, source->where, keyset->key_indexed);
        }
    }
}
