/* An expression, a tuple's context and a request's context, with tabs between. */
#include "api/permission/conditions/condition.h"
#include "tests/fuzz/fuzz.h"

static json_t *type(const char *name, json_t *item)
{
    return json_pack("{ss+s[o*]}", "type_name", "TYPE_NAME_", name, "generic_types", item);
}

/* A parameter is declared only if a context has it, because a missing one ends the evaluation. */
static json_t *parameters_for(const json_t *tuple, const json_t *request)
{
    json_t *parameters = json_pack(
        "{sosososososososososo}", "i", type("INT", NULL), "u", type("UINT", NULL), "f",
        type("DOUBLE", NULL), "s", type("STRING", NULL), "t", type("TIMESTAMP", NULL), "d",
        type("DURATION", NULL), "ip", type("IPADDRESS", NULL), "a", type("ANY", NULL), "l",
        type("LIST", type("INT", NULL)), "m", type("MAP", type("LIST", type("DURATION", NULL))));
    const char *name;
    json_t *value;
    void *next;
    json_object_foreach_safe(parameters, next, name, value)
    {
        if (!json_object_get(tuple, name) && !json_object_get(request, name))
            json_object_del(parameters, name);
    }
    return parameters;
}

static ks_cel_context *checked_context(const json_t *json)
{
    ks_cel_context *context = ks_cel_context_new(json);
    json_auto_t *written = ks_cel_context_to_json(context);
    g_autofree ks_cel_context *again = ks_cel_context_new(written);
    g_assert_true(ks_cel_context_equal(context, again));
    return context;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    g_auto(GStrv) parts = g_strsplit(text, "\t", 3);
    if (g_strv_length(parts) < 3)
        return 0;
    json_auto_t *tuple_json = json_loads(parts[1], 0, NULL);
    json_auto_t *request_json = json_loads(parts[2], 0, NULL);
    json_auto_t *definition = json_pack("{soso}", "expression", json_string_nocheck(parts[0]),
                                        "parameters", parameters_for(tuple_json, request_json));
    g_autoptr(ks_cel_condition) condition = ks_cel_condition_new("fuzz", definition);
    g_autofree ks_cel_context *tuple = checked_context(tuple_json);
    g_autofree ks_cel_context *request = checked_context(request_json);

    /* A higher limit of cost may decide an unknown, and must change no other outcome. */
    g_autofree char *reason = NULL;
    ks_cel_condition_outcome outcome =
        ks_cel_condition_evaluate(condition, tuple, request, KS_CONDITION_SERVER_COST, &reason);
    ks_cel_condition_outcome unlimited =
        ks_cel_condition_evaluate(condition, tuple, request, KS_CONDITION_MAX_COST, NULL);
    g_assert_true(outcome == unlimited || outcome == KS_CONDITION_UNKNOWN);
    g_assert_true((reason == NULL) == (outcome <= KS_CONDITION_TRUE));
    return 0;
}
