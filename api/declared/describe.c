#include "api/declared/describe.h"

#include "api/declared/plan/parse.h"

#define TEXT(more) "{\"type\":\"string\"," more "}"
#define PATTERN(regex) "\"pattern\":\"^" regex "$\""
#define FORMAT(name) "\"format\":\"" name "\""
#define EXAMPLE(example) "\"examples\":[\"" example "\"]"

#define ANY_TEXT TEXT(PATTERN("[^\\\\u0000]*"))
#define NUMBER "{\"type\":\"number\"}"
#define BOOLEAN "{\"type\":\"boolean\"}"
#define REAL "{\"type\":[\"number\",\"string\"]," PATTERN("(NaN|-?Infinity)") "}"
#define TIME_OF_DAY "([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\\\\.[0-9]{1,6})?"
/* With a larger exponent, a number could exceed the range of a double, and be refused. */
#define DECIMAL KS_MANTISSA_PATTERN "([eE](-[0-9]{1,3}|[+]?([01]?[0-9]{1,2}|2[0-3][0-9])))?"
#define DATE_TIME TEXT(FORMAT("date-time"))

/*
 * `input` is what plan/parse.c accepts in a request, and `output` is what api/row_json.c writes.
 * Dates in rows have no format, because a database may hold `infinity` or 0000-00-00.
 */
static const struct {
    const char *input;
    const char *output;
} schemas[KS_TYPE_COUNT] = {
    [KS_NULL] = {ANY_TEXT, "{}"},
    [KS_INT] = {"{\"type\":\"integer\"," FORMAT("int64") "}", "{\"type\":\"integer\"}"},
    [KS_DECIMAL] = {TEXT(PATTERN(DECIMAL)), TEXT(EXAMPLE("12.50"))},
    [KS_FLOAT] = {NUMBER, REAL},
    [KS_DOUBLE] = {NUMBER, REAL},
    [KS_BOOL] = {BOOLEAN, BOOLEAN},
    [KS_TEXT] = {ANY_TEXT, "{\"type\":\"string\"}"},
    [KS_BYTES] = {TEXT(PATTERN("([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")),
                  TEXT("\"contentEncoding\":\"base64\"")},
    [KS_JSON] = {TEXT("\"contentMediaType\":\"application/json\""), "{}"},
    [KS_DATE] = {TEXT(FORMAT("date")), TEXT(EXAMPLE("2025-01-02"))},
    [KS_TIME] = {TEXT(PATTERN(TIME_OF_DAY)), TEXT(EXAMPLE("03:04:05"))},
    [KS_TIMESTAMP] = {DATE_TIME, TEXT(EXAMPLE("2025-01-02T03:04:05"))},
    [KS_TIMESTAMPTZ] = {DATE_TIME, TEXT(EXAMPLE("2025-01-02T03:04:05Z"))},
    [KS_UUID] = {TEXT(FORMAT("uuid")), TEXT(FORMAT("uuid"))},
};

/* Postgres refuses a number that its `real` would round to zero or to infinity. */
static const char SINGLE_PRECISION[] =
    "{\"type\":\"number\",\"minimum\":-3.4028235677973366e38,\"maximum\":3.4028235677973366e38,"
    "\"anyOf\":[{\"const\":0},{\"exclusiveMinimum\":7.006492321624085e-46},"
    "{\"exclusiveMaximum\":-7.006492321624085e-46}]}";

/* A schema without a `type` already allows every type, so it is left alone. */
static void allow_type(json_t *schema, const char *added)
{
    json_t *type = json_object_get(schema, "type");
    if (json_is_array(type))
        json_array_append_new(type, json_string(added));
    else if (type)
        json_object_set_new(schema, "type", json_pack("[Os]", type, added));
}

static json_t *output_schema(const ks_plan *plan, ks_type type, bool nullable)
{
    json_t *schema = json_loads(schemas[type].output, 0, NULL);
    /* In a dynamically typed database, a decimal or a time may be stored as a number. */
    if (plan->dialect->is_dynamically_typed &&
        (type == KS_DECIMAL || (type >= KS_DATE && type <= KS_TIMESTAMPTZ)))
        allow_type(schema, "number");
    if (type == KS_BOOL && plan->dialect->booleans_are_integers)
        allow_type(schema, "integer");
    if (nullable)
        allow_type(schema, "null");
    return schema;
}

