#include "db/dialects/predicates/predicates.h"

/*
 * MySQL fails a comparison with text that the column's character set cannot hold. Converting the
 * text keeps the column's collation and its index, but turns such characters into question marks.
 * So a row that has a question mark is also compared with the text as it was sent.
 */
static void write_in_charset(const ks_predicate *predicate, GString *out)
{
    bool is_negated =
        predicate->relation == KS_DIFFERENT || predicate->relation == KS_DOES_NOT_MATCH;
    g_autofree char *converted =
        g_strdup_printf("(CONVERT(CONVERT(? USING utf8mb4) USING %s) COLLATE %s)",
                        predicate->charset, predicate->collation);
    ks_predicate_write(predicate, "?", converted, out);
    g_string_append_printf(
        out, is_negated ? " OR (LOCATE('?', %s) > 0 AND " : " AND (LOCATE('?', %s) = 0 OR ",
        predicate->operand);
    ks_predicate_write(predicate, "?", "(CONVERT(? USING utf8mb4) COLLATE utf8mb4_unicode_ci)",
                       out);
    g_string_append_c(out, ')');
}

/* Most collations take `jose` for `José`. The first condition keeps the index in use. */
static void write_exact(const ks_predicate *predicate, GString *out)
{
    if (predicate->relation == KS_SAME) {
        if (predicate->charset)
            write_in_charset(predicate, out);
        else
            ks_predicate_write(predicate, "?", "?", out);
        g_string_append(out, " AND ");
    }
    /*
     * A whole side is made exact where it can be, since it may be a number or drop the collation.
     * A function would still convert a bare value to the character set of a column beside it.
     */
    ks_type type = predicate->described ? predicate->described->type : KS_NULL;
    if (ks_is_equality(predicate->relation) && (type == KS_TEXT || ks_is_number(type)))
        ks_predicate_write(predicate, predicate->exact_text,
                           predicate->charset ? predicate->exact_text : "?", out);
    else
        ks_predicate_write(predicate, "?", predicate->exact_text, out);
}

bool ks_mysql_write_predicate(const ks_predicate *predicate, GString *out)
{
    /*
     * MySQL compares the times in a list as texts, so they must all have the same digits. MySQL 9.6
     * casts a bound 00:00:00 to NULL unless a function has taken it as a text.
     */
    bool is_beside_text =
        predicate->described && predicate->described->type == KS_TEXT &&
        (ks_is_equality(predicate->relation) || predicate->relation == KS_ORDERED);
    if (predicate->value_type == KS_TIME && (predicate->is_in_list || is_beside_text)) {
        ks_predicate_write(predicate, "CAST(? AS TIME(6))", "CONCAT(?)", out);
        return true;
    }
    /* NULLIF and COALESCE can turn a date into a text, which has many spellings. */
    if (ks_is_time(predicate->value_type) && is_beside_text) {
        ks_predicate_write(predicate, "CAST(? AS DATETIME(6))", "CONCAT(?)", out);
        return true;
    }
    /* MySQL would cut a bound number down to a year, so that 40000 came before 2025. */
    if (predicate->described && predicate->described->is_year &&
        predicate->relation == KS_ORDERED) {
        ks_predicate_write(predicate, "?", "CAST(? AS DECIMAL(30, 9))", out);
        return true;
    }
    /* A bound boolean is the number 1 or 0, which JSON's true and false do not equal. */
    if (predicate->value_type == KS_BOOL && predicate->described &&
        predicate->described->type == KS_JSON && predicate->only_value) {
        ks_predicate_write(predicate, "?", "?", out);
        g_string_append(out, predicate->relation == KS_SAME ? " OR " : " AND ");
        ks_predicate_write(predicate, "?", "JSON_EXTRACT(IF(?, 'true', 'false'), '$')", out);
        return true;
    }
    if (predicate->value_type != KS_TEXT || predicate->relation == KS_ORDERED)
        return false;
    if (predicate->is_identity)
        write_exact(predicate, out);
    else if (predicate->charset)
        write_in_charset(predicate, out);
    return predicate->is_identity || predicate->charset;
}
