#include "db/sql/branch.h"

#include <string.h>

static size_t padding_to_avoid(const char *sql, size_t padding)
{
    for (const char *at = sql; at && (at = strcasestr(at, "ks_")); at += 3)
        padding = MAX(padding, strspn(at + 2, "_"));
    return padding;
}

/* ORDER BY would read an alias in place of a sorted column that has the same name. */
ks_keyset_builder ks_builder_start(ks_sql *sql, const ks_keyset *keyset, const ks_layout *layout,
                                   bool backward)
{
    size_t padding = 0;
    for (size_t i = 0; i < keyset->n_terms; i++)
        padding = padding_to_avoid(keyset->terms[i].sql, padding);
    for (size_t i = 0; i < keyset->n_sources; i++) {
        const ks_source *source = &keyset->sources[i];
        padding = padding_to_avoid(source->null_column, padding);
        for (size_t k = 0; k < source->n_subsets; k++)
            padding = padding_to_avoid(source->subsets[k].column, padding);
    }
    return (ks_keyset_builder){sql, keyset, layout, backward, padding};
}

void ks_builder_add_alias(const ks_keyset_builder *builder, size_t column)
{
    add(builder, "ks_");
    for (size_t i = 0; i < builder->alias_padding; i++)
        add(builder, "_");
    ks_sql_add_int(builder->sql, (int64_t)column);
}

static void add_term(const ks_keyset_builder *builder, const ks_term *term)
{
    add(builder, term->before);
    expand(builder, term->sql);
    add(builder, term->after);
}

static void add_value(const ks_keyset_builder *builder, const ks_term *term, const ks_value *value)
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

static void add_comparison(const ks_keyset_builder *builder, const ks_seek_term *term,
                           ks_comparison comparison)
{
    const char *nullable_equals = builder->sql->dialect->nullable_equals;
    add_term(builder, term->definition);
    add(builder, comparison == KS_EQUAL && nullable_equals && term->definition->nullable
                     ? nullable_equals
                     : operator_of(term->definition, comparison));
    add_value(builder, term->definition, term->value);
}

static void add_null_test(const ks_keyset_builder *builder, const ks_term *term, bool is_null)
{
    static const ks_null_tests usual = {"", " IS NULL", " IS NOT NULL"};
    const ks_null_tests *tests = term->null_tests ? term->null_tests : &usual;
    add(builder, tests->before);
    add_term(builder, term);
    add(builder, is_null ? tests->is_null : tests->is_not_null);
}

void ks_builder_add_equality(const ks_keyset_builder *builder, const ks_term *term,
                             const ks_value *value)
{
    if (ks_value_is_null(value))
        add_null_test(builder, term, true);
    else
        add_comparison(builder, &(ks_seek_term){.definition = term, .value = value}, KS_EQUAL);
}

/* ORDER BY prefers a result column to a table's column of the same name, so all are renamed. */
static void add_column_name(const ks_keyset_builder *builder, size_t column)
{
    add(builder, " AS ");
    ks_builder_add_alias(builder, column);
    add(builder, column + 1 < builder->layout->width ? ", " : " FROM ");
}

static const char *index_of(const ks_keyset_builder *builder, const ks_branch *branch)
{
    if (ks_branch_is_lookup(branch))
        return NULL;
    if (!branch->subset)
        return ks_source_index(branch->source, builder->backward);
    const ks_merge_index *index = &branch->subset->index;
    return builder->backward && index->backward_name ? index->backward_name : index->name;
}

/* An index gives the order only if its table is read first and is joined one row at a time. */
bool ks_builder_fixes_join_order(const ks_keyset_builder *builder, const ks_branch *branch)
{
    return index_of(builder, branch) && branch->source->joins &&
           builder->sql->dialect->join_order_hint;
}

