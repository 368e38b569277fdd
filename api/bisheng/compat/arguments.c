#include "api/bisheng/compat/arguments.h"

#include <stdlib.h>
#include <string.h>

#include "api/bisheng/call.h"
#include "config/reserved.h"

/* Records an error in Pydantic's form. It takes `location` and `context`, which may be NULL. */
static void add_error(ks_query *query, json_t *location, const char *input, const char *type,
                      const char *message, json_t *context)
{
    ks_bisheng_call *call = ks_bisheng_call_of(query);
    if (!call->validation_errors)
        call->validation_errors = json_array();
    json_array_append_new(call->validation_errors,
                          json_pack("{ss so ss ss so*}", "type", type, "loc", location, "msg",
                                    message, "input", input, "ctx", context));
}

static json_t *in_query(const char *name)
{
    return json_pack("[ss]", "query", name);
}

static void add_int_error(ks_query *query, json_t *location, const char *input)
{
    add_error(query, location, input, "int_parsing",
              "Input should be a valid integer, unable to parse string as an integer", NULL);
}

static const char *find(const ks_query *query, const char *name)
{
    return ks_argument_find(query->request->arguments, name);
}

/*
 * Accepts what Pydantic does, so " +1_000.0 " is 1000. A number that does not fit in 64 bits is
 * clamped, and then matches no row.
 */
static bool parse_int(const char *text, int64_t *value)
{
    if (g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, value, NULL))
        return true;
    if (!g_regex_match_simple("^\\s*[-+]?[0-9]++(_[0-9]++)*+(\\.0+)?\\s*$", text, 0, 0))
        return false;
    g_autoptr(GString) digits = g_string_new(text);
    g_string_replace(digits, "_", "", 0);
    *value = g_ascii_strtoll(digits->str, NULL, 10);
    return true;
}

static void bind_int(ks_query *query, const char *name, int64_t value)
{
    ks_params_set_int(&query->params, name, value);
    ks_query_bind_int(query, name, value);
}

void ks_read_page_size(ks_query *query)
{
    const char *name = KS_PAGE_SIZE_PARAMETER, *text = find(query, name);
    ks_page_size_status status = ks_parse_page_size(text, parse_int, query->list->default_page_size,
                                                    query->list->max_page_size, &query->page_size);
    if (status == KS_PAGE_SIZE_NOT_AN_INTEGER)
        add_int_error(query, in_query(name), text);
    else if (status == KS_PAGE_SIZE_TOO_SMALL)
        add_error(query, in_query(name), text, "greater_than_equal",
                  "Input should be greater than or equal to 1", json_pack("{si}", "ge", 1));
}

const char *ks_read_string(ks_query *query, const char *name)
{
    const char *text = find(query, name);
    text = text && text[0] ? text : NULL;
    ks_query_bind(query, name, text);
    return text;
}

bool ks_read_int(ks_query *query, const char *name, int64_t *value)
{
    const char *text = find(query, name);
    int64_t number;
    if (!text)
        return false;
    if (!parse_int(text, &number)) {
        add_int_error(query, in_query(name), text);
        return false;
    }
    bind_int(query, name, number);
    if (value)
        *value = number;
    return true;
}

size_t ks_read_int_choice(ks_query *query, const char *name, size_t last)
{
    const char *text = find(query, name);
    int64_t number = 0;
    if (text && !parse_int(text, &number)) {
        add_int_error(query, in_query(name), text);
    } else if (number < 0 || number > (int64_t)last) {
        g_autofree char *message = g_strdup_printf("Input should be from 0 to %zu", last);
        add_error(query, in_query(name), text, "enum", message, NULL);
    }
    bind_int(query, name, number);
    return (size_t)number;
}

int64_t ks_read_path_int(ks_query *query, const char *name)
{
    const char *text = ks_argument_find(query->request->path_arguments, name);
    int64_t number = 0;
    if (!parse_int(text, &number))
        add_int_error(query, json_pack("[ss]", "path", name), text);
    bind_int(query, name, number);
    return number;
}

bool ks_read_bool(ks_query *query, const char *name)
{
    const char *text = find(query, name);
    if (!text)
        return false;
    bool value;
    if (!ks_parse_boolean(text, &value))
        add_error(query, in_query(name), text, "bool_parsing",
                  "Input should be a valid boolean, unable to interpret input", NULL);
    ks_query_bind(query, name, value ? "true" : NULL);
    return value;
}

size_t ks_read_choice(ks_query *query, const char *name, const char *const *choices,
                      size_t fallback, bool any_case)
{
    const char *text = find(query, name);
    int choice = text ? ks_find_choice(text, choices, any_case) : (int)fallback;
    if (choice >= 0) {
        ks_query_bind(query, name, choices[choice]);
        return (size_t)choice;
    }
    g_autoptr(GString) expected = g_string_new(NULL);
    for (size_t i = 0; choices[i]; i++)
        g_string_append_printf(expected, "%s'%s'",
                               i == 0           ? ""
                               : choices[i + 1] ? ", "
                                                : " or ",
                               choices[i]);
    g_autofree char *message = g_strconcat("Input should be ", expected->str, NULL);
    add_error(query, in_query(name), text, "literal_error", message,
              json_pack("{ss}", "expected", expected->str));
    return fallback;
}

static int compare_ints(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

bool ks_ints_contain(ks_ints ints, int64_t number)
{
    return ints.count && bsearch(&number, ints.values, ints.count, sizeof number, compare_ints);
}

/* The numbers are sorted, so that a cursor stays valid if they are given in another order. */
static ks_ints bind_ints(ks_query *query, const char *name, GArray *numbers)
{
    if (numbers->len > KS_MAX_PARAMETER_VALUES) {
        g_autofree char *message =
            g_strdup_printf("List should have at most %d items", KS_MAX_PARAMETER_VALUES);
        add_error(query, in_query(name), "", "too_long", message, NULL);
    }
    g_array_sort(numbers, compare_ints);
    ks_ints ints = {.count = numbers->len};
    ints.values = ks_query_keep(query, g_array_steal(numbers, NULL));
    ks_params_begin(&query->params, name);
    for (size_t i = 0; i < ints.count; i++) {
        ks_params_add_int(&query->params, ints.values[i]);
        ks_query_bind_int(query, name, ints.values[i]);
    }
    return ints;
}

ks_ints ks_read_repeated_ints(ks_query *query, const char *name)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int64_t));
    const char *text;
    for (guint at = 0; (text = ks_argument_next(query->request->arguments, name, &at));) {
        int64_t number = 0;
        if (!parse_int(text, &number))
            add_int_error(query, json_pack("[ssi]", "query", name, numbers->len), text);
        g_array_append_val(numbers, number);
    }
    return bind_ints(query, name, numbers);
}

ks_ints ks_read_joined_ints(ks_query *query, const char *name)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int64_t));
    const char *text = find(query, name);
    g_auto(GStrv) pieces = g_strsplit(text ? text : "", ",", -1);
    for (size_t i = 0; pieces[i]; i++) {
        int64_t number;
        if (!strchr(pieces[i], '.') && parse_int(pieces[i], &number))
            g_array_append_val(numbers, number);
    }
    return bind_ints(query, name, numbers);
}