/* The database writes an array's items, so decimals are numbers and bytes are not in base64. */
static json_t *field_schema(const ks_plan *plan, ks_type type, ks_array_type array, bool nullable)
{
    if (!array.dimensions || array.is_vector)
        return output_schema(plan, type, nullable);
    ks_type item = array.item_type == KS_DECIMAL ? KS_DOUBLE
                   : array.item_type == KS_BYTES ? KS_TEXT
                                                 : array.item_type;
    json_t *schema = output_schema(plan, item, true);
    for (unsigned i = 0; i < array.dimensions; i++)
        schema = ks_openapi_array(schema);
    if (nullable)
        allow_type(schema, "null");
    return schema;
}

static json_t *detail_schema(const ks_plan *plan, const ks_detail *detail)
{
    const ks_field *fields = (const ks_field *)detail->fields->data;
    if (detail->is_plain)
        return field_schema(plan, fields[1].type, detail->arrays[1], true);
    json_t *properties = json_object();
    for (guint i = 1; i < detail->fields->len; i++)
        json_object_set_new(properties, fields[i].name,
                            field_schema(plan, fields[i].type, detail->arrays[i], true));
    return ks_openapi_object(properties);
}

static json_t *row_schema(const ks_plan *plan)
{
    json_t *properties = json_object();
    for (guint i = 0; i < plan->members->len; i++) {
        const ks_member *member = &g_array_index(plan->members, ks_member, i);
        json_object_set_new(properties, member->name,
                            field_schema(plan, member->type, member->array, member->nullable));
    }
    for (guint i = 0; i < plan->details->len; i++) {
        const ks_detail *detail = &g_array_index(plan->details, ks_detail, i);
        json_object_set_new(properties, detail->name,
                            ks_openapi_array(detail_schema(plan, detail)));
    }
    ks_config_text *const *include = plan->config->permission->include;
    for (size_t i = 0; i < ks_array_length(include); i++)
        json_object_set_new(properties, include[i]->text, output_schema(plan, KS_BOOL, false));
    return ks_openapi_object(properties);
}

static json_t *value_schema(const ks_plan *plan, const ks_input *input);

/* An integer must fit the array's own type, because the array is not converted. */
static json_t *item_schema(const ks_plan *plan, const ks_input *input)
{
    ks_array_type array = input->array;
    if (array.item_bits) {
        json_int_t most = INT64_MAX >> (64 - array.item_bits);
        return json_pack("{ss sI sI}", "type", "integer", "minimum", -most - 1, "maximum", most);
    }
    ks_input item = {.filter = input->filter,
                     .type = array.item_type == KS_BYTES ? KS_TEXT : array.item_type,
                     .labels = (const char *const *)array.item_labels};
    return value_schema(plan, &item);
}

static json_t *value_schema(const ks_plan *plan, const ks_input *input)
{
    if (input->array.dimensions && input->filter && !input->is_key && !input->is_list)
        return ks_openapi_array(item_schema(plan, input));
    if (input->labels) {
        json_t *labels = json_array();
        for (const char *const *label = input->labels; *label; label++)
            json_array_append_new(labels, json_string(*label));
        return json_pack("{ss so}", "type", "string", "enum", labels);
    }
    if (input->type == KS_INT && plan->dialect->has_unsigned_integers)
        return ks_openapi_wide_integer();
    if (input->type == KS_FLOAT && plan->dialect->rejects_float_overflow)
        return json_loads(SINGLE_PRECISION, 0, NULL);
    json_t *schema = json_loads(schemas[input->type].input, 0, NULL);
    if (input->type == KS_BOOL && plan->dialect->booleans_are_integers && input->appears_in_sql)
        allow_type(schema, "integer");
    if (plan->dialect->is_dynamically_typed && ks_is_time(input->type))
        return json_pack("{s[o{ss ss++}]}", "anyOf", schema, "type", "string", "pattern", "^(",
                         plan->dialect->unusual_values[input->type], ")$");
    /* An empty path segment does not match the path, and an empty search counts as absent. */
    if ((input->type == KS_TEXT || input->type == KS_NULL) &&
        (!input->filter || input->is_key || (input->filter->contains && input->filter->required)))
        json_object_set_new(schema, "minLength", json_integer(1));
    return schema;
}

/* Takes `item`, and returns the schema of all of the input's values. */
static json_t *values_schema(const ks_input *input, json_t *item, size_t most)
{
    if (!input->filter || !input->is_list)
        return item;
    return json_pack("{ss so si si}", "type", "array", "items", item, "minItems", 1, "maxItems",
                     (int)most);
}

