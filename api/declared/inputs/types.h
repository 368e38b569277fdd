/*
 * Gives each input one type, from `types` or from what the database says about each of its uses. A
 * list is refused if that leaves the type of a filter or a path parameter open. A claim whose type
 * is open keeps KS_NULL, and is bound as its JSON type.
 */
#pragma once

#include "api/declared/inputs/snippets.h"

bool ks_planner_type_inputs(ks_planner *planner, GArray *snippets) G_GNUC_WARN_UNUSED_RESULT;
