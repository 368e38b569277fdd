#include "db/sql/predicate.h"

#include <string.h>

void ks_placeholder_write(const char *placeholder, const char *wrapper, GString *out)
{
    g_string_append(out, placeholder);
    if (!g_str_equal(wrapper, "?"))
        g_string_append_printf(out, "{%s}", wrapper);
}

void ks_predicate_write(const ks_predicate *predicate, const char *each_side,
                        const char *each_value, GString *out)
{
    const char *hole = strchr(each_side, '?');
    g_assert(hole && hole == strrchr(each_side, '?'));
    g_autoptr(GString) both = g_string_new(each_side);
    g_string_replace(both, "?", each_value, 1);

    for (guint i = 0; i < predicate->pieces->len; i++) {
        const ks_piece *piece = &g_array_index(predicate->pieces, ks_piece, i);
        switch (piece->kind) {
        case KS_PIECE_SQL:
            g_string_append(out, piece->text);
            break;
        case KS_PIECE_VALUE:
            ks_placeholder_write(piece->text, each_value, out);
            break;
        case KS_PIECE_VALUE_SIDE:
            ks_placeholder_write(piece->text, both->str, out);
            break;
        case KS_PIECE_SIDE_START:
            /* A function's name must not join the word before it, as in BETWEEN(1). */
            g_string_append(out, hole > each_side ? " " : "");
            g_string_append_len(out, each_side, hole - each_side);
            break;
        case KS_PIECE_SIDE_END:
            g_string_append(out, hole + 1);
            break;
        }
    }
}