static void add_columns(const ks_keyset_builder *builder, const ks_source *source,
                        const ks_subset *subset)
{
    const ks_keyset *keyset = builder->keyset;
    const ks_field *columns = source->columns ? source->columns : keyset->columns;
    for (size_t i = 0; i < builder->layout->n_columns; i++) {
        bool is_known = subset && subset->is_visible && columns[i].sql == keyset->verdict;
        expand(builder, is_known ? "1" : columns[i].sql);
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
}

void ks_builder_add_select(const ks_keyset_builder *builder, const ks_branch *branch,
                           bool forces_index)
{
    const ks_source *source = branch->source;
    const char *index = forces_index ? index_of(builder, branch) : NULL;
    add(builder, "SELECT ");
    if (index && ks_builder_fixes_join_order(builder, branch))
        add(builder, builder->sql->dialect->join_order_hint);
    add_columns(builder, source, branch->subset);
    expand(builder, source->from);
    if (index) {
        g_autofree char *hint = ks_dialect_force_index(builder->sql->dialect, index);
        expand(builder, hint);
    }
    if (source->joins)
        expand(builder, source->joins);
}

/* An enum sorts by position while `>` compares its text, so the later labels are listed instead. */
static void add_later_labels(const ks_keyset_builder *builder, const ks_seek_term *term,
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

static void add_later_values(const ks_keyset_builder *builder, const ks_seek_term *terms,
                             size_t count, bool inclusive)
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

static void add_range(const ks_keyset_builder *builder, const ks_seek_term *terms,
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
            ks_builder_add_equality(builder, term->definition, term->value);
        }
        add(builder, " AND ");
    }
    if (range->test == KS_SEEK_AFTER || range->test == KS_SEEK_FROM) {
        add_later_values(builder, tested, range->count, range->test == KS_SEEK_FROM);
    } else {
        add_null_test(builder, tested->definition, range->test == KS_SEEK_NULL);
    }
}

static void add_branch_ranges(const ks_keyset_builder *builder, const ks_branch *branch)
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

void ks_builder_add_condition(const ks_keyset_builder *builder, const char *condition,
                              bool is_opaque)
{
    add(builder, is_opaque ? KS_OPAQUE_START : "(");
    expand(builder, condition);
    add(builder, is_opaque ? KS_OPAQUE_END : ")");
}

static void add_merged_value(const ks_keyset_builder *builder, const ks_branch *branch,
                             const char *comparison)
{
    expand(builder, branch->subset->column);
    add(builder, comparison);
    if (branch->uses_table)
        add(builder, "ks_values.ks_value");
    else
        ks_sql_bind_item(builder->sql, branch->subset->values, builder->keyset->params,
                         branch->value);
}

/*
 * Given `=`, the planner might pass over the sort's own index and filter. With a range, and the
 * column in ORDER BY, only the right index gives the order. add_range() does the same for a term.
 */
static bool merges_by_range(const ks_keyset_builder *builder, const ks_branch *branch)
{
    return branch->subset && branch->subset->column && builder->sql->dialect->orders_fixed_terms &&
           (branch->ranges->first == 0 || ks_value_is_null(branch->terms->value));
}

static void add_merged_values(const ks_keyset_builder *builder, const ks_branch *branch)
{
    if (branch->uses_table && builder->sql->dialect->merges_in_lists) {
        expand(builder, branch->subset->column);
        add(builder, " IN (");
        expand(builder, branch->subset->value_table);
        add(builder, ")");
    } else if (merges_by_range(builder, branch)) {
        add_merged_value(builder, branch, " >= ");
        add(builder, " AND ");
        add_merged_value(builder, branch, " <= ");
    } else {
        add_merged_value(builder, branch, " = ");
    }
}

