#include "api/declared/arguments.h"

#include <float.h>
#include <string.h>

#include "api/declared/indexes/paths.h"
#include "api/declared/plan/parse.h"
#include "api/declared/plan/syntax.h"
#include "api/declared/search/request.h"
#include "config/reserved.h"
#include "util/json.h"

/* A claim's name may itself hold dots, as https://example.com/org does, so each split is tried. */
static json_t *find_nested(const json_t *object, const char *path)
{
    json_t *found = json_object_get(object, path);
    for (const char *dot = path; !found && (dot = strchr(dot, '.')); dot++) {
        const json_t *inner = json_object_getn(object, path, dot - path);
        found = json_is_object(inner) ? find_nested(inner, dot + 1) : NULL;
    }
    return found;
}

json_t *ks_declared_claim(const ks_request *request, const ks_auth_config *auth, const char *input)
{
    const char *name = g_str_has_prefix(input, "claims.") ? input + strlen("claims.") : input;
    for (ks_config_text *const *alias = auth->claims; alias && *alias; alias++) {
        if (g_strcmp0((*alias)->name, name) == 0) {
            name = (*alias)->text;
            break;
        }
    }
    json_t *claim = find_nested(request->claims, name);
    return json_is_null(claim) ? NULL : claim;
}

static bool has_real(json_t *claim)
{
    for (size_t i = 0; i < json_array_size(claim); i++)
        if (has_real(json_array_get(claim, i)))
            return true;
    for (void *at = json_object_iter(claim); at; at = json_object_iter_next(claim, at))
        if (has_real(json_object_iter_value(at)))
            return true;
    return json_is_real(claim);
}

/* With all its 17 digits, the claim 0.1 would not equal the decimal 0.1. */
const char *ks_declared_claim_json(ks_query *query, const json_t *claim)
{
    for (int digits = DBL_DIG;; digits++) {
        const char *text = ks_query_keep(query, json_dumps(claim, JSON_ENCODE_ANY | JSON_SORT_KEYS |
                                                                      JSON_REAL_PRECISION(digits)));
        if (!has_real((json_t *)claim))
            return text;
        json_auto_t *read_back = json_loads(text, JSON_DECODE_ANY, NULL);
        if (digits == DBL_DECIMAL_DIG || json_equal(read_back, claim))
            return text;
    }
}

const char *ks_declared_claim_text(ks_query *query, const json_t *claim)
{
    if (json_is_real(claim))
        return ks_declared_claim_json(query, claim);
    if (json_is_integer(claim) || json_is_boolean(claim))
        return ks_query_keep(query, json_dumps(claim, JSON_ENCODE_ANY));
    return json_string_value(claim);
}

static bool add_value(ks_query *query, const ks_plan *plan, const ks_input *input, const char *text)
{
    /* Outside strict mode, MySQL stores an invalid label as ''. */
    bool is_valid = text &&
                    (!input->labels || g_strv_contains(input->labels, text) ||
                     (!text[0] && plan->dialect->compares_enums_as_text)) &&
                    ks_parse_value(&query->params, plan->dialect, input, text);
    query->was_refused_by_type |= !is_valid;
    /* A URL and a body write one array differently, but they must share their cursors. */
    const GArray *values = query->params.values;
    if (is_valid && input->array.dimensions && input->filter)
        text = g_array_index(values, ks_value, values->len - 1).text;
    ks_query_bind(query, input->name, text);
    return is_valid;
}

static ks_type json_type_of(const json_t *claim)
{
    return json_is_integer(claim)   ? KS_INT
           : json_is_real(claim)    ? KS_DOUBLE
           : json_is_boolean(claim) ? KS_BOOL
                                    : KS_TEXT;
}

static bool add_claim(ks_query *query, const ks_plan *plan, const ks_input *input,
                      const json_t *claim)
{
    const char *text = ks_declared_claim_text(query, claim);
    if (!text && (input->array.dimensions ? json_is_array(claim) : input->type == KS_JSON))
        text = ks_declared_claim_json(query, claim);
    /* As a text, 10 would be less than 2. */
    bool is_number_as_text = input->type == KS_TEXT && input->is_ordered && json_is_number(claim);
    /* Beside an operand that may be a number, the text "1" would be greater than every number. */
    bool is_text_as_number = !input->type && input->is_ordered &&
                             !plan->dialect->is_dynamically_typed && json_is_string(claim) &&
                             ks_looks_like_a_number(text);
    ks_input typed = *input;
    typed.type = input->type ? input->type : json_type_of(claim);
    return add_value(query, plan, &typed, is_number_as_text || is_text_as_number ? NULL : text);
}

