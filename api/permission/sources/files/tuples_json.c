/*
 * Reads tuples from JSON: one object after another, a list of them, or {"tuples": [...]}. This file
 * walks through the outer brackets, and jansson parses each tuple.
 */
#include <string.h>

#include "api/permission/sources/files/tuples.h"

typedef struct {
    ks_input *input;
    const ks_tuple_sink *sink;
    GError **error;
    json_t *token; /* This is the continuation token of the last page. */
    ks_position token_position;
} json_reader;

static bool take(json_reader *r, char symbol)
{
    if (ks_input_skip_space(r->input) != symbol)
        return false;
    ks_input_skip(r->input, 1);
    return true;
}

static bool fail_expected(json_reader *r, const char *expected)
{
    return ks_fail_at(r->input->position, r->error, "expected %s%s", expected,
                      ks_input_window(r->input).length ? "" : " before the end of the file");
}

/* Sets `start`, if it is given, to where the value begins. */
static json_t *read_value(json_reader *r, ks_position *start)
{
    ks_input_skip_space(r->input);
    if (start)
        *start = r->input->position;
    ks_slice text = ks_input_window(r->input);
    json_error_t problem;
    json_t *value =
        json_loadb(text.start, MIN(text.length, KS_INPUT_WINDOW),
                   KS_TUPLE_JSON_FLAGS | JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &problem);
    if (value) {
        ks_input_skip(r->input, problem.position);
    } else if (problem.position == KS_INPUT_WINDOW) {
        ks_fail_at(r->input->position, r->error, "this is over %d KB", KS_INPUT_WINDOW >> 10);
    } else {
        ks_input_skip(r->input, MAX(problem.position - 1, 0));
        ks_fail_at(r->input->position, r->error, "%s%s", problem.text,
                   json_error_code(&problem) == json_error_invalid_utf8 ? "; save the file as UTF-8"
                                                                        : "");
    }
    return value;
}

static bool read_list(json_reader *r)
{
    if (take(r, ']'))
        return true;
    do {
        ks_position position;
        json_auto_t *tuple = read_value(r, &position);
        if (!tuple || !ks_tuples_emit_strictly(tuple, position, r->input, r->sink, r->error))
            return false;
    } while (take(r, ','));
    return take(r, ']') || fail_expected(r, "\",\" or \"]\"");
}

static bool read_page_member(json_reader *r)
{
    ks_position position;
    json_auto_t *key = read_value(r, &position);
    if (!key || !(take(r, ':') || fail_expected(r, "\":\"")))
        return false;
    bool is_list = g_strcmp0(json_string_value(key), "tuples") == 0;
    if (!is_list && g_strcmp0(json_string_value(key), "continuation_token") != 0)
        return ks_fail_at(position, r->error, "expected \"tuples\" or \"continuation_token\"");
    if (is_list && take(r, '['))
        return read_list(r);
    json_auto_t *value = read_value(r, &position);
    if (value && is_list)
        return json_is_null(value) || ks_fail_at(position, r->error, "expected a list of tuples");
    json_decref(r->token);
    r->token = json_incref(value);
    r->token_position = position;
    return value != NULL;
}

static bool read_page(json_reader *r)
{
    do {
        if (!read_page_member(r))
            return false;
    } while (take(r, ','));
    return take(r, '}') || fail_expected(r, "\",\" or \"}\"");
}

/* `text` follows a brace. Only the first key can tell, because a page may be of any size. */
static bool is_page(const char *text)
{
    text += strspn(text, " \t\r\n");
    return strncmp(text, "\"tuples\"", strlen("\"tuples\"")) == 0 ||
           strncmp(text, "\"continuation_token\"", strlen("\"continuation_token\"")) == 0;
}

static bool read_top_level(json_reader *r)
{
    if (take(r, '['))
        return read_list(r);
    const char *text = ks_input_window(r->input).start;
    if (*text != '{')
        return fail_expected(r, "one JSON object for each tuple, or a list of them");
    if (is_page(text + 1))
        return take(r, '{') && read_page(r);
    /* Released configurations may have other keys on a line of JSON Lines. */
    ks_position position;
    json_auto_t *tuple = read_value(r, &position);
    return tuple && ks_tuples_emit(tuple, position, r->input, r->sink, r->error);
}

bool ks_tuples_read_json(ks_input *input, const ks_tuple_sink *sink, GError **error)
{
    json_reader r = {.input = input, .sink = sink, .error = error};
    bool is_valid = true;
    while (is_valid && ks_input_skip_space(input) != EOF)
        is_valid = read_top_level(&r);
    json_auto_t *token = r.token;
    return is_valid && ks_tuples_check_token(token, r.token_position, error);
}
