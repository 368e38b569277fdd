#include "api/bisheng/describe.h"

#include "api/bisheng/call.h"
#include "util/embed.h"

KS_EMBED(descriptions_json, "api/bisheng/openapi.json");

/* Under /api/v1 most errors have the status 200, and none is a problem of RFC 9457. */
static void use_envelope(json_t *operation, json_t *error)
{
    const char *status;
    json_t *response, *responses = json_object_get(operation, "responses");
    json_object_foreach(responses, status, response)
        if (!g_str_equal(status, "200") && !g_str_equal(status, "414"))
            json_object_set_new(json_object_get(response, "content"), "application/json",
                                json_pack("{sO}", "schema", error));
    json_object_del(responses, "400");
}

static json_t *in_envelope(json_t *data, json_t *error)
{
    json_t *success =
        ks_openapi_object(json_pack("{s{si} s{ss} so}", "status_code", "const", 200,
                                    "status_message", "const", "SUCCESS", "data", data));
    return json_pack("{s[oO]}", "oneOf", success, error);
}

/* The document's ways to log in, but for the Bearer header. */
static json_t *without_bearer(const json_t *document)
{
    size_t i;
    json_t *way, *kept = json_array();
    json_array_foreach(json_object_get(document, "security"), i, way)
        if (!json_object_get(way, "bearer"))
            json_array_append(kept, way);
    return kept;
}

static void describe(const ks_bisheng_route *route, const json_t *about, json_t *error,
                     json_t *document)
{
    const ks_list *list = &route->list;
    json_t *parameters = json_copy(json_object_get(about, "parameters"));
    json_t *row = json_object_get(about, "row");
    json_t *body = list->write_whole ? json_pack("{ss sO}", "type", "array", "items", row)
                                     : ks_openapi_page(list, json_incref(row));
    if (!list->write_whole)
        ks_openapi_add_paging(parameters, route->is_api ? route->kind->page_size : 20,
                              KS_MAX_PAGE_SIZE);

    /* No declared list has a colon in its name. */
    g_autofree char *id = g_strconcat(route->is_api ? "v1:" : "bisheng:", list->name, NULL);
    json_t *operation = ks_openapi_add(document, list, id, parameters,
                                       route->is_api ? in_envelope(body, error) : body);
    json_object_set(operation, "description", json_object_get(about, "description"));
    json_object_set_new(operation, "tags",
                        json_pack("[s]", route->is_api ? "BiSheng API" : "BiSheng"));
    if (route->is_api) {
        use_envelope(operation, error);
        json_object_set_new(operation, "security", without_bearer(document));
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
        describe(route, json_object_get(json_object_get(descriptions, "lists"), route->list.name),
                 json_object_get(descriptions, "error"), document);
    }
    return true;
}
