#include "api/permission/conditions/cel/parameter.h"

#include <math.h>
#include <string.h>

#include "api/permission/conditions/cel/formats.h"

static ks_cel_kind kind_named(const char *name)
{
    static const char prefix[] = "TYPE_NAME_";
    if (!name || !g_str_has_prefix(name, prefix))
        return KS_CEL_NONE;
    for (ks_cel_kind kind = KS_CEL_ANY; kind <= KS_CEL_MAP; kind++)
        if (kind != KS_CEL_NULL &&
            !g_ascii_strcasecmp(name + strlen(prefix), ks_cel_kind_name(kind)))
            return kind;
    return KS_CEL_NONE;
}

/* Protocol Buffers' JSON allows both spellings of a field. */
static const json_t *field_of(const json_t *object, const char *key, const char *other_key)
{
    const json_t *value = json_object_get(object, key);
    return value ? value : json_object_get(object, other_key);
}

bool ks_cel_parameter_read_type(ks_cel_parameter *parameter, const json_t *type)
{
    for (size_t depth = 0; depth < KS_CEL_MAX_TYPE_DEPTH; depth++) {
        ks_cel_kind kind = kind_named(json_string_value(field_of(type, "type_name", "typeName")));
        parameter->kinds[depth] = kind;
        if (kind != KS_CEL_LIST && kind != KS_CEL_MAP)
            return kind != KS_CEL_NONE;
        type = json_array_get(field_of(type, "generic_types", "genericTypes"), 0);
    }
    return false;
}

static ks_cel_value to_int(ks_cel_value value)
{
    if (value.kind == KS_CEL_STRING)
        return ks_cel_parse_number(value.text, KS_CEL_INT);
    if (value.kind != KS_CEL_DOUBLE || value.real != trunc(value.real))
        return ks_cel_error("expected a whole number");
    if (fabs(value.real) >= 0x1p63)
        return ks_cel_int(value.real < 0 ? INT64_MIN : INT64_MAX);
    return ks_cel_int((int64_t)value.real);
}

/* OpenFGA reads a uint as an int first, so it is never above the largest int. */
static ks_cel_value to_uint(ks_cel_value value)
{
    value = to_int(value);
    if (ks_cel_failed(value))
        return value;
    return value.integer < 0 ? ks_cel_error("expected a number that is not negative")
                             : ks_cel_uint(value.integer);
}

static ks_cel_value convert(const ks_cel_kind *kinds, ks_cel_value value, ks_cel_arena *arena);

static ks_cel_value convert_items(const ks_cel_kind *kinds, ks_cel_value value, ks_cel_arena *arena)
{
    size_t step = value.kind == KS_CEL_MAP ? 2 : 1, count = step * value.length;
    ks_cel_value *items = ks_cel_arena_keep(arena, g_memdup2(value.items, count * sizeof *items));
    for (size_t i = step - 1; i < count; i += step) {
        items[i] = convert(kinds, items[i], arena);
        if (ks_cel_failed(items[i]))
            return items[i];
    }
    value.items = items;
    return value;
}

static ks_cel_value convert(const ks_cel_kind *kinds, ks_cel_value value, ks_cel_arena *arena)
{
    if (value.kind == *kinds && (value.kind == KS_CEL_LIST || value.kind == KS_CEL_MAP))
        return convert_items(kinds + 1, value, arena);
    if (value.kind == *kinds || *kinds == KS_CEL_ANY)
        return value;

    const char *text = value.kind == KS_CEL_STRING ? value.text : "";
    switch (*kinds) {
    case KS_CEL_INT:
        return to_int(value);
    case KS_CEL_UINT:
        return to_uint(value);
    case KS_CEL_DOUBLE:
        return ks_cel_parse_number(text, KS_CEL_DOUBLE);
    case KS_CEL_TIMESTAMP:
        return ks_cel_parse_timestamp(text);
    case KS_CEL_DURATION:
        return ks_cel_parse_duration(text);
    case KS_CEL_IPADDRESS:
        return ks_cel_parse_address(text, arena);
    case KS_CEL_BOOL:
        return ks_cel_error("expected true or false");
    case KS_CEL_STRING:
        return ks_cel_error("expected a string");
    default:
        return ks_cel_error(*kinds == KS_CEL_LIST ? "expected an array" : "expected an object");
    }
}

ks_cel_value ks_cel_parameter_convert(const ks_cel_parameter *parameter, ks_cel_value value,
                                      ks_cel_arena *arena)
{
    return convert(parameter->kinds, value, arena);
}