/* A body has room for more values than a URL, and has JSON's own forms for some types. */
static json_t *body_schema(const ks_plan *plan, const ks_input *input)
{
    json_t *schema = value_schema(plan, input);
    json_t *item = json_object_get(schema, "items"), *value = item ? item : schema;
    ks_type type = item ? input->array.item_type : input->type;
    if (type == KS_DECIMAL || type == KS_NULL || type == KS_JSON)
        allow_type(value, "number");
    if (type == KS_NULL || type == KS_JSON)
        allow_type(value, "boolean");
    if (type == KS_JSON) {
        allow_type(value, "object");
        allow_type(value, "array");
    }
    if (item && !input->array.is_vector)
        json_object_set_new(schema, KS_NULLABLE_ITEMS, json_true());
    return values_schema(input, schema, ks_plan_max_list_length(plan));
}

static json_t *input_parameter(const ks_plan *plan, const ks_input *input)
{
    json_t *schema = values_schema(input, value_schema(plan, input), KS_MAX_PARAMETER_VALUES);
    if (input->filter && !input->appears_in_sql)
        json_object_set_new(schema, "x-switch", json_true());
    bool is_in_path = !input->filter || input->is_key;
    return json_pack(
        "{ss ss sb ss* so so*}", "name", input->name, "in", is_in_path ? "path" : "query",
        "required", is_in_path || input->filter->required, "description",
        input->filter && input->filter->contains ? "Text that a row must contain." : NULL, "schema",
        schema, KS_BODY_SCHEMA, is_in_path ? NULL : body_schema(plan, input));
}

static json_t *sort_parameter(const ks_plan *plan)
{
    json_t *names = json_array();
    for (guint i = 0; i < plan->sorts->len; i++)
        json_array_append_new(names, json_string(g_array_index(plan->sorts, ks_sort, i).name));
    return json_pack("{ss ss s{ss so sO}}", "name", "sort", "in", "query", "schema", "type",
                     "string", "enum", names, "default", json_array_get(names, 0));
}

/* Returns the members that tell rows apart, or NULL if the rows do not show their whole key. */
static json_t *key_members(const ks_plan *plan)
{
    json_auto_t *names = json_array();
    ks_config_text *const *fields = plan->config->fields;
    for (ks_config_text *const *key = plan->config->key; *key; key++) {
        size_t i = 0;
        while (fields[i] && !g_str_equal(fields[i]->text, (*key)->text))
            i++;
        if (!fields[i])
            return NULL;
        json_array_append_new(names, json_string(g_array_index(plan->members, ks_member, i).name));
    }
    return plan->n_sources == 1 ? json_incref(names) : NULL;
}

static json_t *own_parameters(const ks_plan *plan, ks_route route)
{
    json_t *parameters = json_array();
    for (guint i = 0; i < plan->inputs->len; i++) {
        const ks_input *input = &g_array_index(plan->inputs, ks_input, i);
        if (input->origin != KS_FROM_CLAIM && (!input->is_key || route == KS_ROUTE_ITEM))
            json_array_append_new(parameters, input_parameter(plan, input));
    }
    json_array_append_new(parameters, sort_parameter(plan));
    return parameters;
}

static json_t *facet_schemas(const ks_plan *plan)
{
    json_t *values = json_object();
    for (guint i = 0; i < plan->facets->len; i++) {
        const ks_field *field = &g_array_index(plan->facets, ks_facet, i).field;
        json_object_set_new(values, field->name, output_schema(plan, field->type, true));
    }
    return values;
}

void ks_declared_describe(const ks_list *list, const ks_plan *plan, json_t *document)
{
    g_autofree char *row_name = g_strconcat(list->name, "_row", NULL);
    json_auto_t *row = ks_openapi_name(document, row_name, row_schema(plan));
    ks_openapi_operation operation = {
        .list = list,
        .id = list->name,
        .description = plan->config->description,
        .parameters = own_parameters(plan, KS_ROUTE_PAGE),
        .row = json_incref(row),
    };
    json_t *added = ks_openapi_add(document, &operation);
    json_t *key = key_members(plan);
    if (key)
        json_object_set_new(added, "x-key", key);
    for (ks_route route = KS_ROUTE_PAGE + 1; route < KS_N_ROUTES; route++)
        if (ks_list_path(list, route))
            ks_openapi_add_route(document, list, route, own_parameters(plan, route),
                                 route == KS_ROUTE_COUNT ? facet_schemas(plan) : json_incref(row));
}
