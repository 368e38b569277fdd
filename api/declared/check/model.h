/* Checks a list's `permission` against OpenFGA's model. */
#pragma once

#include "api/declared/check/checker.h"

/* Refuses `row_relations` and `contextual_tuples` that the model could not hold as tuples. */
bool ks_check_given_tuples(const ks_checker *check) G_GNUC_WARN_UNUSED_RESULT;

/* Notes the types and the relations that the model lacks. */
void ks_check_model(const ks_checker *check);
