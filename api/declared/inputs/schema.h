/* Gives a plan what it needs to notice a change of schema. See ../schema_guard.h. */
#pragma once

#include "api/declared/inputs/snippets.h"

/* Reads the fingerprint of the tables that the snippets name. Call it before any other query. */
bool ks_planner_guard_schema(ks_planner *planner, const GArray *snippets) G_GNUC_WARN_UNUSED_RESULT;

/* Adds the probes that show a change to what the inputs are compared with. */
void ks_planner_add_probes(ks_planner *planner, const GArray *snippets);
