/*
 * The planning stage that turns each declared sort into keyset terms, ending with the key. It needs
 * the inputs.
 */
#pragma once

#include "api/declared/plan/planner.h"

bool ks_planner_add_sorts(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;
