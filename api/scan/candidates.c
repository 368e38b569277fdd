#include "api/scan/candidates.h"

ks_candidate_set ks_candidate_set_of(ks_query *query, const ks_value_list *list, ks_lookup lookup,
                                     const ks_merge_index *index)
{
    g_assert(list->count > 0);
    const ks_dialect *dialect = ks_db_dialect(query->session.db);
    const char *placeholder =
        ks_query_keep(query, g_strdup_printf(":ks_%u", query->params.entries->len));
    const char *name = placeholder + 1, *table = NULL;
    bool merges_tables = dialect->has_lateral_joins || dialect->merges_in_lists;
    if (list->count > (merges_tables ? 1 : dialect->max_branches))
        table = ks_query_keep(query, ks_value_table(dialect, list, &query->params, name));
    if (!table) {
        ks_params_begin(&query->params, name);
        for (size_t i = 0; i < list->count; i++)
            ks_params_add(&query->params, &list->values[i]);
    }

    /* A filter hides the values from the planner, and the other strategies choose the index. */
    ks_params_mark_unindexed(&query->params);

    bool can_merge = index && (table ? merges_tables : list->count <= dialect->max_branches);
    char *condition = g_strconcat(list->column, " IN (", table ? table : placeholder, ")", NULL);
    return (ks_candidate_set){
        .lookup = lookup,
        .condition = ks_query_keep(query, condition),
        .n_values = list->count,
        .merge = {.column = can_merge ? list->column : NULL,
                  .n_values = list->count,
                  .values = placeholder,
                  .value_table = table,
                  .index = index ? *index : (ks_merge_index){0}},
    };
}

void ks_candidate_set_narrow(ks_candidate_set *set, ks_query *query, const ks_value_list *list)
{
    const char *condition = ks_candidate_set_of(query, list, KS_NOT_INDEXED, NULL).condition;
    set->condition = ks_query_and(query, set->condition, condition);
    set->merge.condition = ks_query_and(query, set->merge.condition, condition);
}

void ks_candidates_add(ks_candidates *candidates, ks_candidate_set set, unsigned sources)
{
    set.sources = sources;
    g_array_append_val(candidates->sets, set);
}