static bool fail_value(const ks_input *input, GError **error)
{
    if (input->final_escape)
        return ks_api_fail(error, KS_API_BAD_PARAMETER,
                           "%s must be a pattern that does not end with a lone %c.", input->name,
                           input->final_escape);
    if (input->array.length)
        return ks_api_fail(error, KS_API_BAD_PARAMETER, "%s must be an array of %u numbers.",
                           input->name, input->array.length);
    if (input->array.dimensions)
        return ks_api_fail(error, KS_API_BAD_PARAMETER, "%s must be an array, and each item %s.",
                           input->name, ks_type_phrase(input->array.item_type));
    g_autofree char *labels = input->labels ? g_strjoinv(", ", (char **)input->labels) : NULL;
    return ks_api_fail(error, KS_API_BAD_PARAMETER, "%s must be %s%s.", input->name,
                       labels ? "one of " : ks_type_phrase(input->type), labels ? labels : "");
}

static bool read_claim(ks_query *query, const ks_plan *plan, const ks_auth_config *auth,
                       const ks_input *input, GError **error)
{
    const json_t *claim = ks_declared_claim(query->request, auth, input->name);
    if (!claim)
        return ks_api_fail(error, KS_API_FORBIDDEN, "The login lacks %s.", input->name);
    /* A claim that only the permission check uses must still stay the same during a walk. */
    if (!input->appears_in_sql) {
        const char *text = json_string_value(claim);
        ks_query_bind(
            query, input->name,
            text ? text
                 : ks_query_keep(query, json_dumps(claim, JSON_ENCODE_ANY | JSON_SORT_KEYS)));
        return true;
    }

    bool is_array = input->is_list && json_is_array(claim);
    for (size_t i = 0; i < (is_array ? json_array_size(claim) : 1); i++)
        if (!add_claim(query, plan, input, is_array ? json_array_get(claim, i) : claim))
            return ks_api_fail(error, KS_API_FORBIDDEN, "The login's %s must be %s.", input->name,
                               !input->type && input->is_ordered
                                   ? "a JSON number, or a text that is no number"
                                   : ks_type_phrase(input->type));
    return true;
}

static bool is_true(const char *text)
{
    g_autofree char *word = g_strstrip(g_strdup(text));
    bool value;
    return ks_parse_boolean(word, &value) && value;
}

/* Adds the probes of `filter`. If that is NULL, it adds those that every request has. */
static void add_probes(ks_query *query, const ks_plan *plan, const ks_filter_config *filter)
{
    ks_keyset *keyset = &query->keyset;
    keyset->optional_probe = plan->optional_probe;
    for (guint i = 0; i < plan->probes->len; i++) {
        const ks_probe *probe = &g_array_index(plan->probes, ks_probe, i);
        if (probe->filter != filter)
            continue;
        if (!keyset->probes)
            keyset->probes = ks_query_keep(query, g_new(const char *, plan->probes->len));
        keyset->probes[keyset->n_probes++] = probe->sql;
        keyset->probes_need_row |= probe->needs_row;
    }
}

/* An empty search box means that the caller is not searching. */
static const char *next_value(const ks_request *request, const ks_input *input, guint *at)
{
    const char *value;
    do
        value = ks_argument_next(request->arguments, input->name, at);
    while (value && input->filter->contains && !value[0]);
    const char *json = value ? g_array_index(request->arguments, ks_argument, *at - 1).json : NULL;
    if (!json || input->is_list)
        return value;
    /* A filter for an array or for JSON takes all the items of a body's array as one value. */
    *at = request->arguments->len;
    return json;
}

/* A filter whose SQL does not use its own value is a switch, which applies when it is true. */
bool ks_declared_uses_filter(const ks_request *request, const ks_input *input)
{
    const char *value = next_value(request, input, &(guint){0});
    return value && (input->appears_in_sql || is_true(value));
}

