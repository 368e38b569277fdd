/* Checks that an index serves each of a list's sorts and details, and advises on those it lacks. */
#pragma once

#include "api/declared/check/checker.h"

bool ks_check_seeks(const ks_checker *check) G_GNUC_WARN_UNUSED_RESULT;
