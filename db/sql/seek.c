/* Puts branches together into the statements that read onwards from a position. See keyset.h. */
#include "db/sql/branch.h"

/* Up to this many values, a merge has a statement of its own for each number of them. */
enum { MAX_UNPADDED_VALUES = 16 };

typedef void (*branch_writer)(const ks_keyset_builder *, const ks_branch *, size_t limit);

/*
 * The other kinds of branch sort on purpose, whatever their values are. So does a search, but a
 * plan for all values would parse the searched text again for each row.
 */
static bool depends_on_values(const ks_branch *branch)
{
    return branch->source->is_read_once || (!ks_branch_is_lookup(branch) && !branch->uses_table &&
                                            !(branch->subset && branch->subset->condition));
}

static bool is_lateral(const ks_dialect *dialect, const ks_branch *branch)
{
    return branch->uses_table && dialect->has_lateral_joins;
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

/* Joins the table of values that has just been written to the first `limit` rows of each value. */
static void add_lateral_seek(const ks_keyset_builder *builder, const ks_branch *whole, size_t limit)
{
    g_autoptr(GArray) branches = g_array_new(FALSE, FALSE, sizeof(ks_branch));
    ks_branches_split(branches, builder->sql->dialect, whole);
    add(builder, ") ks_values, LATERAL (");
    add_union(builder, branches, true, ks_builder_add_branch, limit);
    add(builder, ") ks_rows");
}

/* Selects the `limit` values whose first rows come first. No other value has a row in the batch. */
static void add_leading_values(const ks_keyset_builder *builder, const ks_branch *whole,
                               size_t limit)
{
    ks_keyset only_terms = *builder->keyset;
    only_terms.n_columns = only_terms.n_narrow = only_terms.n_probes = 0;
    ks_layout layout = ks_keyset_layout(&only_terms, false);
    ks_keyset_builder heads = *builder;
    heads.keyset = &only_terms;
    heads.layout = &layout;
    add(builder, "SELECT ks_value FROM (");
    expand(builder, whole->subset->value_table);
    add_lateral_seek(&heads, whole, 1);
    ks_builder_add_outer_order(&heads);
    ks_sql_add_limit(builder->sql, limit);
}

static void add_any_branch(const ks_keyset_builder *builder, const ks_branch *branch, size_t limit)
{
    if (!is_lateral(builder->sql->dialect, branch)) {
        ks_builder_add_branch(builder, branch, limit);
        return;
    }
    add(builder, "SELECT ks_rows.* FROM (");
    if (branch->subset->n_values > limit)
        add_leading_values(builder, branch, limit);
    else
        expand(builder, branch->subset->value_table);
    add_lateral_seek(builder, branch, limit);
}

/* A branch beyond the last value binds NULL, so that a few statements serve all numbers of them. */
static size_t count_seeks(const ks_dialect *dialect, const ks_branch *whole)
{
    const ks_subset *subset = whole->subset;
    if (!subset->column || whole->uses_table)
        return 1;
    return subset->n_values <= MAX_UNPADDED_VALUES || dialect->numbered_values
               ? subset->n_values
               : ks_sql_list_length(subset->n_values);
}

static void append_branches(GArray *branches, const ks_dialect *dialect, const ks_source *source,
                            const ks_seek_ranges *ranges, bool may_use_tables)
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
        whole.uses_table = may_use_tables && whole.subset->column && whole.subset->value_table;
        if (is_lateral(dialect, &whole)) {
            g_array_append_val(branches, whole);
            continue;
        }
        for (whole.value = 0; whole.value < count_seeks(dialect, &whole); whole.value++)
            ks_branches_split(branches, dialect, &whole);
    }
}

/* The branches point into `by_source`, which has room for the ranges of each source. */
static GArray *list_branches(const ks_dialect *dialect, const ks_keyset *keyset,
                             const ks_position *from, ks_seek_ranges *by_source,
                             bool may_use_tables)
{
    g_assert(keyset->n_sources <= KS_MAX_SOURCES);
    GArray *branches = g_array_sized_new(FALSE, FALSE, sizeof(ks_branch), 4);
    for (size_t i = 0; i < keyset->n_sources; i++) {
        ks_seek_ranges_build(&by_source[i], dialect, keyset, &keyset->sources[i], from);
        append_branches(branches, dialect, &keyset->sources[i], &by_source[i], may_use_tables);
    }
    return branches;
}

static bool fits(const ks_sql *sql, const GArray *branches)
{
    return branches->len <= sql->dialect->max_branches &&
           sql->values->len <= sql->dialect->max_values;
}

bool ks_keyset_seek(ks_sql *sql, const ks_keyset *keyset, const ks_layout *layout,
                    const ks_position *from, size_t limit)
{
    g_assert(sql->text->len == 0);
    const ks_keyset_builder builder = ks_builder_start(sql, keyset, layout, from->backward);
    ks_seek_ranges by_source[KS_MAX_SOURCES];
    g_autoptr(GArray) branches = list_branches(sql->dialect, keyset, from, by_source,
                                               ks_dialect_merges_tables(sql->dialect));
    if (branches->len == 0)
        return true;

    sql->plan_may_vary = keyset->plan_may_vary;
    for (guint i = 0; i < branches->len; i++)
        sql->plan_may_vary &= depends_on_values(&g_array_index(branches, ks_branch, i));

    bool fixes_join_order = false;
    for (guint i = 0; i < branches->len; i++)
        fixes_join_order |=
            ks_builder_fixes_join_order(&builder, &g_array_index(branches, ks_branch, i));
    add(&builder, fixes_join_order ? sql->dialect->join_order_setup : NULL);
    const ks_branch *first = (const ks_branch *)branches->data;
    bool is_one_seek =
        are_one_seek(first, first + branches->len - 1) && !is_lateral(sql->dialect, first);
    add_union(&builder, branches, is_one_seek, add_any_branch, limit);
    return fits(sql, branches);
}

bool ks_keyset_next_value(ks_sql *sql, const ks_keyset *keyset, const ks_position *from)
{
    g_assert(sql->text->len == 0 && keyset->terms->sql && !keyset->terms->nullable);
    ks_keyset first_term = *keyset;
    first_term.n_terms = 1;
    first_term.n_columns = first_term.n_narrow = first_term.n_probes = 0;
    ks_position start = *from;
    start.count = MIN(from->count, 1);
    start.inclusive = true;
    ks_layout layout = ks_keyset_layout(&first_term, false);
    const ks_keyset_builder builder = ks_builder_start(sql, &first_term, &layout, from->backward);
    ks_seek_ranges by_source[KS_MAX_SOURCES];
    g_autoptr(GArray) branches = list_branches(sql->dialect, &first_term, &start, by_source, true);

    add(&builder, keyset->terms->descending != from->backward ? "SELECT MAX(" : "SELECT MIN(");
    ks_builder_add_alias(&builder, 0);
    add(&builder, ") FROM (");
    for (guint i = 0; i < branches->len; i++) {
        const ks_branch *branch = &g_array_index(branches, ks_branch, i);
        add(&builder, i ? " UNION ALL " : NULL);
        add(&builder, branch->uses_table ? "SELECT (" : "(");
        ks_builder_add_branch(&builder, branch, 1);
        add(&builder, ")");
        if (!branch->uses_table)
            continue;
        add(&builder, " AS ");
        ks_builder_add_alias(&builder, 0);
        add(&builder, " FROM (");
        expand(&builder, branch->subset->value_table);
        add(&builder, ") ks_values");
    }
    add(&builder, ") ks_heads");
    return fits(sql, branches);
}
