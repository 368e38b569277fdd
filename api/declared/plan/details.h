/* The part of planning that writes the statement for one of a list's details. */
#pragma once

#include "api/declared/plan/planner.h"

bool ks_planner_add_detail(ks_planner *planner,
                           const ks_detail_config *config) G_GNUC_WARN_UNUSED_RESULT;