/* A string is read as it would be in a URL. A number or a boolean must be of the input's type. */
static bool has_json_type(const ks_dialect *dialect, const ks_input *input,
                          const ks_argument *argument)
{
    if (!argument->is_unquoted || input->type == KS_NULL || input->type == KS_JSON)
        return true;
    if (g_ascii_isalpha(argument->value[0]))
        return input->type == KS_BOOL || input->may_be_boolean;
    return ks_is_number(input->type) ||
           (input->type == KS_BOOL && dialect->booleans_are_integers && input->appears_in_sql) ||
           (ks_is_time(input->type) && dialect->is_dynamically_typed);
}

/* Whether a text is an array in JSON or in the database's own form, and so is no single item. */
static bool is_whole_array(const char *text)
{
    json_auto_t *json = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
    return json_is_array(json) || ks_matches("^\\s*(\\[[-\\d:[\\]]+=)?\\{.*\\}\\s*$", text);
}

/* Returns the text of an array, which a URL may give as a=1&a=2. It is NULL if there is none. */
static const char *read_array(ks_query *query, const ks_input *input)
{
    const GArray *arguments = query->request->arguments;
    g_autoptr(GString) json = g_string_new("[");
    const ks_argument *last = NULL;
    size_t count = 0;
    for (guint at = 0; ks_argument_next(arguments, input->name, &at); count++) {
        const ks_argument *argument = &g_array_index(arguments, ks_argument, at - 1);
        if (argument->json && argument->json[0] == '[')
            return argument->json;
        last = argument;
        bool is_json = argument->is_unquoted || input->array.item_type == KS_JSON;
        ks_json_next(json);
        (is_json ? ks_json_raw : ks_json_string)(json, argument->value);
    }
    if (!last)
        return NULL;
    if (count == 1 && !last->is_unquoted && is_whole_array(last->value))
        return last->value;
    return ks_query_keep(query, g_strconcat(json->str, "]", NULL));
}

/* OpenAPI describes a flat array, so a body may nest one only if the list prints such arrays. */
static bool has_unwanted_nesting(const ks_query *query, const ks_plan *plan, const ks_input *input)
{
    guint at = 0;
    if (input->array.item_type == KS_JSON ||
        !ks_argument_next(query->request->arguments, input->name, &at))
        return false;
    for (guint i = 0; i < plan->members->len; i++)
        if (g_array_index(plan->members, ks_member, i).array.dimensions > 1)
            return false;
    const char *json = g_array_index(query->request->arguments, ks_argument, at - 1).json;
    return json && json[1 + strspn(json + 1, " \t\r\n")] == '[';
}

/* Adds a filter's values, and sets `text` to the last one. */
static bool add_values(ks_query *query, const ks_plan *plan, const ks_input *input,
                       const char **text, GError **error)
{
    if (input->array.dimensions && !input->is_list) {
        *text = read_array(query, input);
        return !*text ||
               (!has_unwanted_nesting(query, plan, input) &&
                add_value(query, plan, input, *text)) ||
               fail_value(input, error);
    }
    const char *value;
    for (guint at = 0, count = 1; (value = next_value(query->request, input, &at)); count++) {
        const ks_argument *argument =
            &g_array_index(query->request->arguments, ks_argument, at - 1);
        size_t most = ks_plan_max_list_length(plan);
        if (count > (argument->json ? most : KS_MAX_PARAMETER_VALUES))
            return ks_api_fail(error, KS_API_BAD_PARAMETER,
                               "%s takes at most %d values in a URL, and %zu in a body.",
                               input->name, KS_MAX_PARAMETER_VALUES, most);
        *text = value;
        query->was_refused_by_type |= !has_json_type(plan->dialect, input, argument);
        if (query->was_refused_by_type || !add_value(query, plan, input, value))
            return fail_value(input, error);
    }
    return true;
}

/* Sets `condition` if the filter applies. */
static bool read_filter(ks_query *query, const ks_plan *plan, const ks_input *input,
                        const char **condition, GError **error)
{
    const char *text = NULL;
    if (!add_values(query, plan, input, &text, error))
        return false;
    if (!text)
        return !input->filter->required ||
               ks_api_fail(error, KS_API_BAD_PARAMETER, "%s is required.", input->name);

    if (input->filter->contains)
        ks_query_search_for(query, input->name, text);
    if (ks_declared_uses_filter(query->request, input))
        *condition = input->condition;
    return true;
}

