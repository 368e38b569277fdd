#include "api/permission/language/position.h"

ks_position ks_position_start(const char *file)
{
    return (ks_position){.file = g_intern_string(file), .line = 1, .column = 1};
}

void ks_position_advance(ks_position *position, const char *text, size_t length)
{
    ks_position at = *position;
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\r' || text[i] == '\n') {
            at.line += text[i] == '\r' || !at.follows_cr;
            at.column = 1;
        } else {
            at.column += (text[i] & 0xc0) != 0x80;
        }
        at.follows_cr = text[i] == '\r';
    }
    *position = at;
}

bool ks_position_prefix(ks_position position, GError **error)
{
    g_prefix_error(error, "%s:%zu:%zu: ", position.file, position.line, position.column);
    return false;
}

bool ks_fail_at(ks_position position, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    g_set_error_literal(error, KS_PERMISSION_ERROR, KS_PERMISSION_ERROR_INVALID, valid);
    return ks_position_prefix(position, error);
}

static void release(void *json)
{
    json_decref(json);
}

ks_positions *ks_positions_new(void)
{
    return g_hash_table_new_full(NULL, NULL, release, g_free);
}

json_t *ks_positions_set(ks_positions *positions, json_t *json, ks_position position)
{
    g_hash_table_insert(positions, json_incref(json), g_memdup2(&position, sizeof position));
    return json;
}

const ks_position *ks_positions_get(ks_positions *positions, const json_t *json)
{
    return g_hash_table_lookup(positions, json);
}
