/*
 * Finds rows that have the same OpenFGA object although it is made from their key. One grant then
 * shows them all. The module keeps no state.
 */
#pragma once

#include "api/declared/plan/plan.h"

/*
 * Reads the list's rows. Sets `finding` to a message that the caller frees, or to NULL if there is
 * nothing to say. `is_fault` is false if the rows may share their object on purpose.
 */
bool ks_collisions_find(const ks_plan *plan, ks_session *session, char **finding, bool *is_fault,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;
