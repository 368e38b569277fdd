/* Checks that a list's key tells its rows apart, by the catalog or else by the rows themselves. */
#pragma once

#include "api/declared/check/checker.h"

bool ks_check_keys(const ks_checker *check) G_GNUC_WARN_UNUSED_RESULT;
