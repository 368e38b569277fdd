#include "api/routes/csv.h"

#include <csv.h>

#include "api/row_json.h"

/* Some spreadsheets skip spaces first, and some also take the full-width signs. */
static bool starts_like_a_formula(const char *text)
{
    gunichar first = g_utf8_get_char(text + strspn(text, " "));
    enum { FULL_WIDTH_OFFSET = 0xFEE0 };
    if (first > FULL_WIDTH_OFFSET + ' ')
        first -= FULL_WIDTH_OFFSET;
    return first && first < 0x80 && strchr("=+-@\t\r\n", (int)first);
}

static void add_quoted(GString *out, const char *text, size_t length)
{
    size_t start = out->len, room = 2 * length + 2;
    g_string_set_size(out, start + room);
    g_string_truncate(out, start + csv_write(out->str + start, room, text, length));
}

void ks_csv_text(GString *out, const char *text, size_t length)
{
    g_autofree char *valid =
        g_utf8_validate_len(text, length, NULL) ? NULL : g_utf8_make_valid(text, (gssize)length);
    size_t start = out->len;
    add_quoted(out, valid ? valid : text, valid ? strlen(valid) : length);
    if (starts_like_a_formula(valid ? valid : text))
        g_string_insert_c(out, (gssize)start + 1, '\'');
    ks_json_raw(out, ",");
}

/* Only a number may start with a sign, and only a text or JSON can hold a quote or a comma. */
void ks_csv_value(GString *out, const ks_value *value, ks_type declared)
{
    bool is_text = value->type == KS_TEXT;
    if (is_text && declared != KS_BOOL && declared != KS_TIMESTAMP) {
        ks_csv_text(out, value->text, value->length);
        return;
    }
    if (value->type == KS_JSON) {
        add_quoted(out, value->text, value->length);
    } else if (!ks_value_is_null(value)) {
        size_t start = out->len;
        ks_json_value(out, value, declared);
        char *string = out->str[start] == '"' ? out->str + start + 1 : NULL;
        /* A text that needed JSON's escapes is not the boolean or the time that was declared. */
        if (string && is_text && strchr(string, '\\')) {
            ks_csv_text(g_string_truncate(out, start), value->text, value->length);
            return;
        }
        if (string && !ks_is_number(value->type) && starts_like_a_formula(string))
            g_string_insert_c(out, (gssize)start + 1, '\'');
    }
    ks_json_raw(out, ",");
}

void ks_csv_end_line(GString *out, size_t start)
{
    g_string_truncate(out, out->len - 1);
    /* Readers skip an empty line, so a lone NULL is written as an empty text. */
    ks_json_raw(out, out->len == start ? "\"\"\r\n" : "\r\n");
}
