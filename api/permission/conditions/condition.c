#include "api/permission/conditions/condition.h"

#include <string.h>

#include "api/permission/conditions/cel/expression.h"

struct ks_cel_condition {
    char *name, *text;
    ks_cel_parameter *parameters;
    size_t parameter_count;
    ks_cel_expression *expression; /* Either this or the refusal's reason is NULL. */
    ks_cel_refusal refusal;
    ks_cel_arena arena;
};

/* This is one evaluation. */
typedef struct {
    const ks_cel_condition *condition;
    ks_cel_value *variables;
    ks_cel_arena arena;
    char **reason;
} evaluation;

/* Returns NULL, or why the parameters are not covered. */
static char *read_parameters(ks_cel_condition *condition, json_t *parameters)
{
    if (json_object_size(parameters) > KS_CEL_MAX_PARAMETERS)
        return g_strdup_printf("it has more than %d parameters", KS_CEL_MAX_PARAMETERS);
    condition->parameters = g_new0(ks_cel_parameter, json_object_size(parameters));
    const char *name;
    json_t *type;
    json_object_foreach(parameters, name, type) {
        ks_cel_parameter *parameter = &condition->parameters[condition->parameter_count++];
        parameter->name = ks_cel_arena_keep(&condition->arena, g_strdup(name));
        if (!ks_cel_parameter_read_type(parameter, type))
            return g_strdup_printf("its parameter %s has an unknown type", name);
        /* CEL would prefer such a parameter to the field of a map. */
        if (strchr(name, '.'))
            return g_strdup_printf("its parameter %s has a dot in its name", name);
    }
    return NULL;
}

ks_cel_condition *ks_cel_condition_new(const char *name, const json_t *definition)
{
    const char *text = json_string_value(json_object_get(definition, "expression"));
    ks_cel_condition *condition = g_new0(ks_cel_condition, 1);
    condition->name = g_strdup(name);
    condition->text = g_strdup(text ? text : "");
    condition->refusal.reason =
        read_parameters(condition, json_object_get(definition, "parameters"));
    if (!condition->refusal.reason)
        condition->expression = ks_cel_parse(condition->text, condition->parameters,
                                             condition->parameter_count, &condition->refusal);
    return condition;
}

void ks_cel_condition_free(ks_cel_condition *condition)
{
    if (!condition)
        return;
    ks_cel_expression_free(condition->expression);
    ks_cel_arena_clear(&condition->arena);
    g_free(condition->parameters);
    g_free(condition->refusal.reason);
    g_free(condition->text);
    g_free(condition->name);
    g_free(condition);
}

const char *ks_cel_condition_name(const ks_cel_condition *condition)
{
    return condition->name;
}

const char *ks_cel_condition_expression(const ks_cel_condition *condition)
{
    return condition->text;
}

const char *ks_cel_condition_parameter(const ks_cel_condition *condition, size_t index)
{
    return index < condition->parameter_count ? condition->parameters[index].name : NULL;
}

bool ks_cel_condition_takes_null(const ks_cel_condition *condition, size_t index)
{
    return condition->parameters[index].kinds[0] == KS_CEL_ANY;
}

const char *ks_cel_condition_uncovered(const ks_cel_condition *condition)
{
    return condition->refusal.reason;
}

const char *ks_cel_condition_mistake(const ks_cel_condition *condition)
{
    return condition->refusal.mistake;
}

/* `parameter` may be NULL. */
static ks_cel_condition_outcome fail(const evaluation *e, ks_cel_condition_outcome outcome,
                                     const char *parameter, const char *reason)
{
    if (e->reason)
        *e->reason =
            parameter ? g_strdup_printf("parameter %s: %s", parameter, reason) : g_strdup(reason);
    return outcome;
}

/* Sets the variables that are still unset and that `context` has. `if_bad` is for a bad value. */
static ks_cel_condition_outcome bind_context(evaluation *e, const ks_cel_context *context,
                                             ks_cel_condition_outcome if_bad, size_t *bound)
{
    if (!context)
        return KS_CONDITION_TRUE;
    /* Some versions of OpenFGA refuse such a context, and others evaluate it. */
    if (context->has_bad_text)
        return fail(e, KS_CONDITION_UNKNOWN, NULL,
                    "the context has a control character, or is not UTF-8");
    for (size_t i = 0; i < e->condition->parameter_count; i++) {
        const ks_cel_parameter *parameter = &e->condition->parameters[i];
        const ks_cel_value *given =
            e->variables[i].kind ? NULL : ks_cel_lookup(context->map, parameter->name);
        if (!given)
            continue;
        ks_cel_value value = ks_cel_parameter_convert(parameter, *given, &e->arena);
        if (ks_cel_failed(value))
            return fail(e, value.kind == KS_CEL_ERROR ? if_bad : KS_CONDITION_UNKNOWN,
                        parameter->name, value.text);
        e->variables[i] = value;
        ++*bound;
    }
    return KS_CONDITION_TRUE;
}

static ks_cel_condition_outcome bind_parameters(evaluation *e, const ks_cel_context *of_tuple,
                                                const ks_cel_context *of_request)
{
    size_t count = e->condition->parameter_count, bound = 0;
    memset(e->variables, 0, count * sizeof *e->variables);
    ks_cel_condition_outcome outcome = bind_context(e, of_tuple, KS_CONDITION_BAD_TUPLE, &bound);
    if (outcome != KS_CONDITION_TRUE)
        return outcome;
    if (of_tuple && bound < of_tuple->map.length)
        return fail(e, KS_CONDITION_BAD_TUPLE, NULL,
                    "the context has a name that is not a parameter");
    if (count == 0 && of_request && of_request->map.length)
        return fail(e, KS_CONDITION_ERROR, NULL, "it has no parameters, and so takes no context");

    outcome = bind_context(e, of_request, KS_CONDITION_ERROR, &bound);
    /* OpenFGA needs every parameter, even one that the result does not depend on. */
    for (size_t i = 0; outcome == KS_CONDITION_TRUE && i < count; i++)
        if (!e->variables[i].kind)
            outcome = fail(e, KS_CONDITION_ERROR, e->condition->parameters[i].name,
                           "it is in neither the tuple's context nor the request's");
    return outcome;
}

static ks_cel_condition_outcome evaluate(const evaluation *e, uint64_t max_cost)
{
    ks_cel_value result = ks_cel_evaluate(e->condition->expression, e->variables, max_cost);
    if (result.kind == KS_CEL_BOOL)
        return result.boolean ? KS_CONDITION_TRUE : KS_CONDITION_FALSE;
    return fail(e, result.kind == KS_CEL_ERROR ? KS_CONDITION_ERROR : KS_CONDITION_UNKNOWN, NULL,
                result.text);
}

ks_cel_condition_outcome ks_cel_condition_evaluate(const ks_cel_condition *condition,
                                                   const ks_cel_context *of_tuple,
                                                   const ks_cel_context *of_request,
                                                   uint64_t max_cost, char **reason)
{
    ks_cel_value variables[KS_CEL_MAX_VARIABLES];
    evaluation e = {.condition = condition, .variables = variables, .reason = reason};
    if (condition->refusal.reason)
        return fail(&e, KS_CONDITION_UNKNOWN, NULL, condition->refusal.reason);
    ks_cel_condition_outcome outcome = bind_parameters(&e, of_tuple, of_request);
    if (outcome == KS_CONDITION_TRUE)
        outcome = evaluate(&e, max_cost);
    ks_cel_arena_clear(&e.arena);
    return outcome;
}
