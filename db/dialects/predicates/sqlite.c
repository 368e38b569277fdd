/*
 * SQLite compares values as they are stored, and takes every number to be less than every text.
 * The functions that are called here are in db/drivers/sqlite/functions.h.
 */
#include "db/dialects/predicates/predicates.h"

#define AS_TEXT "CAST(? AS TEXT)"
#define IS_TIME "keysetd_number(?) IS NULL AND keysetd_instant(?) IS NOT NULL"

/* Appends a condition that an index can serve, with a wrapper that gives several values. */
static void write_one_of(const ks_predicate *predicate, const char *operand, const char *values,
                         GString *out)
{
    g_string_append_printf(out, "%s %s (", operand,
                           predicate->relation == KS_SAME ? "IN" : "NOT IN");
    ks_placeholder_write(predicate->only_value, values, out);
    g_string_append_c(out, ')');
}

/* The bounds only let an index skip the rows that are far from the time. */
static void write_by_instant(const ks_predicate *predicate, GString *out)
{
    if (predicate->lowest && predicate->least_stored)
        g_string_append_printf(out, "%s >= keysetd_earliest(%s, %s) AND ", predicate->operand,
                               predicate->lowest, predicate->least_stored);
    if (predicate->highest && predicate->greatest_stored)
        g_string_append_printf(out, "%s <= keysetd_latest(%s, %s) AND ", predicate->operand,
                               predicate->highest, predicate->greatest_stored);
    ks_predicate_write(predicate, "keysetd_instant(?)", "?", out);
}

static void write_by_truth(const ks_predicate *predicate, GString *out)
{
    if (predicate->only_value && predicate->relation == KS_SAME) {
        g_autoptr(GString) spellings = g_string_new("?");
        for (const ks_boolean_spelling *each = ks_stored_booleans; each->yes; each++)
            g_string_append_printf(spellings, ", IIF(?, '%s', '%s')", each->yes, each->no);
        write_one_of(predicate, predicate->operand, spellings->str, out);
        g_string_append(out, " AND ");
    }
    ks_predicate_write(predicate, "keysetd_boolean(?)", "?", out);
}

/*
 * The value equals a stored text as a text, and a stored number as a number. The + takes away the
 * affinity of a CAST, which would turn the number 010 back into the text '10'.
 */
static void write_equality_by_row(const ks_predicate *predicate, GString *out)
{
    /* The callers "007" and "7" are different people. */
    const char *as_number =
        predicate->is_identity
            ? "IIF(CAST(keysetd_number(?) AS TEXT) = ? AND ? NOT LIKE '%.0', keysetd_number(?), ?)"
            : "COALESCE(keysetd_number(?), ?)";
    if (predicate->only_value) {
        g_autofree char *both = g_strconcat(AS_TEXT ", ", as_number, NULL);
        g_autofree char *as_stored = g_strdup_printf("+(%s)", predicate->operand);
        write_one_of(predicate, predicate->operand, both, out);
        g_string_append(out, predicate->relation == KS_SAME ? " AND " : " OR ");
        write_one_of(predicate, as_stored, both, out);
        return;
    }
    /* Unlike a cast, this has no affinity that would turn the stored numbers into text. */
    ks_predicate_write(predicate, "?", "(? || '')", out);
    g_string_append(out, predicate->relation == KS_SAME ? " OR " : " AND ");
    ks_predicate_write(predicate, "+(?)", as_number, out);
}

static bool has_only_plain_values(const ks_predicate *predicate)
{
    for (guint i = 0; i < predicate->pieces->len; i++)
        if (g_array_index(predicate->pieces, ks_piece, i).kind == KS_PIECE_VALUE)
            return false;
    return true;
}

/* Times are compared as instants, other texts as texts, and numbers as numbers. */
static void write_order_by_row(const ks_predicate *predicate, GString *out)
{
    g_string_append(out, "COALESCE(IIF(");
    /* One bound of a BETWEEN can make it false, so each value must first be known to be a time. */
    for (guint i = 0; i < predicate->pieces->len; i++) {
        const ks_piece *piece = &g_array_index(predicate->pieces, ks_piece, i);
        if (piece->kind == KS_PIECE_VALUE_SIDE)
            ks_placeholder_write(piece->text, IS_TIME " AND ", out);
    }
    g_string_append(out, has_only_plain_values(predicate) ? "1, " : "0, ");
    ks_predicate_write(predicate, "keysetd_instant(?)", "?", out);
    g_string_append(out, ", NULL), ");
    g_string_append_printf(out, "CASE typeof(%s) WHEN 'text' THEN ", predicate->operand);
    ks_predicate_write(predicate, "?", AS_TEXT, out);
    g_string_append(out, " ELSE ");
    ks_predicate_write(predicate, "?", "keysetd_number(?)", out);
    g_string_append(out, " END)");
}

/* LIKE would take the caller `ann` for `Ann`. */
static void write_heeding_case(const ks_predicate *predicate, GString *out)
{
    ks_predicate_write(predicate, "?", "?", out);
    g_string_append(out, predicate->relation == KS_MATCHES ? " AND " : " OR ");
    ks_predicate_write(predicate, "keysetd_cased(?)", "?", out);
}

bool ks_sqlite_write_predicate(const ks_predicate *predicate, GString *out)
{
    bool is_pattern = predicate->relation == KS_MATCHES || predicate->relation == KS_DOES_NOT_MATCH;
    if (is_pattern && !predicate->must_heed_case)
        return false;
    if (is_pattern)
        write_heeding_case(predicate, out);
    else if (ks_is_time(predicate->type))
        write_by_instant(predicate, out);
    else if (predicate->type == KS_BOOL)
        write_by_truth(predicate, out);
    else if (predicate->type == KS_NULL && predicate->relation == KS_ORDERED)
        write_order_by_row(predicate, out);
    else if (predicate->type == KS_NULL)
        write_equality_by_row(predicate, out);
    else
        return false;
    return true;
}
