#include "api/permission/sources/files/tuples.h"

#include <string.h>

#include "config/openfga.h"

#define INVALID(error, ...) ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID, __VA_ARGS__)

static bool check_keys(const json_t *object, const char *const *known, GError **error)
{
    static const char *const notes[] = {"timestamp", "description", "_description", NULL};
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value) {
        if (g_strv_contains(known, key) || g_strv_contains(notes, key))
            continue;
        g_autofree char *expected = g_strjoinv(", ", (char **)known);
        return INVALID(error, "\"%s\" is not one of the keys %s", key, expected);
    }
    return true;
}

static bool check_condition(const json_t *condition, GError **error)
{
    if (!condition || json_is_null(condition))
        return true;
    const char *name = json_string_value(json_object_get(condition, "name"));
    if (!name || !ks_is_name(ks_slice_of(name)))
        return INVALID(error, "a tuple's condition needs a \"name\", with no spaces");
    const json_t *context = json_object_get(condition, "context");
    if (context && !json_is_null(context) && !json_is_object(context))
        return INVALID(error, "a condition's context must map names to values");
    /* A value that has slipped out of the context would be left for the request to supply. */
    return check_keys(condition, (const char *const[]){"name", "context", NULL}, error);
}

static const json_t *unwrap(const json_t *json)
{
    const json_t *key = json_object_get(json, "key");
    return json_is_object(key) && !json_object_get(json, "user") ? key : json;
}

static bool check_tuple(ks_checked_tuple *tuple, GError **error)
{
    const ks_tuple_text *text = &tuple->text;
    return check_condition(json_object_get(tuple->json, "condition"), error) &&
           ks_tuple_from_json(tuple->json, &tuple->text, error) &&
           ks_parse_user(text->user, &tuple->user, error) &&
           ks_parse_relation(text->relation, error) &&
           ks_parse_object(text->object, &tuple->object, error);
}

bool ks_tuples_emit(const json_t *json, ks_position position, const ks_input *input,
                    const ks_tuple_sink *sink, GError **error)
{
    ks_checked_tuple tuple = {.json = unwrap(json)};
    return ((tuple.json == json || check_keys(json, (const char *const[]){"key", NULL}, error)) &&
            check_tuple(&tuple, error) && sink->visit(&tuple, input, sink->data, error)) ||
           ks_position_prefix(position, error);
}

bool ks_tuples_emit_strictly(const json_t *json, ks_position position, const ks_input *input,
                             const ks_tuple_sink *sink, GError **error)
{
    static const char *const keys[] = {"user", "relation", "object", "condition", NULL};
    return check_keys(unwrap(json), keys, error)
               ? ks_tuples_emit(json, position, input, sink, error)
               : ks_position_prefix(position, error);
}

bool ks_tuples_check_token(const json_t *token, ks_position position, GError **error)
{
    return json_string_length(token) == 0 ||
           ks_fail_at(position, error,
                      "this continuation token shows that more tuples follow; export them all with "
                      "`fga tuple read --max-pages 0`");
}

typedef bool (*reader)(ks_input *input, const ks_tuple_sink *sink, GError **error);

static reader choose_reader(ks_input *input)
{
    const char *text = ks_input_first_text(input);
    /* JSON Lines may have any name. */
    if (*text == '{' && text[1 + strspn(text + 1, " \t")] == '"')
        return ks_tuples_read_json;
    if (ks_input_has_suffix(input, ".csv") || ks_input_has_suffix(input, ".tsv"))
        return ks_tuples_read_csv;
    if (ks_is_yaml_name(input->position.file))
        return ks_tuples_read_yaml;
    if (ks_input_has_suffix(input, ".json") || ks_input_has_suffix(input, ".jsonl") ||
        strchr("[{\xef", *text))
        return ks_tuples_read_json;
    bool has_header = g_regex_match_simple("^[\\w\" ]+[,;\t]", text, G_REGEX_RAW, 0);
    return has_header ? ks_tuples_read_csv : ks_tuples_read_yaml;
}

bool ks_tuples_read(ks_input *input, const ks_tuple_sink *sink, GError **error)
{
    return choose_reader(input)(input, sink, error) && ks_input_check(input, error);
}
