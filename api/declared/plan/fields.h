/*
 * The planning stage that finds what a row of the response holds: its fields and its details. It
 * needs the inputs.
 */
#pragma once

#include "api/declared/plan/planner.h"

bool ks_planner_add_fields(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;
