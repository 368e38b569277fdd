/* Puts branches together into the statement of ks_keyset_seek(), which keyset.h declares. */
#include "db/sql/branch.h"

/* Up to this many values, a merge has a statement of its own for each number of them. */
enum { MAX_UNPADDED_VALUES = 16 };

typedef void (*branch_writer)(const ks_keyset_builder *, const ks_branch *, size_t limit);

static bool has_value_table(const ks_branch *branch)
{
    return branch->subset && branch->subset->column && branch->subset->value_table;
}

/* The other kinds of branch sort or filter on purpose, whatever their values are. */
static bool is_plain_seek(const ks_branch *branch)
{
    return !ks_branch_is_lookup(branch) && !has_value_table(branch) && !branch->source->filter &&
           !(branch->subset && branch->subset->condition);
}

/* Such branches are consecutive ranges of one index, so running them in turn gives the order. */
static bool are_one_seek(const ks_branch *first, const ks_branch *last)
{
    return first->source == last->source && first->subset == last->subset &&
           first->value == last->value && !ks_branch_is_lookup(first);
}

/* Writes the first `limit` rows of all the branches. */
static void add_union(const ks_keyset_builder *builder, const GArray *all, bool is_one_seek,
                      branch_writer write, size_t limit)
{
    const ks_dialect *dialect = builder->sql->dialect;
    const ks_branch *branches = (const ks_branch *)all->data;
    bool is_bare = all->len == 1;
    if (is_bare && is_one_seek) {
        write(builder, branches, limit);
        return;
    }

    bool needs_sort = !is_one_seek || !dialect->unions_run_in_order;
    if (needs_sort) {
        add(builder, "SELECT ");
        add(builder, builder->keyset->sorts_short_text ? dialect->short_sort_hint : NULL);
        add(builder, "* FROM (");
    }
    /* Where unions spill, each derived table would be one more copy of the rows. */
    bool is_derived = !dialect->unions_spill;
    for (guint i = 0; i < all->len; i++) {
        add(builder, i ? " UNION ALL " : NULL);
        add(builder, is_bare ? NULL : is_derived ? "SELECT * FROM (" : "(");
        write(builder, &branches[i], limit);
        add(builder, is_bare ? NULL : is_derived ? ") ks_branch" : ")");
    }
    if (needs_sort) {
        add(builder, ") ks_branches");
        ks_builder_add_outer_order(builder);
    }
    ks_sql_add_limit(builder->sql, limit);
}

/* A builder like `builder`, which selects only the sort terms and, if it is not NULL, `column`. */
typedef struct {
    ks_keyset keyset;
    ks_layout layout;
    ks_keyset_builder builder;
} terms_builder;

static void terms_builder_init(terms_builder *terms, const ks_keyset_builder *builder,
                               const ks_field *column)
{
    terms->keyset = *builder->keyset;
    terms->keyset.n_probes = 0;
    ks_keyset_select(&terms->keyset, column, column != NULL, 0);
    terms->layout = ks_keyset_layout(&terms->keyset, false);
    terms->builder = *builder;
    terms->builder.keyset = &terms->keyset;
    terms->builder.layout = &terms->layout;
}

static void add_seek_of_each_value(const ks_keyset_builder *builder, const ks_branch *whole,
                                   size_t limit)
{
    g_autoptr(GArray) branches = g_array_new(FALSE, FALSE, sizeof(ks_branch));
    ks_branches_split(branches, builder->sql->dialect, whole);
    add_union(builder, branches, true, ks_builder_add_branch, limit);
}

/* Writes all that comes before the table of values, in a SELECT of some rows for each value. */
static void begin_rows_of_each_value(const ks_keyset_builder *builder, const ks_branch *whole)
{
    add(builder, "SELECT ");
    if (builder->sql->dialect->has_lateral_joins)
        add(builder, "ks_rows.* FROM ");
    else
        ks_builder_add_columns(builder, whole->source, whole->subset);
    add(builder, "(");
}

/* Without LATERAL, a subquery finds the keys of the value's rows, and the table is joined on them.
 */
static void end_rows_of_each_value(const ks_keyset_builder *builder, const ks_branch *whole,
                                   size_t limit)
{
    if (builder->sql->dialect->has_lateral_joins) {
        add(builder, ") ks_values, LATERAL (");
        add_seek_of_each_value(builder, whole, limit);
        add(builder, ") ks_rows");
        return;
    }
    int key = ks_keyset_only_key(builder->keyset);
    g_assert(key >= 0);
    terms_builder inner;
    terms_builder_init(&inner, builder, NULL);
    add(builder, ") ks_values CROSS JOIN ");
    expand(builder, whole->source->from);
    expand(builder, whole->source->joins ? whole->source->joins : "");
    add(builder, " WHERE ");
    expand(builder, builder->keyset->terms[key].sql);
    add(builder, limit == 1 ? " = (SELECT " : " IN (SELECT ");
    ks_builder_add_alias(builder, inner.layout.term_at[key]);
    add(builder, " FROM (");
    add_seek_of_each_value(&inner.builder, whole, limit);
    add(builder, ") ks_keys)");
    /* A join may give several rows for the key, of which `where` keeps one. */
    if (whole->source->joins && whole->source->where) {
        add(builder, " AND ");
        ks_builder_add_condition(builder, whole->source->where, true);
    }
}

