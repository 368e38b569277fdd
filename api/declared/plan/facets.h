/* Plans the columns that a count may be broken down by. It needs the fields. */
#pragma once

#include "api/declared/plan/planner.h"

bool ks_planner_add_facets(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;
