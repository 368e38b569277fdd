/* Plans `permission: {column, allowed}`. It is a part of the stage that permission.h declares. */
#pragma once

#include "api/declared/plan/planner.h"

/* Adds the plan's `memberships`, and makes the verdict on a row its first column. */
bool ks_planner_add_memberships(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;
