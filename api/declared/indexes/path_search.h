/*
 * The planning stage that finds, for each sort, every index that holds its order. paths.h chooses
 * among them for each request. It needs the conditions, the sorts and the base tables.
 */
#pragma once

#include "api/declared/plan/planner.h"

bool ks_planner_add_index_paths(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;
