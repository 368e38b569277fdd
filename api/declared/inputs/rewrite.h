/*
 * Writes the SQL that requests run. Each value gets the cast that it needs, and the dialect
 * rewrites any comparison that the database would get wrong. The inputs must have their types by
 * now.
 */
#pragma once

#include "api/declared/inputs/snippets.h"

bool ks_planner_rewrite(ks_planner *planner, GArray *snippets) G_GNUC_WARN_UNUSED_RESULT;
