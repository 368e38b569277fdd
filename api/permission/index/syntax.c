#include "api/permission/index/syntax.h"

#include <string.h>

#include "util/error.h"

/* These are OpenFGA's limits, which count characters and not bytes. */
enum { MAX_NAME = 254, MAX_OBJECT = 256 };

KS_DEFINE_QUARK(ks_permission_error)

bool ks_permission_fail(GError **error, ks_permission_error code, const char *format, ...)
{
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        g_propagate_error(error, g_error_new_valist(KS_PERMISSION_ERROR, code, format, arguments));
        va_end(arguments);
    }
    return false;
}

ks_slice ks_slice_of(const char *text)
{
    return (ks_slice){text, strlen(text)};
}

bool ks_is_wildcard(ks_slice id)
{
    return id.length == 1 && id.start[0] == '*';
}

/* A word has 1 to `limit` characters, and no separator, space or control character. */
static bool is_word(ks_slice text, long limit)
{
    long characters = 0;
    for (const char *at = text.start, *end = at + text.length; at < end; characters++) {
        gunichar c = (unsigned char)*at;
        if (c >= 0x80)
            c = g_utf8_get_char_validated(at, end - at);
        if (c <= ' ' || (c >= 0x7f && c <= 0x9f) || c > 0x10ffff || c == ':' || c == '#')
            return false;
        at = g_utf8_next_char(at);
    }
    return characters > 0 && characters <= limit;
}

bool ks_is_name(ks_slice text)
{
    return is_word(text, MAX_NAME);
}

bool ks_is_object_id(ks_slice type, ks_slice id)
{
    return is_word(id, MAX_OBJECT - 1 - g_utf8_strlen(type.start, type.length)) &&
           !ks_is_wildcard(id);
}

static bool split_reference(const char *text, ks_reference *reference)
{
    const char *colon = strchr(text, ':');
    if (!colon)
        return false;
    const char *hash_sign = strchrnul(colon, '#');
    *reference = (ks_reference){
        .type = {text, colon - text},
        .id = {colon + 1, hash_sign - colon - 1},
        .relation = ks_slice_of(*hash_sign ? hash_sign + 1 : hash_sign),
    };
    return ks_is_name(reference->type) &&
           (!*hash_sign || (ks_is_name(reference->relation) && !ks_is_wildcard(reference->id)));
}

static bool report_bad_syntax(const char *text, const char *expected, GError **error)
{
    g_autofree char *shown = g_utf8_make_valid(text, strnlen(text, MAX_OBJECT));
    return ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID, "\"%s\" is not %s", shown,
                              expected);
}

bool ks_parse_user(const char *text, ks_reference *user, GError **error)
{
    if (split_reference(text, user) && is_word(user->id, KS_MAX_USER) &&
        g_utf8_strlen(text, -1) <= KS_MAX_USER)
        return true;
    report_bad_syntax(text, "a user: write type:id, type:id#relation or type:*, with no spaces",
                      error);
    return false;
}

bool ks_parse_relation(const char *text, GError **error)
{
    return ks_is_name(ks_slice_of(text)) ||
           report_bad_syntax(text, "the name of a relation", error);
}

bool ks_parse_object(const char *text, ks_reference *object, GError **error)
{
    if (split_reference(text, object) && !object->relation.length &&
        ks_is_object_id(object->type, object->id))
        return true;
    report_bad_syntax(text, "an object: write type:id, with no spaces, in 256 characters", error);
    return false;
}

/* A string that holds a NUL gives NULL, because it would be cut short. */
static const char *string_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    const char *text = json_string_value(value);
    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

bool ks_tuple_from_json(const json_t *json, ks_tuple_text *tuple, GError **error)
{
    json_t *condition = json_object_get(json, "condition");
    *tuple = (ks_tuple_text){
        .user = string_at(json, "user"),
        .relation = string_at(json, "relation"),
        .object = string_at(json, "object"),
        .condition = json_string_length(json_object_get(condition, "name")) ? condition : NULL,
    };
    if (tuple->user && tuple->relation && tuple->object)
        return true;
    return ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID, "a tuple needs the string \"%s\"",
                              !tuple->user       ? "user"
                              : !tuple->relation ? "relation"
                                                 : "object");
}

const char *ks_tuple_text_condition(const ks_tuple_text *tuple)
{
    return json_string_value(json_object_get(tuple->condition, "name"));
}

json_t *ks_tuple_text_context(const ks_tuple_text *tuple)
{
    return json_object_get(tuple->condition, "context");
}

ks_tuple_text *ks_tuple_text_copy(const ks_tuple_text *tuple)
{
    size_t size = strlen(tuple->user) + strlen(tuple->relation) + strlen(tuple->object) + 3;
    ks_tuple_text *copy = g_malloc(sizeof *copy + size);
    char *user = (char *)(copy + 1);
    char *relation = g_stpcpy(user, tuple->user) + 1;
    char *object = g_stpcpy(relation, tuple->relation) + 1;
    g_stpcpy(object, tuple->object);
    *copy = (ks_tuple_text){user, relation, object, NULL};
    return copy;
}

guint ks_tuple_text_hash(gconstpointer tuple)
{
    const ks_tuple_text *text = tuple;
    return (g_str_hash(text->user) * 8191 + g_str_hash(text->relation)) * 8191 +
           g_str_hash(text->object);
}

gboolean ks_tuple_text_equal(gconstpointer a, gconstpointer b)
{
    const ks_tuple_text *x = a, *y = b;
    return g_str_equal(x->object, y->object) && g_str_equal(x->user, y->user) &&
           g_str_equal(x->relation, y->relation);
}
