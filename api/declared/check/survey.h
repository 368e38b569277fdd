/*
 * Finds which parameters the conditional tuples store. It reads all tuples of the index if there is
 * one, and otherwise the first of OpenFGA's. It belongs to one thread.
 */
#pragma once

#include <jansson.h>

#include "api/permission/permissions.h"

typedef struct ks_condition_survey ks_condition_survey;

ks_condition_survey *ks_condition_survey_read(ks_permissions *permissions, GError **error);
void ks_condition_survey_free(ks_condition_survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_condition_survey, ks_condition_survey_free)

/*
 * Returns an object with a member for each parameter that all of a relation's tuples with this
 * condition store. Returns NULL if there is no such tuple.
 */
const json_t *ks_condition_survey_stored(const ks_condition_survey *survey, const char *type,
                                         const char *relation, const char *condition);
