/*
 * Binds a caller's candidates into a declared list's SQL. That may change what a page costs, but
 * never its rows: an id is looked up as every value that could have given it, and where that cannot
 * be done no candidates are used. The module keeps no state.
 */
#pragma once

#include "api/declared/list_permission.h"
#include "api/declared/plan/planner.h"

/* The planning stage that chooses the columns. It needs the permission and the base tables. */
bool ks_planner_add_candidates(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;

/* Limits the query to the caller's candidates, if there are at most `cap` and they can be bound. */
void ks_declared_use_candidates(const ks_list_permission *permission, size_t cap);
