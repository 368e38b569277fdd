#include "api/row_json.h"

#include <math.h>

#include "util/json_syntax.h"

/*
 * Turns 2025-01-02 03:04:05 into ISO 8601, with a Z if it is in UTC. Other text, such as
 * `infinity`, stays as it is.
 */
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

static void add_text(GString *out, const ks_value *value, ks_type declared)
{
    bool truth;
    if (declared == KS_BOOL && ks_stored_boolean_parse(value->text, &truth))
        ks_json_bool(out, truth);
    else if (declared == KS_TIMESTAMP)
        add_timestamp(out, value, false);
    else if (declared == KS_JSON && ks_is_json(value->text, value->length))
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
