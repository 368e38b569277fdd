/*
 * Plans a list whose rows are chosen by the database's own policies. Each of its statements has a
 * preamble (see db/db.h), which takes the role, makes the settings, and confirms that the policies
 * still apply. The plan's preamble has made-up values, and request.h puts the caller's in.
 */
#pragma once

#include "api/declared/plan/planner.h"

/* These are the places of a preamble's values. */
enum { KS_ROLE_VALUE, KS_CLAIMS_VALUE, KS_FIRST_SETTING_VALUE };

/*
 * Makes the planner's session use the role, because the login itself may have no privileges. It
 * must be the first stage.
 */
bool ks_planner_take_role(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;

/* Refuses tables on which the policies do not apply. It needs the inputs and the base tables. */
bool ks_planner_add_row_security(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;
