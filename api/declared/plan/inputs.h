/*
 * The planning stage that finds the values which a list takes from a request, and their types. It
 * comes first, because every later stage runs SQL that may name those values.
 */
#pragma once

#include "api/declared/plan/planner.h"

bool ks_planner_add_inputs(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Returns the input of that name, or NULL. An input for a claim is added if it is new, which may
 * move the inputs that were returned earlier.
 */
ks_input *ks_planner_input(ks_planner *planner, const char *name);