/* Selects the `limit` values whose first rows come first. No other value has a row in the batch. */
static void add_leading_values(const ks_keyset_builder *builder, const ks_branch *whole,
                               size_t limit)
{
    static const ks_field value = {.sql = KS_EACH_VALUE};
    terms_builder heads;
    terms_builder_init(&heads, builder, &value);
    add(builder, "SELECT ");
    ks_builder_add_alias(builder, 0);
    add(builder, " AS ks_value FROM (");
    begin_rows_of_each_value(&heads.builder, whole);
    expand(builder, whole->subset->value_table);
    end_rows_of_each_value(&heads.builder, whole, 1);
    add(builder, ") ks_heads");
    ks_builder_add_outer_order(&heads.builder);
    ks_sql_add_limit(builder->sql, limit);
}

static void add_any_branch(const ks_keyset_builder *builder, const ks_branch *branch, size_t limit)
{
    if (!has_value_table(branch)) {
        ks_builder_add_branch(builder, branch, limit);
        return;
    }
    g_assert(!branch->source->columns);
    begin_rows_of_each_value(builder, branch);
    if (branch->subset->n_values > limit)
        add_leading_values(builder, branch, limit);
    else
        expand(builder, branch->subset->value_table);
    end_rows_of_each_value(builder, branch, limit);
}

/* A branch beyond the last value binds NULL, so that a few statements serve all numbers of them. */
static size_t count_seeks(const ks_dialect *dialect, const ks_subset *subset)
{
    if (!subset->column)
        return 1;
    return subset->n_values <= MAX_UNPADDED_VALUES || dialect->numbered_values
               ? subset->n_values
               : ks_sql_list_length(subset->n_values);
}

static void append_branches(GArray *branches, const ks_dialect *dialect, const ks_source *source,
                            const ks_seek_ranges *ranges)
{
    ks_branch whole = {.source = source,
                       .terms = ranges->terms,
                       .n_terms = ranges->n_terms,
                       .ranges = ranges->ranges,
                       .n_ranges = ranges->n_ranges};
    if (!source->subsets)
        ks_branches_split(branches, dialect, &whole);
    for (size_t i = 0; source->subsets && ranges->n_ranges && i < source->n_subsets; i++) {
        whole.subset = &source->subsets[i];
        if (has_value_table(&whole)) {
            g_array_append_val(branches, whole);
            continue;
        }
        for (whole.value = 0; whole.value < count_seeks(dialect, whole.subset); whole.value++)
            ks_branches_split(branches, dialect, &whole);
    }
}

bool ks_keyset_seek(ks_sql *sql, const ks_keyset *keyset, const ks_layout *layout,
                    const ks_position *from, size_t limit)
{
    g_assert(sql->text->len == 0 && keyset->n_sources <= KS_MAX_SOURCES);
    const ks_keyset_builder builder = ks_builder_start(sql, keyset, layout, from->backward);
    ks_seek_ranges by_source[KS_MAX_SOURCES];
    g_autoptr(GArray) branches = g_array_sized_new(FALSE, FALSE, sizeof(ks_branch), 4);
    for (size_t i = 0; i < keyset->n_sources; i++) {
        ks_seek_ranges_build(&by_source[i], sql->dialect, keyset, &keyset->sources[i], from);
        append_branches(branches, sql->dialect, &keyset->sources[i], &by_source[i]);
    }
    if (branches->len == 0)
        return true;

    sql->plan_may_vary = keyset->plan_may_vary;
    for (guint i = 0; i < branches->len; i++)
        sql->plan_may_vary &= is_plain_seek(&g_array_index(branches, ks_branch, i));

    bool fixes_join_order = false;
    for (guint i = 0; i < branches->len; i++)
        fixes_join_order |=
            ks_builder_fixes_join_order(&builder, &g_array_index(branches, ks_branch, i));
    add(&builder, fixes_join_order ? sql->dialect->join_order_setup : NULL);
    const ks_branch *first = (const ks_branch *)branches->data;
    bool is_one_seek = are_one_seek(first, first + branches->len - 1) && !has_value_table(first);
    add_union(&builder, branches, is_one_seek, add_any_branch, limit);
    return branches->len <= sql->dialect->max_branches &&
           sql->values->len <= sql->dialect->max_values;
}
