/*
 * Finds rows that have the same OpenFGA object although it is made from their key. One grant then
 * shows them all. The module keeps no state.
 */
#pragma once

#include "api/declared/check/checker.h"

/* Reads the list's rows. At start-up it refuses only one `type` or `object` for several tables. */
bool ks_check_collisions(const ks_checker *check) G_GNUC_WARN_UNUSED_RESULT;
