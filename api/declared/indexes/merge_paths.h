/*
 * Finds the indexes through which the rows of several values can be merged, such as one on
 * (folder_id, updated_at, id). The values are a caller's candidates, or those of a one-of filter.
 * Only the planning stage changes the plan, so the other functions are thread-safe.
 */
#pragma once

#include "api/declared/plan/planner.h"
#include "api/list.h"

/* What one request has selected of a plan. */
typedef struct {
    const ks_plan *plan;
    const ks_sort *sort;
    ks_active_conditions conditions;
} ks_selection;

/* This planning stage needs the index paths. */
bool ks_planner_add_merge_paths(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;

/* Whether the condition, which is one bit, stands for values whose rows could be merged. */
bool ks_merge_is_possible(const ks_plan *plan, const ks_sort *sort, ks_conditions condition);

/* Returns the path for merging the values of `condition` forward, or NULL if there is none. */
const ks_index_path *ks_merge_path_choose(const ks_selection *selection, size_t source,
                                          ks_conditions condition);

/*
 * Chooses the index for merging the values of `condition`, or returns false if there is none.
 * `skips_rows` says whether the request has a filter that this index does not serve.
 */
bool ks_merge_index_choose(const ks_selection *selection, size_t source, ks_conditions condition,
                           ks_merge_index *index, bool *skips_rows);

/* Makes the query merge the values of a one-of filter, where an index allows that. */
void ks_merge_one_of_filters(ks_query *query, const ks_selection *selection);
