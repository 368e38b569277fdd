/*
 * A condition of an OpenFGA model: an expression in CEL, and its typed parameters. cel/ holds the
 * language. keysetd covers most of CEL, and never guesses the rest: the outcome is then unknown.
 * A condition never changes, so any number of threads may evaluate it at once.
 */
#pragma once

#include "api/permission/conditions/context.h"

/* OpenFGA's limit on the cost of one evaluation is at least this, whatever its settings. */
enum { KS_CONDITION_SERVER_COST = 100 };

/* With no server to ask, this limit only keeps an evaluation short. */
enum { KS_CONDITION_MAX_COST = 100000 };

typedef struct ks_cel_condition ks_cel_condition;

typedef enum {
    KS_CONDITION_FALSE,
    KS_CONDITION_TRUE,
    KS_CONDITION_BAD_TUPLE, /* The tuple's context does not fit, so OpenFGA ignores the tuple. */
    KS_CONDITION_ERROR,     /* A parameter is missing or malformed, or the expression fails. */
    KS_CONDITION_UNKNOWN,   /* Only OpenFGA can tell. */
} ks_cel_condition_outcome;

/* Compiles {"expression", "parameters"} from the JSON of OpenFGA's API. It cannot fail. */
ks_cel_condition *ks_cel_condition_new(const char *name, const json_t *definition);
void ks_cel_condition_free(ks_cel_condition *condition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_cel_condition, ks_cel_condition_free)

const char *ks_cel_condition_name(const ks_cel_condition *condition);
const char *ks_cel_condition_expression(const ks_cel_condition *condition);

/* Returns the name of a parameter, or NULL if `index` is past the last. */
const char *ks_cel_condition_parameter(const ks_cel_condition *condition, size_t index);
bool ks_cel_condition_takes_null(const ks_cel_condition *condition, size_t index);

/* Returns NULL, or why the outcome is always unknown, such as "it calls filter()". */
const char *ks_cel_condition_uncovered(const ks_cel_condition *condition);

/* If that reason is a mistake, which OpenFGA would refuse too, returns its place in the text. */
const char *ks_cel_condition_mistake(const ks_cel_condition *condition);

/*
 * A value in the tuple's context wins over one in the request's. Either context may be NULL. Unless
 * the outcome is true or false, `reason` receives a phrase for g_free(). It names no value, so it
 * may be logged. `reason` may be NULL.
 */
ks_cel_condition_outcome ks_cel_condition_evaluate(const ks_cel_condition *condition,
                                                   const ks_cel_context *of_tuple,
                                                   const ks_cel_context *of_request,
                                                   uint64_t max_cost, char **reason);