bool ks_declared_read_key(ks_query *query, const ks_plan *plan, const ks_input *input)
{
    ks_params_begin(&query->params, input->name);
    add_probes(query, plan, input->filter);
    return add_value(query, plan, input,
                     ks_argument_find(query->request->path_arguments, input->name));
}

static bool read_input(ks_query *query, const ks_plan *plan, const ks_auth_config *auth,
                       const ks_input *input, ks_active_conditions *active_set, GError **error)
{
    ks_params_begin(&query->params, input->name);
    if (input->is_unindexed)
        ks_params_mark_unindexed(&query->params);
    if (input->origin == KS_FROM_CLAIM)
        return read_claim(query, plan, auth, input, error);
    if (input->origin == KS_FROM_PATH)
        return add_value(query, plan, input,
                         ks_argument_find(query->request->path_arguments, input->name)) ||
               fail_value(input, error);

    const char *condition = NULL;
    if (!read_filter(query, plan, input, &condition, error))
        return false;
    if (!condition)
        return true;
    query->uses_text_index |= input->uses_text_index;
    ks_active_conditions_add(active_set, plan, input->filter);
    add_probes(query, plan, input->filter);
    ks_keyset *keyset = &query->keyset;
    for (size_t i = 0; i < keyset->n_sources; i++)
        keyset->sources[i].where = ks_query_and(query, keyset->sources[i].where, condition);
    return true;
}

static bool fail_unknown_parameter(const ks_plan *plan, ks_route route, const char *name,
                                   GError **error)
{
    g_autofree char *own = g_strjoinv(", ", (char **)ks_route_parameters[route]);
    g_autoptr(GString) known = g_string_new(own);
    for (size_t i = 0; i < ks_array_length(plan->config->filters); i++)
        g_string_append_printf(known, ", %s", plan->config->filters[i]->name);
    return ks_api_fail(error, KS_API_BAD_PARAMETER,
                       "There is no parameter \"%s\"; this list takes %s.", name, known->str);
}

/* `filter` is NULL for one of the route's own parameters. */
static bool check_repeats(const ks_request *request, const ks_argument *argument,
                          const ks_input *filter, GError **error)
{
    if (filter ? filter->is_list : g_str_equal(argument->name, KS_BY_PARAMETER))
        return argument->value != argument->json ||
               ks_api_fail(error, KS_API_BAD_PARAMETER,
                           "%s takes one or more texts, numbers or booleans.", argument->name);
    const ks_argument *first = (const ks_argument *)request->arguments->data;
    while (!g_str_equal(first->name, argument->name))
        first++;
    bool takes_array = filter && filter->array.dimensions;
    bool takes_json = takes_array || (filter && filter->type == KS_JSON);
    return (argument->json ? takes_json && first->json == argument->json
                           : first == argument || takes_array) ||
           ks_api_fail(error, KS_API_BAD_PARAMETER, "%s takes one value.", argument->name);
}

static bool check_names(const ks_plan *plan, const ks_request *request, GError **error)
{
    for (guint i = 0; i < request->path_arguments->len; i++)
        if (g_array_index(request->path_arguments, ks_argument, i).was_invalid)
            return ks_api_fail(error, KS_API_BAD_PARAMETER, "%s must be UTF-8 text.",
                               g_array_index(request->path_arguments, ks_argument, i).name);

    for (guint i = 0; i < request->arguments->len; i++) {
        const ks_argument *argument = &g_array_index(request->arguments, ks_argument, i);
        const ks_input *input = ks_plan_input(plan, argument->name);
        bool is_filter = input && input->filter && !input->is_key;
        if (!is_filter && !g_strv_contains(ks_route_parameters[request->route], argument->name))
            return fail_unknown_parameter(plan, request->route, argument->name, error);
        if (is_filter && argument->was_invalid)
            return ks_api_fail(error, KS_API_BAD_PARAMETER, "%s must be UTF-8 text.",
                               argument->name);
        /* The items of one array are checked once, so that the time does not grow as a square. */
        bool is_later_item = i > 0 && argument->json && argument->json == argument[-1].json;
        if (!is_later_item && !check_repeats(request, argument, is_filter ? input : NULL, error))
            return false;
    }
    return true;
}

