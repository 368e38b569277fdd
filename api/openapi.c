#include "api/openapi.h"

#include "api/routes/export.h"
#include "config/reserved.h"

static const char ABOUT[] =
    "Lists that are read page by page. For the next page, repeat the request with the answer's "
    "next_cursor as cursor, until has_more is false.";

static const struct {
    const char *status;
    const char *description;
} problems[] = {
    {"400", "A parameter or the cursor is wrong. After a cursor error, start the walk again."},
    {"401", "The login is missing or not valid."},
    {"403", "The caller may not enter this list."},
    {"404", "There is nothing at this path."},
    {"414", "The URL is too long."},
    {"500", "The request failed; the server's log has the cause."},
    {"503", "The answer cannot be known just now. Repeat the request."},
};

static json_t *of_type(const char *type)
{
    return json_pack("{ss}", "type", type);
}

static json_t *either_type(const char *one, const char *other)
{
    return json_pack("{s[ss]}", "type", one, other);
}

static json_t *component(json_t *document, const char *kind)
{
    return json_object_get(json_object_get(document, "components"), kind);
}

static json_t *reference_to(const char *name)
{
    return json_pack("{ss+}", "$ref", "#/components/schemas/", name);
}

static void add_login(json_t *document, const char *name, json_t *scheme)
{
    json_object_set_new(component(document, "securitySchemes"), name, scheme);
    json_array_append_new(json_object_get(document, "security"), json_pack("{s[]}", name));
}

static json_t *api_key_in(const char *location, const char *name)
{
    return json_pack("{ss ss ss}", "type", "apiKey", "in", location, "name", name);
}

json_t *ks_openapi_new(const ks_auth_config *auth, bool login_is_optional)
{
    json_t *problem = ks_openapi_object(json_pack(
        "{so so so so so}", "type", of_type("string"), "title", of_type("string"), "status",
        of_type("integer"), "code", either_type("string", "integer"), "detail", of_type("string")));
    /* The server's address is relative to the document's, so it works behind a proxy's prefix. */
    json_t *document = json_pack("{ss s{ss ss ss} s[{ss}] s[] s{} s{s{so} s{}}}", "openapi",
                                 "3.1.0", "info", "title", "keysetd", "version", KS_VERSION,
                                 "description", ABOUT, "servers", "url", ".", "security", "paths",
                                 "components", "schemas", "Problem", problem, "securitySchemes");

    if (auth->jwt)
        add_login(
            document, "bearer",
            json_pack("{ss ss ss}", "type", "http", "scheme", "bearer", "bearerFormat", "JWT"));
    if (auth->jwt && auth->jwt->cookie)
        add_login(document, "cookie", api_key_in("cookie", auth->jwt->cookie));
    if (auth->header)
        add_login(document, "proxy", api_key_in("header", auth->header));
    if (login_is_optional)
        json_array_append_new(json_object_get(document, "security"), json_object());
    return document;
}

static json_t *response(const char *description, const char *media_type, json_t *schema)
{
    return json_pack("{ss s{s{so}}}", "description", description, "content", media_type, "schema",
                     schema);
}

json_t *ks_openapi_name(json_t *document, const char *name, json_t *schema)
{
    /* A list's name may have any letters, but a component's must be in ASCII. */
    g_autofree char *ascii = g_strdelimit(g_uri_escape_string(name, NULL, FALSE), "%", '.');
    json_object_set_new(component(document, "schemas"), ascii, schema);
    return reference_to(ascii);
}

/* A larger page size is not an error, so the limit is not given as the schema's `maximum`. */
static void add_paging_parameters(json_t *parameters, const ks_list *list)
{
    size_t page_size = list->default_page_size, max_page_size = list->max_page_size;
    json_t *description =
        json_sprintf("Rows in a page. More than %zu counts as %zu.", max_page_size, max_page_size);
    json_array_append_new(parameters,
                          json_pack("{ss ss so s{ss si si si}}", "name", KS_PAGE_SIZE_PARAMETER,
                                    "in", "query", "description", description, "schema", "type",
                                    "integer", "minimum", 1, "default", (int)page_size, "x-limit",
                                    (int)max_page_size));
    json_array_append_new(
        parameters,
        json_pack("{ss ss ss so}", "name", KS_CURSOR_PARAMETER, "in", "query", "description",
                  "From an earlier page with the same parameters. Empty or absent for the first.",
                  "schema", of_type("string")));
}

static json_t *body_schema(const ks_list *list, json_t *row)
{
    if (list->write_whole)
        return ks_openapi_array(row);
    json_t *properties =
        json_pack("{so so so so}", "data", ks_openapi_array(row), "page_size", of_type("integer"),
                  "has_more", of_type("boolean"), "next_cursor", either_type("string", "null"));
    if (list->pages_backward)
        json_object_set_new(properties, "prev_cursor", either_type("string", "null"));
    return ks_openapi_object(properties);
}

