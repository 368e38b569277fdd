/*
 * Finds the parameters of a model's conditions that a Check would lack. A parameter can come from
 * the Check's context or from the tuple that has the condition, so both are looked at.
 */
#pragma once

#include "api/permission/openfga/server.h"

/* A store's model, and what its first tuples store for their conditions. It belongs to one thread.
 */
typedef struct ks_condition_survey ks_condition_survey;

ks_condition_survey *ks_condition_survey_read(ks_openfga_server *server, const ks_ulid *store,
                                              GError **error);
void ks_condition_survey_free(ks_condition_survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_condition_survey, ks_condition_survey_free)

/* Its texts belong to the survey. */
typedef struct {
    const char *condition, *parameter;
    bool has_tuples; /* A tuple that was read lacks the parameter. Otherwise none has the condition.
                      */
    bool is_partly_given; /* The context has another of the condition's parameters. */
} ks_missing_parameter;

/*
 * Appends to `missing`, an array of ks_missing_parameter, what a Check of `relation` on `type`
 * could lack and the array does not hold yet. `given` names the context's parameters, and ends with
 * NULL.
 */
void ks_condition_survey_find(const ks_condition_survey *survey, const char *user_type,
                              const char *type, const char *relation, const char *const *given,
                              GArray *missing);
