/* Tells the scan what a request's search needs. This runs on the query's thread. */
#pragma once

#include "api/declared/plan/plan.h"

/*
 * Returns whether the request is such a search. No index holds its order then, so none should be
 * forced. The query must have its keyset and its filters.
 */
bool ks_search_apply(ks_query *query, const ks_plan *plan, const ks_sort *sort);
