/*
 * Binds a caller's candidates into a declared list's SQL. That may change what a page costs, but
 * never its rows: an id is looked up as every value that could have given it, and where that cannot
 * be done no candidates are used. The module keeps no state.
 */
#pragma once

#include "api/declared/plan/planner.h"
#include "api/list.h"
#include "api/permission/session.h"

/* The planning stage that chooses the columns. It needs the permission and the base tables. */
bool ks_planner_add_candidates(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;

/* Limits the query to the caller's candidates, if there are at most `cap` and they can be bound. */
void ks_declared_use_candidates(ks_query *query, const ks_plan *plan,
                                ks_permission_session *permissions, size_t cap);
