/*
 * The planning stage that finds the columns by which a caller's candidates can be looked up. It
 * needs the permission and the base tables, and comes before the index paths.
 */
#pragma once

#include "api/declared/plan/planner.h"

#define KS_TYPE_BIT(type) (1u << (type))

bool ks_planner_add_candidate_columns(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;
