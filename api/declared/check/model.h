/* Checks a list's `permission` against OpenFGA's model. */
#pragma once

#include "api/declared/check/checker.h"

void ks_check_model(const ks_checker *check);