static void add_where(const ks_keyset_builder *builder, const ks_branch *branch)
{
    const ks_source *source = branch->source;
    const ks_subset *subset = branch->subset;
    bool is_lookup = ks_branch_is_lookup(branch);
    const char *separator = " WHERE ";
    if (subset && subset->column) {
        add(builder, separator);
        add_merged_values(builder, branch);
        separator = " AND ";
    }

    const struct {
        const char *sql;
        bool is_opaque;
    } conditions[] = {
        {source->required_keys, false},
        {subset ? subset->condition : NULL, !is_lookup},
        {source->filter, true},
        {source->where, is_lookup && (subset ? subset->hides_where : builder->keyset->key_indexed)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        if (!conditions[i].sql)
            continue;
        add(builder, separator);
        ks_builder_add_condition(builder, conditions[i].sql, conditions[i].is_opaque);
        separator = " AND ";
    }
    if (branch->ranges->test != KS_SEEK_ALL) {
        add(builder, separator);
        add(builder, is_lookup ? KS_OPAQUE_START : NULL);
        add_branch_ranges(builder, branch);
        add(builder, is_lookup ? KS_OPAQUE_END : NULL);
    }
}

/* Writes the term itself, or the alias of result column `*column`. */
static void add_order_expression(const ks_keyset_builder *builder, const ks_term *term,
                                 const size_t *column)
{
    if (!column) {
        add_term(builder, term);
        return;
    }
    add(builder, term->labels ? builder->sql->dialect->position_in_list : term->before);
    ks_builder_add_alias(builder, *column);
    for (const char *const *label = term->labels; label && *label; label++) {
        add(builder, ", ");
        ks_sql_bind(builder->sql, &(ks_value){*label, strlen(*label), KS_TEXT});
    }
    add(builder, term->labels ? ")" : term->after);
}

/* `keep_index_order` leaves the NULLs where the index has them. */
static void add_order_term(const ks_keyset_builder *builder, const ks_seek_term *term,
                           const size_t *column, bool keep_index_order)
{
    const ks_dialect *dialect = builder->sql->dialect;
    bool place_nulls =
        term->definition->nullable &&
        (dialect->needs_nulls_keyword || term->definition->nulls_indexed || !keep_index_order);
    if (place_nulls && !dialect->has_nulls_keyword) {
        if (column)
            ks_builder_add_alias(builder, *column);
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
static size_t count_fixed_terms(const ks_branch *branch)
{
    const ks_seek_range *outermost = &branch->ranges[branch->n_ranges - 1];
    bool only_nulls =
        outermost->test == KS_SEEK_NULL &&
        (branch->n_ranges == 1 || ks_value_is_null(branch->terms[outermost->first].value));
    return MIN(outermost->first + only_nulls, branch->n_terms - 1);
}

void ks_builder_add_branch(const ks_keyset_builder *builder, const ks_branch *branch, size_t limit)
{
    const ks_dialect *dialect = builder->sql->dialect;
    ks_builder_add_select(builder, branch, true);
    add_where(builder, branch);
    if (branch->source->approximate_order) {
        /* The index's order is rough and breaks no ties, so it is asked for spare rows. */
        add(builder, " ORDER BY ");
        expand(builder, branch->source->approximate_order);
        ks_sql_add_limit(builder->sql, 2 * limit);
        return;
    }
    if (ks_branch_is_lookup(branch)) {
        /*
         * With an ORDER BY, the planner might scan the sort's index instead of looking up the keys.
         * The LIMIT stops it from pushing the outer ORDER BY down into this branch.
         */
        ks_sql_add_limit(builder->sql, INT32_MAX);
        return;
    }

    add(builder, " ORDER BY ");
    /* In a correlated subquery, MySQL would otherwise sort all the rows of the value. */
    if (merges_by_range(builder, branch) || (branch->uses_table && dialect->has_correlated_heads)) {
        expand(builder, branch->subset->column);
        add(builder, branch->subset->index.descending != builder->backward ? " DESC, " : ", ");
    }
    if (dialect->orders_fixed_terms && branch->source->null_column) {
        const ks_seek_term *first_term = branch->terms;
        expand(builder, branch->source->null_column);
        add(builder, first_term->descending ? " DESC, " : ", ");
    }
    bool is_whole = branch->source->is_read_once;
    size_t first = dialect->orders_fixed_terms || is_whole ? 0 : count_fixed_terms(branch);
    for (size_t i = first; i < branch->n_terms; i++) {
        const ks_seek_term *term = &branch->terms[i];
        add(builder, i > first ? ", " : NULL);
        /* A branch mixes the first term's NULLs with values only if the index has them in place. */
        add_order_term(builder, term, NULL, term->nulls_match_index || (i == 0 && !is_whole));
    }
    ks_sql_add_limit(builder->sql, limit);
}

static bool reads_nulls_of_first_term(const ks_branch *branch, const ks_seek_range *range)
{
    return range->first ? ks_value_is_null(branch->terms[0].value) : range->test == KS_SEEK_NULL;
}

/* Ranges share a branch if the dialect seeks on their OR, and one index scan reads them. */
void ks_branches_split(GArray *branches, const ks_dialect *dialect, const ks_branch *whole)
{
    for (size_t i = 0; i < whole->n_ranges; i++) {
        const ks_seek_range *range = &whole->ranges[i];
        bool is_same_scan = i > 0 && (whole->terms[0].nulls_match_index ||
                                      reads_nulls_of_first_term(whole, range) ==
                                          reads_nulls_of_first_term(whole, range - 1));
        bool is_whole = ks_branch_is_lookup(whole) || whole->source->is_read_once;
        if (is_whole ? i > 0 : dialect->joins_ranges_with_or && is_same_scan) {
            g_array_index(branches, ks_branch, branches->len - 1).n_ranges++;
        } else {
            ks_branch branch = *whole;
            branch.ranges = range;
            branch.n_ranges = 1;
            g_array_append_val(branches, branch);
        }
    }
}

void ks_builder_add_outer_order(const ks_keyset_builder *builder)
{
    for (size_t i = 0; i < builder->keyset->n_terms; i++) {
        ks_seek_term term =
            ks_seek_term_of(builder->sql->dialect, &builder->keyset->terms[i], builder->backward);
        add(builder, i ? ", " : " ORDER BY ");
        add_order_term(builder, &term, &builder->layout->term_at[i], term.nulls_match_index);
    }
}
