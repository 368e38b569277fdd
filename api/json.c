#include "api/json.h"

#include <jansson.h>
#include <math.h>

static void add_escape(GString *out, char c)
{
    static const char plain[] = "\"\\\n\r\t\b\f", escaped[] = "\"\\nrtbf";
    const char *known = c ? strchr(plain, c) : NULL;
    if (known)
        ks_json_raw_len(out, (char[]){'\\', escaped[known - plain]}, 2);
    else
        g_string_append_printf(out, "\\u%04x", c);
}

enum { NEEDS_ESCAPE = 1, NOT_ASCII = 2 };

static const guchar byte_classes[256] = {
    [0x00 ... 0x1f] = NEEDS_ESCAPE,
    ['"'] = NEEDS_ESCAPE,
    ['\\'] = NEEDS_ESCAPE,
    [0x80 ... 0xff] = NOT_ASCII,
};

static void add_valid(GString *out, const char *text, size_t length)
{
    g_autofree char *valid =
        g_utf8_validate_len(text, length, NULL) ? NULL : g_utf8_make_valid(text, (gssize)length);
    ks_json_raw_len(out, valid ? valid : text, valid ? strlen(valid) : length);
}

__attribute__((cold)) static void add_escaped(GString *out, const char *text, size_t length)
{
    size_t start = 0;
    for (size_t i = 0; i < length; i++) {
        if (byte_classes[(guchar)text[i]] == NEEDS_ESCAPE) {
            add_valid(out, text + start, i - start);
            add_escape(out, text[i]);
            start = i + 1;
        }
    }
    add_valid(out, text + start, length - start);
}

void ks_json_string_len(GString *out, const char *text, size_t length)
{
    size_t start = out->len;
    if (G_UNLIKELY(start + length + 2 >= out->allocated_len))
        g_string_set_size(out, start + length + 2);

    /* Nearly all text can stand as it is, so it is copied while it is looked at. */
    char *copy = out->str + start + 1;
    unsigned classes = 0;
    for (size_t i = 0; i < length; i++) {
        guchar c = text[i];
        classes |= byte_classes[c];
        copy[i] = (char)c;
    }
    copy[-1] = '"';
    out->len = start + 1;
    if (classes == 0 || (classes == NOT_ASCII && g_utf8_validate_len(text, length, NULL)))
        out->len += length;
    else
        add_escaped(out, text, length);
    ks_json_raw(out, "\"");
}

void ks_json_string(GString *out, const char *text)
{
    if (text)
        ks_json_string_len(out, text, strlen(text));
    else
        ks_json_raw(out, "null");
}

void ks_json_int(GString *out, int64_t number)
{
    char text[KS_SCALAR_SIZE];
    ks_json_raw_len(out, text, ks_format_int(text, number));
}

void ks_json_bool(GString *out, bool value)
{
    ks_json_raw(out, value ? "true" : "false");
}

void ks_json_key(GString *out, const char *name)
{
    ks_json_next(out);
    ks_json_string(out, name);
    ks_json_raw(out, ":");
}

/* 2025-01-02 03:04:05 gains its T, and a Z if it is in UTC. Anything else stays as it is. */
static void add_timestamp(GString *out, const ks_value *value, bool is_utc)
{
    enum { DATE_LENGTH = 10 };
    const char *text = value->text;
    bool is_regular = value->length > DATE_LENGTH && text[4] == '-' && text[DATE_LENGTH] == ' ' &&
                      g_ascii_isdigit(text[value->length - 1]);
    bool has_offset = is_regular && is_utc && g_str_has_suffix(text, "+00");

    size_t start = out->len;
    ks_json_string_len(out, text, value->length - (has_offset ? 3 : 0));
    if (is_regular && out->str[start + 1 + DATE_LENGTH] == ' ')
        out->str[start + 1 + DATE_LENGTH] = 'T';
    if (is_regular && is_utc)
        g_string_insert_c(out, (gssize)out->len - 1, 'Z');
}

static bool is_json(const ks_value *value)
{
    if (g_str_equal(value->text, "{}") && value->length == 2)
        return true;
    json_auto_t *parsed =
        json_loadb(value->text, value->length,
                   JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    return parsed != NULL;
}

static void add_text(GString *out, const ks_value *value, ks_type declared)
{
    if (declared == KS_TIMESTAMP)
        add_timestamp(out, value, false);
    else if (declared == KS_JSON && is_json(value))
        ks_json_raw_len(out, value->text, value->length);
    else
        ks_json_string_len(out, value->text, value->length);
}

void ks_json_value(GString *out, const ks_value *value, ks_type declared)
{
    switch (value->type) {
    case KS_NULL:
        ks_json_raw(out, "null");
        break;
    case KS_BOOL:
    case KS_INT:
        if ((declared == KS_BOOL || value->type == KS_BOOL) && value->length == 1 &&
            value->text[0] <= '1')
            ks_json_bool(out, value->text[0] == '1');
        else
            ks_json_raw_len(out, value->text, value->length);
        break;
    case KS_FLOAT:
    case KS_DOUBLE:
        /* JSON has no NaN or Infinity, nor numbers like .5, which ODBC drivers may print. */
        if (g_ascii_isdigit(value->text[value->text[0] == '-'])) {
            ks_json_raw_len(out, value->text, value->length);
        } else {
            char text[KS_SCALAR_SIZE];
            double number = g_ascii_strtod(value->text, NULL);
            ks_format_real(text, number, value->type);
            (isfinite(number) ? ks_json_raw : ks_json_string)(out, text);
        }
        break;
    case KS_JSON:
        ks_json_raw_len(out, value->text, value->length);
        break;
    case KS_BYTES: {
        g_autofree char *encoded = g_base64_encode((const guchar *)value->text, value->length);
        ks_json_string(out, encoded);
        break;
    }
    case KS_TIMESTAMP:
    case KS_TIMESTAMPTZ:
        add_timestamp(out, value, value->type == KS_TIMESTAMPTZ);
        break;
    default:
        add_text(out, value, declared);
    }
}

void ks_json_fields(GString *out, const ks_field *fields, size_t count, ks_row row)
{
    for (size_t i = 0; i < count; i++) {
        if (fields[i].name) {
            ks_json_key(out, fields[i].name);
            ks_json_value(out, &row[i], fields[i].type);
        }
    }
}
