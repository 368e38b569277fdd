#include "util/json.h"

#include "util/format.h"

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

    /* Nearly all text needs no escaping, so it is copied in the same pass that checks it. */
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
