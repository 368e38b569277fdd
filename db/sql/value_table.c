#include "db/sql/value_table.h"

#include "util/json.h"

/* Bytes are written as an array that holds their hex. */
static bool add_json_item(GString *json, const ks_value *value)
{
    ks_json_next(json);
    if (value->type == KS_INT) {
        ks_json_raw_len(json, value->text, value->length);
        return true;
    }
    if (value->type == KS_TEXT) {
        ks_json_string_len(json, value->text, value->length);
        /* This refuses a NUL too, at which SQLite would cut the text. */
        return g_utf8_validate_len(value->text, value->length, NULL);
    }
    ks_json_raw(json, "[\"");
    for (size_t i = 0; i < value->length; i++) {
        guchar byte = value->text[i];
        const char digits[] = {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
        ks_json_raw_len(json, digits, sizeof digits);
    }
    ks_json_raw(json, "\"]");
    return value->type == KS_BYTES;
}

static GString *json_text(const ks_value_list *list)
{
    g_autoptr(GString) json = g_string_new("[");
    for (size_t i = 0; i < list->count; i++)
        if (!add_json_item(json, &list->values[i]))
            return NULL;
    return g_string_append_c(g_steal_pointer(&json), ']');
}

char *ks_value_table(const ks_dialect *dialect, const ks_value_list *list, ks_params *params,
                     const char *name)
{
    g_assert(list->count > 0);
    g_autofree char *select = dialect->value_table ? dialect->value_table(list, name) : NULL;
    g_autoptr(GString) text = !select                 ? NULL
                              : dialect->binds_arrays ? ks_sql_array_text(list->values, list->count)
                                                      : json_text(list);
    if (!text)
        return NULL;
    ks_params_set_text(params, name, text->str);
    return g_steal_pointer(&select);
}
