/*
 * Finds the inputs that no index could apply. A database tests such a value on each row whatever it
 * is, so it need not plan a statement again for it. See ks_sql.
 */
#pragma once

#include "api/declared/plan/planner.h"

/* It needs the conditions and the base tables. */
bool ks_planner_find_unindexed_inputs(ks_planner *planner);
