/* Writes the SQL of the filters that have `contains`. It belongs to the plan. */
#pragma once

#include "api/declared/inputs/snippets.h"

/* `collation` follows each searched expression, unless it is NULL. */
const char *ks_search_condition(ks_planner *planner, const ks_filter_config *filter,
                                const char *collation);

/* Describes what each of them searches, and changes its SQL if LIKE cannot search that. */
bool ks_planner_check_searches(ks_planner *planner, GArray *snippets) G_GNUC_WARN_UNUSED_RESULT;