static json_t *problem_response(const char *description)
{
    return response(description, "application/problem+json", reference_to("Problem"));
}

static json_t *with_problems(json_t *success)
{
    json_t *responses = json_pack("{so}", "200", success);
    for (size_t i = 0; i < G_N_ELEMENTS(problems); i++)
        json_object_set_new(responses, problems[i].status,
                            problem_response(problems[i].description));
    return responses;
}

static json_t *describe_responses(const ks_list *list, json_t *body)
{
    json_t *success = response("The rows that the caller may see.", "application/json", body);
    if (list->pages_backward)
        json_object_set_new(success, "headers",
                            json_pack("{s{ss so}}", "Link", "description",
                                      "The next and previous pages, as relative references.",
                                      "schema", of_type("string")));
    return with_problems(success);
}

/* Returns a pattern for the strings that stand for a number or a boolean, or NULL. */
static const char *pattern_as_text(const json_t *schema)
{
    const json_t *types = json_object_get(schema, "type");
    const char *type = json_string_value(json_is_array(types) ? json_array_get(types, 0) : types);
    if (g_strcmp0(type, "integer") == 0)
        return json_integer_value(json_object_get(schema, "minimum")) > 0 ? "^0*[1-9][0-9]*$"
                                                                          : "^[-+]?[0-9]{1,18}$";
    if (g_strcmp0(type, "number") == 0)
        return "^[-+]?[0-9]{1,18}([.][0-9]{1,18})?$";
    return g_strcmp0(type, "boolean") == 0 ? "^(true|false|yes|no|on|off|[01tfynTFYN])$" : NULL;
}

static json_t *any_of(json_t *forms)
{
    json_auto_t *all = forms;
    return json_array_size(all) == 1 ? json_incref(json_array_get(all, 0))
                                     : json_pack("{sO}", "anyOf", all);
}

/* Returns each form that a body may give a value in. These include the texts that a URL has. */
static json_t *forms_in_body(const json_t *schema)
{
    json_t *own = json_deep_copy(schema), *forms = json_pack("[o]", own);
    /* Generators of clients take a member that has a default for a required one. */
    json_object_del(own, "default");
    const char *pattern = pattern_as_text(schema);
    if (pattern)
        json_array_append_new(forms, json_pack("{ss ss}", "type", "string", "pattern", pattern));
    const json_t *item = json_object_get(schema, "items");
    if (item) {
        json_t *item_forms = forms_in_body(item);
        json_array_extend(forms, item_forms);
        if (json_object_del(own, KS_NULLABLE_ITEMS) == 0)
            json_array_append_new(item_forms, of_type("null"));
        json_object_set_new(own, "items", any_of(item_forms));
    }
    return forms;
}

/* Returns the same operation, with its query parameters as the members of a body. */
static json_t *as_post(const json_t *get)
{
    json_t *post = json_deep_copy(get), *parameter;
    json_t *in_path = json_array(), *properties = json_object(), *required = json_array();
    size_t i;
    json_array_foreach(json_object_get(get, "parameters"), i, parameter) {
        json_t *name = json_object_get(parameter, "name");
        if (g_str_equal(json_string_value(json_object_get(parameter, "in")), "path")) {
            json_array_append(in_path, parameter);
            continue;
        }
        const json_t *own = json_object_get(parameter, KS_BODY_SCHEMA);
        json_t *forms = forms_in_body(own ? own : json_object_get(parameter, "schema"));
        if (json_is_true(json_object_get(parameter, "required")))
            json_array_append(required, name);
        else
            json_array_append_new(forms, of_type("null"));
        json_object_set_new(properties, json_string_value(name), any_of(forms));
    }
    json_object_set_new(
        post, "operationId",
        json_sprintf("%s:post", json_string_value(json_object_get(get, "operationId"))));
    json_object_set_new(post, "parameters", in_path);
    json_object_set_new(post, "requestBody",
                        json_pack("{sb s{s{s{ss so so sb}}}}", "required",
                                  json_array_size(required) > 0, "content", "application/json",
                                  "schema", "type", "object", "properties", properties, "required",
                                  required, "additionalProperties", false));
    json_t *responses = json_object_get(post, "responses");
    json_object_del(json_object_get(responses, "200"), "headers");
    json_object_set_new(responses, "413", problem_response("The body is too large."));
    json_object_set_new(responses, "415", problem_response("The body is not JSON."));
    return post;
}

static void add_path(json_t *document, const ks_list *list, ks_route route, json_t *get)
{
    json_t *post = ks_list_takes_post(list, route) ? as_post(get) : NULL, *parameter;
    size_t i;
    json_array_foreach(json_object_get(get, "parameters"), i, parameter)
        json_object_del(parameter, KS_BODY_SCHEMA);
    json_object_set_new(json_object_get(document, "paths"), ks_list_path(list, route),
                        json_pack("{so so*}", "get", get, "post", post));
}

