#include "api/scan/candidates.h"

/* Up to this many values, the seeks of a merge cost less than a search for their first row. */
enum { FEW_VALUES = 8 };

/* Starts a parameter's name that no other has. It is returned with its colon. */
static const char *new_placeholder(ks_query *query)
{
    return ks_query_keep(query, g_strdup_printf(":ks_%u", query->params.entries->len));
}

/* A filter hides the values from the planner, and the other strategies choose the index. */
static const char *bind_table(ks_query *query, const ks_value_list *list)
{
    char *table = ks_value_table(ks_db_dialect(query->session.db), list, &query->params,
                                 new_placeholder(query) + 1);
    if (table)
        ks_params_mark_unindexed(&query->params);
    return ks_query_keep(query, table);
}

static const char *bind_list(ks_query *query, const ks_value_list *list)
{
    const char *placeholder = new_placeholder(query);
    ks_params_begin(&query->params, placeholder + 1);
    for (size_t i = 0; i < list->count; i++)
        ks_params_add(&query->params, &list->values[i]);
    ks_params_mark_unindexed(&query->params);
    return placeholder;
}

ks_candidate_set ks_candidate_set_of(ks_query *query, const ks_value_list *list, ks_lookup lookup,
                                     const ks_merge_index *index)
{
    g_assert(list->count > 0);
    const ks_dialect *dialect = ks_db_dialect(query->session.db);
    bool prefers_table =
        list->count > (ks_dialect_merges_tables(dialect) ? 1 : dialect->max_branches);
    bool finds_heads = index && dialect->has_correlated_heads && list->count > FEW_VALUES;
    const char *table = prefers_table || finds_heads ? bind_table(query, list) : NULL;
    const char *values = table && prefers_table ? NULL : bind_list(query, list);
    char *condition = g_strconcat(list->column, " IN (", values ? values : table, ")", NULL);
    return (ks_candidate_set){
        .lookup = lookup,
        .condition = ks_query_keep(query, condition),
        .n_values = list->count,
        .merge = {.column = index ? list->column : NULL,
                  .n_values = list->count,
                  .values = values,
                  .value_table = table,
                  .index = index ? *index : (ks_merge_index){0}},
        .can_merge = index && ((table && ks_dialect_merges_tables(dialect)) ||
                               list->count <= dialect->max_branches),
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
