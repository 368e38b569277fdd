/*
 * The planning stage that tests `where` and the filters on the database, and splits them at their
 * ANDs to learn which columns they hold fixed. It needs the inputs.
 */
#pragma once

#include "api/declared/plan/planner.h"

bool ks_planner_add_conditions(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;

/* Adds a condition with a `sample`, as plan.h describes. Returns its bit, or 0 if there is no room.
 */
ks_conditions ks_planner_add_merge_condition(ks_planner *planner, const char *column, ks_type type);
