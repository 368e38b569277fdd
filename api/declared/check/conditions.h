/*
 * Checks a list against the conditions of OpenFGA's model. It finds the expressions that keysetd
 * cannot evaluate, and the parameters that neither the list's `context` nor the tuples give.
 */
#pragma once

#include "api/declared/check/checker.h"

/* With files there is no server to evaluate such an expression, so that refuses the list. */
bool ks_check_conditions(const ks_checker *check) G_GNUC_WARN_UNUSED_RESULT;