static const ks_sort *read_sort(const ks_plan *plan, const char *name, GError **error)
{
    for (guint i = 0; i < plan->sorts->len; i++)
        if (!name || g_str_equal(name, g_array_index(plan->sorts, ks_sort, i).name))
            return &g_array_index(plan->sorts, ks_sort, i);

    g_autoptr(GString) known = g_string_new(NULL);
    for (guint i = 0; i < plan->sorts->len; i++)
        g_string_append_printf(known, "%s%s", i ? ", " : "",
                               g_array_index(plan->sorts, ks_sort, i).name);
    ks_api_fail(error, KS_API_BAD_PARAMETER, "There is no sort \"%s\"; sort is one of %s.", name,
                known->str);
    return NULL;
}

static bool read_page_size(ks_query *query, GError **error)
{
    const ks_list *list = query->list;
    const char *text = ks_argument_find(query->request->arguments, KS_PAGE_SIZE_PARAMETER);
    return ks_parse_page_size(text, ks_parse_digits, list->default_page_size, list->max_page_size,
                              &query->page_size) == KS_PAGE_SIZE_VALID ||
           ks_api_fail(error, KS_API_BAD_PARAMETER, "page_size must be an integer from 1 to %zu.",
                       list->max_page_size);
}

/*
 * Each SELECT of a statement binds a list's values anew, and a comparison may need each of them
 * several times. So a request with many gets one SELECT for each table, or else is refused.
 */
static bool make_room_for_values(ks_query *query, const ks_plan *plan, GError **error)
{
    enum { MANY_VALUES = 2 * KS_MAX_PARAMETER_VALUES };
    ks_keyset *keyset = &query->keyset;
    if (query->request->arguments->len <= KS_MAX_PARAMETER_VALUES || !keyset->sources->where)
        return true;
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, plan->dialect);
    ks_sql_expand(&sql, keyset->sources->where, &query->params);
    for (size_t i = 0; i < keyset->n_sources; i++)
        keyset->sources[i].is_read_once |= sql.values->len > MANY_VALUES;
    return sql.values->len * keyset->n_sources <= plan->dialect->max_values ||
           ks_api_fail(error, KS_API_BAD_PARAMETER,
                       "The filters have more values together than the database takes.");
}

bool ks_declared_read_request(ks_query *query, const ks_plan *plan, const ks_auth_config *auth,
                              ks_selection *selection, GError **error)
{
    const ks_request *request = query->request;
    query->session.preamble = ks_plan_preamble(plan);
    if (!check_names(plan, request, error) || !read_page_size(query, error))
        return false;
    const ks_sort *sort =
        read_sort(plan, ks_argument_find(request->arguments, KS_SORT_PARAMETER), error);
    if (!sort)
        return false;

    ks_plan_keyset(plan, sort, &query->keyset);
    query->sort = sort->name;
    query->facets = (const ks_facet *)plan->facets->data;
    query->n_facets = plan->facets->len;
    ks_query_bind(query, "order", sort->definition);
    ks_query_bind(query, "caller",
                  ks_declared_claim_text(query, ks_declared_claim(request, auth, "sub")));

    ks_active_conditions active_set = {0};
    ks_active_conditions_add(&active_set, plan, NULL);
    add_probes(query, plan, NULL);
    for (guint i = 0; i < plan->inputs->len; i++) {
        const ks_input *input = &g_array_index(plan->inputs, ks_input, i);
        guint n_values = query->params.values->len;
        if (!input->is_key && !read_input(query, plan, auth, input, &active_set, error))
            return false;
        if (query->params.values->len > n_values + 1)
            ks_active_conditions_mark_multi_valued(&active_set, plan, input);
    }
    if (!make_room_for_values(query, plan, error))
        return false;
    query->keyset.plan_may_vary = query->params.values->len > 0 || plan->preamble.role;
    *selection = (ks_selection){plan, sort, active_set};
    if (ks_search_apply(query, plan, sort))
        return true;
    ks_index_paths_apply(plan, sort, &active_set, &query->keyset);
    query->narrow_is_in_index =
        plan->candidate_columns->len && ks_index_paths_hold_candidates(plan, sort, &active_set);
    ks_merge_one_of_filters(query, selection);
    return true;
}
