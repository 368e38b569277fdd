#include "api/permission/sources/datastore/protobuf.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { MAX_DEPTH = 100 };

/* A tag is a field's number, followed by three bits that say how the field is written. */
enum { VARINT, FIXED_64, DELIMITED };
#define TAG(number, form) ((number) << 3 | (form))

enum {
    ITEM = TAG(1, DELIMITED), /* This is an entry of a Struct, or a value of a ListValue. */
    ENTRY_KEY = TAG(1, DELIMITED),
    ENTRY_VALUE = TAG(2, DELIMITED),
    NULL_VALUE = TAG(1, VARINT),
    NUMBER_VALUE = TAG(2, FIXED_64),
    STRING_VALUE = TAG(3, DELIMITED),
    BOOL_VALUE = TAG(4, VARINT),
    STRUCT_VALUE = TAG(5, DELIMITED),
    LIST_VALUE = TAG(6, DELIMITED),
};

typedef struct {
    const char *at;
    size_t size;
} span;

typedef struct {
    uint64_t tag, varint;
    span bytes;
} field;

static bool read_varint(span *in, uint64_t *number)
{
    *number = 0;
    for (int shift = 0; in->size && shift < 64; shift += 7) {
        uint8_t byte = *in->at++;
        in->size--;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool read_field(span *in, field *next)
{
    *next = (field){0};
    if (!read_varint(in, &next->tag))
        return false;
    uint64_t form = next->tag & 7, size = sizeof(double);
    if (form == VARINT)
        return read_varint(in, &next->varint);
    if (form > DELIMITED || (form == DELIMITED && !read_varint(in, &size)) || size > in->size)
        return false;
    next->bytes = (span){in->at, size};
    *in = (span){in->at + size, in->size - size};
    return true;
}

static json_t *read_number(span in)
{
    union {
        uint64_t bits;
        double real;
    } number;
    memcpy(&number.bits, in.at, sizeof number.bits);
    number.bits = GUINT64_FROM_LE(number.bits);
    return json_real(number.real);
}

static json_t *read_items(span in, json_t *container, int depth);

static json_t *read_value(span in, int depth)
{
    field value;
    if (depth > MAX_DEPTH || !read_field(&in, &value) || in.size)
        return NULL;
    switch (value.tag) {
    case NULL_VALUE:
        return json_null();
    case NUMBER_VALUE:
        return read_number(value.bytes);
    case STRING_VALUE:
        return json_stringn(value.bytes.at, value.bytes.size);
    case BOOL_VALUE:
        return json_boolean(value.varint);
    case STRUCT_VALUE:
        return read_items(value.bytes, json_object(), depth + 1);
    case LIST_VALUE:
        return read_items(value.bytes, json_array(), depth + 1);
    default:
        return NULL;
    }
}

static bool add_entry(span in, json_t *object, int depth)
{
    span key = {"", 0}, value = {"", 0};
    for (field part; in.size;) {
        if (!read_field(&in, &part) || (part.tag != ENTRY_KEY && part.tag != ENTRY_VALUE))
            return false;
        *(part.tag == ENTRY_KEY ? &key : &value) = part.bytes;
    }
    return json_object_setn_new(object, key.at, key.size, read_value(value, depth)) == 0;
}

/* Takes `container`, which is an object or an array. */
static json_t *read_items(span in, json_t *container, int depth)
{
    json_auto_t *owned = container;
    for (field item; in.size;) {
        if (!read_field(&in, &item) || item.tag != ITEM)
            return NULL;
        if (json_is_object(owned) ? !add_entry(item.bytes, owned, depth)
                                  : json_array_append_new(owned, read_value(item.bytes, depth)))
            return NULL;
    }
    return json_incref(owned);
}

json_t *ks_protobuf_struct_to_json(const void *bytes, size_t size)
{
    return read_items((span){bytes, size}, json_object(), 0);
}
