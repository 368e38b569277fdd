#include "api/declared/indexes/merge_paths.h"

#include <string.h>

#include "api/declared/indexes/paths.h"
#include "api/declared/plan/parse.h"

/* Each value of a one-of filter gets a SELECT that repeats the filter, so they must be few. */
enum { MAX_MERGED_VALUES = 32 };

static const ks_condition *condition_of(const ks_plan *plan, ks_conditions condition)
{
    return ks_plan_condition(plan, __builtin_ctzll(condition));
}

bool ks_merge_is_possible(const ks_plan *plan, const ks_sort *sort, ks_conditions condition)
{
    const ks_condition *merged = condition_of(plan, condition);
    /* If the sort starts with the column, its own index holds the values' rows in order. */
    return merged->sample ||
           (merged->list_placeholder && g_strcmp0(merged->operand, sort->terms[0].sql) != 0);
}

/*
 * Where no index can be forced, the catalog alone could mislead, as with a partial index. A merge
 * would then read the whole table for each value.
 */
static bool confirm_by_explain(ks_planner *planner, const ks_sort *sort, const ks_merge_path *merge,
                               bool *is_usable)
{
    const ks_plan *plan = planner->plan;
    const ks_condition *condition = condition_of(plan, merge->condition);
    size_t source = merge->path.source;
    g_auto(ks_params) samples;
    ks_plan_samples(plan, &samples);
    ks_params_set_text(&samples, "ks_value", condition->sample ? condition->sample : "");
    ks_conditions others = (merge->path.needs | ks_default_conditions(plan).active) &
                           ~merge->condition & ~ks_conditions_with_subquery(plan) &
                           ~plan->base_tables[source].needs_join;
    g_autofree char *where = ks_plan_where(plan, others);
    ks_subset subset = {.column = condition->operand,
                        .n_values = 1,
                        .values = condition->sample ? ":ks_value" : condition->list_placeholder,
                        .index = {.descending = merge->path.descending & merge->condition}};

    ks_keyset keyset = {.params = &samples};
    ks_plan_keyset(plan, sort, &keyset);
    keyset.n_narrow = 0;
    keyset.n_sources = 1;
    keyset.sources[0] = (ks_source){
        .from = plan->sources[source].from, .where = where, .subsets = &subset, .n_subsets = 1};
    ks_explanation explanation;
    g_autoptr(GError) failure = NULL;
    *is_usable = ks_explain(planner->session, &keyset, &explanation, &failure) &&
                 explanation.is_ordered && explanation.is_bounded;
    return ks_planner_check_outage(planner, &failure);
}

static bool add_if_usable(ks_planner *planner, ks_sort *sort, ks_merge_path merge)
{
    bool is_usable =
        !merge.path.is_unforced && merge.path.nulls_indexed == sort->terms[0].nulls_indexed;
    /* Only the innermost loop of a join leaves a value early. */
    is_usable &= !planner->plan->dialect->merges_in_lists ||
                 !planner->plan->sources[merge.path.source].joins;
    if (is_usable && !planner->plan->dialect->force_index &&
        !confirm_by_explain(planner, sort, &merge, &is_usable))
        return false;
    if (is_usable)
        g_array_append_val(sort->merge_paths, merge);
    return true;
}

/* A view's indexes are unknown. EXPLAIN can find one, if the merged column is in the ORDER BY. */
static bool guess_paths(ks_planner *planner, ks_sort *sort, size_t source, ks_conditions condition)
{
    const ks_plan *plan = planner->plan;
    const ks_table *table = plan->base_tables[source].table;
    if (!plan->dialect->orders_fixed_terms || (table && table->is_known))
        return true;
    ks_index_path path = {.source = source,
                          .needs = condition,
                          .serves = condition | ks_default_conditions(plan).active,
                          .directions = KS_BOTH_DIRECTIONS,
                          .nulls_indexed = sort->terms[0].nulls_indexed};
    ks_index_path reversed = path;
    reversed.descending = condition;
    return add_if_usable(planner, sort, (ks_merge_path){condition, path}) &&
           add_if_usable(planner, sort, (ks_merge_path){condition, reversed});
}