json_t *ks_openapi_add(json_t *document, const ks_openapi_operation *operation)
{
    const ks_list *list = operation->list;
    if (!list->write_whole)
        add_paging_parameters(operation->parameters, list);
    json_t *body = body_schema(list, operation->row);
    if (operation->wrap_body)
        body = operation->wrap_body(body);

    json_t *added =
        json_pack("{ss ss so so ss*}", "operationId", operation->id, "summary", list->name,
                  "parameters", operation->parameters, "responses", describe_responses(list, body),
                  "description", operation->description);
    add_path(document, list, KS_ROUTE_PAGE, added);
    return added;
}

static void add_parameter(json_t *parameters, const char *name, const char *description,
                          json_t *schema)
{
    json_array_append_new(parameters, json_pack("{ss ss ss so}", "name", name, "in", "query",
                                                "description", description, "schema", schema));
}

static json_t *describe_count(const ks_list *list, json_t *parameters, json_t *values)
{
    add_parameter(parameters, KS_LIMIT_PARAMETER,
                  "The most rows to count. More than the default counts as the default.",
                  json_pack("{ss si si si}", "type", "integer", "minimum", 1, "default",
                            (int)list->count_limit, "x-limit", (int)list->count_limit));
    json_t *body = ks_openapi_object(
        json_pack("{so so}", "count", of_type("integer"), "exact", of_type("boolean")));
    json_auto_t *names = json_array(), *facets = json_object();
    const char *name;
    json_t *value;
    json_object_foreach(values, name, value) {
        json_array_append_new(names, json_string(name));
        json_t *entry = json_pack("{sO so}", "value", value, "count", of_type("integer"));
        json_object_set_new(facets, name, ks_openapi_array(ks_openapi_object(entry)));
    }
    if (json_array_size(names)) {
        add_parameter(parameters, KS_BY_PARAMETER, "The facets whose values are counted.",
                      json_pack("{ss s{ss sO} si}", "type", "array", "items", "type", "string",
                                "enum", names, "minItems", 1));
        json_object_set_new(json_object_get(body, "properties"), "by",
                            json_pack("{ss sO}", "type", "object", "properties", facets));
    }
    return response("How many rows the caller may see. If exact is false, there may be more.",
                    "application/json", body);
}

static json_t *describe_export(json_t *parameters, json_t *row)
{
    json_t *names = json_array(), *content = json_object();
    for (size_t i = 0; ks_export_formats[i]; i++) {
        json_array_append_new(names, json_string(ks_export_formats[i]));
        const char *type = ks_export_media_types[i];
        json_object_setn_new(content, type, strcspn(type, ";"),
                             json_pack("{so sO}", "schema", of_type("string"), "x-row", row));
    }
    add_parameter(
        parameters, KS_FORMAT_PARAMETER, "One JSON object on each line, or CSV.",
        json_pack("{ss so ss}", "type", "string", "enum", names, "default", ks_export_formats[0]));
    return json_pack("{ss so}", "description",
                     "Every row that the caller may see. A failure breaks the transfer.", "content",
                     content);
}

void ks_openapi_add_route(json_t *document, const ks_list *list, ks_route route, json_t *parameters,
                          json_t *schema)
{
    static const char *const names[] = {
        [KS_ROUTE_COUNT] = "count", [KS_ROUTE_EXPORT] = "export", [KS_ROUTE_ITEM] = "item"};
    json_t *responses = with_problems(
        route == KS_ROUTE_COUNT    ? describe_count(list, parameters, schema)
        : route == KS_ROUTE_EXPORT ? describe_export(parameters, schema)
                                   : response("The row, if the caller may see it.",
                                              "application/json", json_incref(schema)));
    json_decref(schema);
    if (route == KS_ROUTE_EXPORT)
        json_object_set_new(responses, "426", problem_response("The request used HTTP/1.0."));
    add_path(document, list, route,
             json_pack("{ss++ ss++ so so}", "operationId", list->name, ":", names[route], "summary",
                       list->name, ": ", names[route], "parameters", parameters, "responses",
                       responses));
}

json_t *ks_openapi_array(json_t *item)
{
    return json_pack("{ss so}", "type", "array", "items", item);
}

json_t *ks_openapi_object(json_t *properties)
{
    json_t *required = json_array(), *schema;
    const char *name;
    json_object_foreach(properties, name, schema)
        json_array_append_new(required, json_string(name));
    return json_pack("{ss so so}", "type", "object", "required", required, "properties",
                     properties);
}

/* jansson's integers are signed, so this maximum is filled in once the document is text. */
json_t *ks_openapi_wide_integer(void)
{
    return json_pack("{ss sI ss}", "type", "integer", "minimum", (json_int_t)INT64_MIN, "maximum",
                     "UINT64_MAX");
}

void ks_openapi_write(const json_t *document, GString *out)
{
    g_autofree char *text = json_dumps(document, JSON_COMPACT);
    g_string_assign(out, text);
    g_string_replace(out, "\"maximum\":\"UINT64_MAX\"", "\"maximum\":18446744073709551615", 0);
}
