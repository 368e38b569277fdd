#include "api/bisheng/describe.h"

#include "api/bisheng/call.h"
#include "util/embed.h"

KS_EMBED(descriptions_json, "api/bisheng/openapi.json");

/* openapi.json defines this schema. */
static json_t *error_schema(void)
{
    return json_pack("{ss}", "$ref", "#/components/schemas/bisheng.Error");
}

/* Under /api/v1 most errors have the status 200, and the rest are in BiSheng's envelope too. */
static void use_error_envelope(json_t *operation)
{
    const char *status;
    json_t *response, *responses = json_object_get(operation, "responses");
    json_object_foreach(responses, status, response)
        if (!g_str_equal(status, "200") && !g_str_equal(status, "414"))
            json_object_set_new(json_object_get(response, "content"), "application/json",
                                json_pack("{so}", "schema", error_schema()));
    json_object_del(responses, "400");
}

static json_t *wrap_in_envelope(json_t *data)
{
    json_t *success =
        ks_openapi_object(json_pack("{s{si} s{ss} so}", "status_code", "const", 200,
                                    "status_message", "const", "SUCCESS", "data", data));
    return json_pack("{s[oo]}", "oneOf", success, error_schema());
}

/* Under /api/v1 a Bearer token alone is refused, as it is by BiSheng. */
static json_t *logins_without_bearer(const json_t *document)
{
    size_t i;
    json_t *login, *kept = json_array();
    json_array_foreach(json_object_get(document, "security"), i, login)
        if (!json_object_get(login, "bearer"))
            json_array_append(kept, login);
    return kept;
}

static void describe_route(const ks_bisheng_route *route, const json_t *about, json_t *document)
{
    /* The colon keeps the id apart from those of declared lists, whose names cannot hold one. */
    g_autofree char *id = g_strconcat(route->is_api ? "v1:" : "bisheng:", route->list.name, NULL);
    ks_openapi_operation operation = {
        .list = &route->list,
        .id = id,
        .description = json_string_value(json_object_get(about, "description")),
        .parameters = json_copy(json_object_get(about, "parameters")),
        .row = json_incref(json_object_get(about, "row")),
        .wrap_body = route->is_api ? wrap_in_envelope : NULL,
    };
    json_t *added = ks_openapi_add(document, &operation);
    json_object_set_new(added, "tags", json_pack("[s]", route->is_api ? "BiSheng API" : "BiSheng"));
    if (route->is_api) {
        use_error_envelope(added);
        json_object_set_new(added, "security", logins_without_bearer(document));
    }
}

bool ks_bisheng_describe(void *state, G_GNUC_UNUSED ks_session *session, json_t *document,
                         G_GNUC_UNUSED GError **error)
{
    const ks_bisheng *bisheng = state;
    json_auto_t *descriptions = json_loads(descriptions_json, 0, NULL);
    const char *name;
    json_t *schema;
    json_object_foreach(json_object_get(descriptions, "schemas"), name, schema)
        json_decref(ks_openapi_name(document, name, json_incref(schema)));

    for (guint i = 0; i < bisheng->routes->len; i++) {
        const ks_bisheng_route *route = bisheng->routes->pdata[i];
        describe_route(route,
                       json_object_get(json_object_get(descriptions, "lists"), route->list.name),
                       document);
    }
    return true;
}