static bool add_paths(ks_planner *planner, ks_sort *sort, ks_conditions condition)
{
    for (guint i = 0; i < sort->paths->len; i++) {
        const ks_index_path *path = &g_array_index(sort->paths, ks_index_path, i);
        if (path->needs & condition &&
            !add_if_usable(planner, sort, (ks_merge_path){condition, *path}))
            return false;
    }
    for (size_t source = 0; source < planner->plan->n_sources; source++)
        if (!guess_paths(planner, sort, source, condition))
            return false;
    return true;
}

bool ks_planner_add_merge_paths(ks_planner *planner)
{
    const ks_plan *plan = planner->plan;
    for (guint i = 0; i < plan->sorts->len; i++) {
        ks_sort *sort = &g_array_index(plan->sorts, ks_sort, i);
        sort->merge_paths = g_array_new(FALSE, FALSE, sizeof(ks_merge_path));
        for (guint k = 0; k < plan->conditions->len; k++)
            if (ks_merge_is_possible(plan, sort, KS_CONDITION(k)) &&
                !add_paths(planner, sort, KS_CONDITION(k)))
                return false;
    }
    return true;
}

static const ks_index_path *choose_path(const ks_selection *selection, size_t source,
                                        ks_conditions condition, ks_directions direction)
{
    const GArray *merges = selection->sort->merge_paths;
    ks_conditions active = selection->conditions.active;
    ks_conditions fixed = (active & ~selection->conditions.multi_valued) | condition;
    const ks_index_path *best = NULL;
    for (guint i = 0; i < merges->len; i++) {
        const ks_merge_path *merge = &g_array_index(merges, ks_merge_path, i);
        const ks_index_path *path = &merge->path;
        if (merge->condition == condition && path->source == source &&
            path->directions & direction && !(path->needs & ~fixed) &&
            (!best || ks_index_path_score(selection->plan, path, active) >
                          ks_index_path_score(selection->plan, best, active)))
            best = path;
    }
    return best;
}

const ks_index_path *ks_merge_path_choose(const ks_selection *selection, size_t source,
                                          ks_conditions condition)
{
    return choose_path(selection, source, condition, KS_FORWARD);
}

bool ks_merge_index_choose(const ks_selection *selection, size_t source, ks_conditions condition,
                           ks_merge_index *index, bool *skips_rows)
{
    const ks_index_path *forward = choose_path(selection, source, condition, KS_FORWARD);
    if (!forward)
        return false;
    const ks_index_path *backward = choose_path(selection, source, condition, KS_BACKWARD);
    *index = (ks_merge_index){forward->index, backward ? backward->index : NULL,
                              forward->descending & condition};
    *skips_rows = selection->conditions.active & selection->plan->with_inputs & ~forward->serves;
    return true;
}

/* The merge is used only if a request with one of the values would use the same index. */
static bool merge_filter(ks_query *query, const ks_selection *selection, size_t source,
                         ks_conditions bit)
{
    const ks_condition *condition = condition_of(selection->plan, bit);
    ks_subset subset = {.column = condition->operand,
                        .n_values = ks_params_count(&query->params, condition->list_input),
                        .values = condition->list_placeholder};
    ks_active_conditions single = selection->conditions;
    single.multi_valued &= ~bit;
    const ks_index_path *usual =
        ks_index_path_choose(selection->plan, selection->sort, source, &single, KS_FORWARD);
    bool skips_rows;
    if (subset.n_values > MAX_MERGED_VALUES ||
        !ks_merge_index_choose(selection, source, bit, &subset.index, &skips_rows) ||
        (skips_rows && !(usual && usual->needs & bit)))
        return false;
    query->keyset.sources[source].subsets = ks_query_keep(query, g_memdup2(&subset, sizeof subset));
    query->keyset.sources[source].n_subsets = 1;
    return true;
}

void ks_merge_one_of_filters(ks_query *query, const ks_selection *selection)
{
    ks_conditions lists = selection->conditions.active & selection->conditions.multi_valued;
    for (size_t source = 0; lists && source < selection->plan->n_sources; source++)
        for (guint i = 0; i < selection->plan->conditions->len; i++)
            if (lists & KS_CONDITION(i) && merge_filter(query, selection, source, KS_CONDITION(i)))
                break;
}
