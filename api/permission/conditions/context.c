#include "api/permission/conditions/context.h"

#include <string.h>

/* The values follow the context, and the strings follow the values. */
typedef struct {
    size_t value_count, text_size;
} layout;

typedef struct {
    ks_cel_context *context;
    ks_cel_value *next_value;
    char *next_text;
} writer;

static void measure(const json_t *json, layout *total)
{
    total->value_count += json_array_size(json) + 2 * json_object_size(json);
    if (json_is_string(json))
        total->text_size += json_string_length(json) + 1;
    for (size_t i = 0; i < json_array_size(json); i++)
        measure(json_array_get(json, i), total);
    const char *key;
    size_t key_length;
    json_t *value;
    json_object_keylen_foreach((json_t *)json, key, key_length, value) {
        total->text_size += key_length + 1;
        measure(value, total);
    }
}

static layout layout_of(const json_t *json)
{
    layout total = {0};
    if (json_is_object(json))
        measure(json, &total);
    return total;
}

static ks_cel_value write_string(writer *w, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        /* U+0080 to U+009F are control characters too. */
        bool is_high = (uint8_t)text[i] == 0xc2 && (uint8_t)text[i + 1] < 0xa0;
        w->context->has_bad_text |= g_ascii_iscntrl(text[i]) || is_high;
    }
    w->context->has_bad_text |= !g_utf8_validate_len(text, length, NULL);
    const char *copy = memcpy(w->next_text, text, length + 1);
    w->next_text += length + 1;
    return (ks_cel_value){KS_CEL_STRING, .length = length, .text = copy};
}

static ks_cel_value write_value(writer *w, const json_t *json);

static ks_cel_value write_list(writer *w, const json_t *json)
{
    size_t count = json_array_size(json);
    ks_cel_value *items = w->next_value;
    w->next_value += count;
    for (size_t i = 0; i < count; i++)
        items[i] = write_value(w, json_array_get(json, i));
    return (ks_cel_value){KS_CEL_LIST, .length = count, .items = items};
}

static ks_cel_value write_map(writer *w, const json_t *json)
{
    size_t count = json_object_size(json), key_length;
    ks_cel_value *items = w->next_value, *next = items;
    w->next_value += 2 * count;
    const char *key;
    json_t *value;
    json_object_keylen_foreach((json_t *)json, key, key_length, value) {
        *next++ = write_string(w, key, key_length);
        *next++ = write_value(w, value);
    }
    ks_cel_sort_entries(items, count);
    return (ks_cel_value){KS_CEL_MAP, .length = count, .items = items};
}

static ks_cel_value write_value(writer *w, const json_t *json)
{
    if (json_is_object(json))
        return write_map(w, json);
    if (json_is_array(json))
        return write_list(w, json);
    if (json_is_string(json))
        return write_string(w, json_string_value(json), json_string_length(json));
    if (json_is_number(json))
        return ks_cel_double(json_number_value(json));
    return json_is_boolean(json) ? ks_cel_bool(json_is_true(json))
                                 : (ks_cel_value){.kind = KS_CEL_NULL};
}

size_t ks_cel_context_size(const json_t *json)
{
    layout total = layout_of(json);
    return sizeof(ks_cel_context) + total.value_count * sizeof(ks_cel_value) + total.text_size;
}

void ks_cel_context_init(ks_cel_context *context, const json_t *json)
{
    ks_cel_value *values = (ks_cel_value *)(context + 1);
    writer w = {context, values, (char *)(values + layout_of(json).value_count)};
    context->has_bad_text = false;
    context->map = write_map(&w, json);
}

ks_cel_context *ks_cel_context_new(const json_t *json)
{
    ks_cel_context *context = g_malloc(ks_cel_context_size(json));
    ks_cel_context_init(context, json);
    return context;
}

bool ks_cel_context_equal(const ks_cel_context *a, const ks_cel_context *b)
{
    int64_t budget = INT64_MAX;
    ks_cel_value equal = ks_cel_equal(a->map, b->map, &budget);
    g_assert(equal.kind == KS_CEL_BOOL);
    return equal.boolean && a->has_bad_text == b->has_bad_text;
}

static json_t *to_json(ks_cel_value value)
{
    json_t *json;
    switch (value.kind) {
    case KS_CEL_MAP:
        json = json_object();
        for (const ks_cel_value *key = value.items; key < value.items + 2 * value.length; key += 2)
            json_object_setn_new_nocheck(json, key->text, key->length, to_json(key[1]));
        return json;
    case KS_CEL_LIST:
        json = json_array();
        for (size_t i = 0; i < value.length; i++)
            json_array_append_new(json, to_json(value.items[i]));
        return json;
    case KS_CEL_STRING:
        return json_stringn_nocheck(value.text, value.length);
    case KS_CEL_DOUBLE:
        return json_real(value.real);
    case KS_CEL_BOOL:
        return json_boolean(value.boolean);
    default:
        return json_null();
    }
}

json_t *ks_cel_context_to_json(const ks_cel_context *context)
{
    return to_json(context->map);
}
