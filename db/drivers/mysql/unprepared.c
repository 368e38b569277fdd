#include "db/drivers/mysql/unprepared.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "db/drivers/mysql/describe.h"

/* A real number's column has this many decimals, or more, if the server prints all its digits. */
enum { ALL_DECIMALS = 31 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MYSQL_RES, mysql_free_result)

static void add_literal(MYSQL *mysql, GString *text, const ks_value *value)
{
    bool is_real = value->type == KS_FLOAT || value->type == KS_DOUBLE;
    bool is_exact = value->type == KS_INT || value->type == KS_BOOL || value->type == KS_DECIMAL;
    double real = !is_real                  ? NAN
                  : value->type == KS_FLOAT ? strtof(value->text, NULL)
                                            : strtod(value->text, NULL);
    if (ks_value_is_null(value)) {
        g_string_append(text, " NULL ");
    } else if (isfinite(real)) {
        g_string_append_printf(text, " %.17e ", real);
    } else if (is_exact && g_regex_match_simple("^[+-]?(\\d+\\.?\\d*|\\.\\d+)(e[+-]?\\d+)?\\z",
                                                value->text, G_REGEX_RAW | G_REGEX_CASELESS, 0)) {
        g_string_append_printf(text, " %s ", value->text);
    } else if (value->type == KS_BYTES) {
        g_autofree char *digits = g_malloc(2 * (size_t)value->length + 1);
        mysql_hex_string(digits, value->text, value->length);
        g_string_append_printf(text, " _binary X'%s' ", digits);
    } else {
        g_autofree char *escaped = g_malloc(2 * (size_t)value->length + 1);
        size_t length = mysql_real_escape_string(mysql, escaped, value->text, value->length);
        g_string_append(text, " '");
        g_string_append_len(text, escaped, (gssize)length);
        g_string_append(text, "' ");
    }
}

/* Returns NULL unless the server would find one placeholder for each value. */
static GString *fill_in(MYSQL *mysql, const ks_sql *sql)
{
    g_autoptr(GString) text = g_string_sized_new(2 * sql->text->len);
    size_t used = 0, length;
    /* A list of placeholders is one plain token, and finding its end again for each would be slow.
     */
    const char *plain_end = sql->text->str;
    for (const char *at = sql->text->str; *at; at += length) {
        if (at >= plain_end &&
            ks_sql_token(sql->dialect, sql->text->str, at, &length) == KS_TOKEN_PLAIN)
            plain_end = at + length;
        if (*at == '?') {
            if (used == sql->values->len)
                return NULL;
            add_literal(mysql, text, &g_array_index(sql->values, ks_value, used++));
            length = 1;
            continue;
        }
        if (at < plain_end)
            length = MIN((size_t)(plain_end - at), strcspn(at, "?"));
        g_string_append_len(text, at, (gssize)length);
    }
    return used == sql->values->len ? g_steal_pointer(&text) : NULL;
}

static bool is_rounded(const MYSQL_FIELD *field)
{
    return field->type == MYSQL_TYPE_FLOAT ||
           (field->type == MYSQL_TYPE_DOUBLE && field->decimals < ALL_DECIMALS);
}

/*
 * The server prints only six digits of a FLOAT. A union with an empty SELECT of doubles makes it
 * print them all. Returns whether the statement needed that.
 */
static bool widen_floats(GString *text, MYSQL_RES *result)
{
    g_autoptr(GString) doubles = g_string_new(NULL);
    for (unsigned i = 0; i < mysql_num_fields(result); i++)
        g_string_append_printf(doubles, "%s%s", i ? ", " : "",
                               is_rounded(mysql_fetch_field_direct(result, i)) ? "0e0" : "NULL");
    /* A comment at the start may hold a setting for the statement, so it stays outside. */
    const char *start = g_str_has_prefix(text->str, "/*") ? strstr(text->str, "*/") + 2 : text->str;
    if (!strstr(doubles->str, "0e0") || g_str_has_prefix(start, "EXPLAIN"))
        return false;

    /* The server ignores an ORDER BY in brackets unless a LIMIT follows it. */
    bool has_limit = g_regex_match_simple(" LIMIT +\\d+ *$", start, G_REGEX_RAW, 0);
    g_string_insert_c(text, start - text->str, '(');
    g_string_append_printf(text, "\n%s) UNION ALL SELECT %s FROM DUAL WHERE 1 = 0",
                           has_limit ? "" : "LIMIT 18446744073709551615", doubles->str);
    return true;
}

static void read_cell(const MYSQL_FIELD *field, const char *text, size_t length, ks_rows *rows,
                      ks_value *cell)
{
    ks_type type = ks_mysql_type(field);
    char number[KS_SCALAR_SIZE];
    g_autofree char *padded = NULL;
    if (field->type == MYSQL_TYPE_BIT) {
        length = ks_mysql_format_bits(number, field, text, length);
        text = number;
    } else if (type == KS_FLOAT || type == KS_DOUBLE) {
        double real = strtod(text, NULL);
        length = ks_format_real(number, type == KS_FLOAT ? (float)real : real, type);
        text = number;
    } else if (type == KS_INT) {
        for (; length > 1 && text[0] == '0'; length--) /* ZEROFILL pads a number. */
            text++;
    } else if (type == KS_DECIMAL && field->flags & ZEROFILL_FLAG && length < field->length) {
        /* The union that widens floats drops the padding that a prepared statement keeps. */
        text = padded = g_strdup_printf("%0*d%s", (int)(field->length - length), 0, text);
        length = field->length;
    } else if ((type == KS_TIME || type == KS_TIMESTAMP || type == KS_TIMESTAMPTZ) &&
               strchr(text, '.')) {
        while (text[length - 1] == '0')
            length--;
        length -= text[length - 1] == '.';
    }
    ks_rows_set(rows, cell, type, text, length);
}

static bool read_rows(MYSQL *mysql, MYSQL_RES *result, const MYSQL_FIELD *fields, ks_rows *rows,
                      GError **error)
{
    for (MYSQL_ROW row; (row = mysql_fetch_row(result));) {
        const unsigned long *lengths = mysql_fetch_lengths(result);
        ks_value *cells = ks_rows_add(rows);
        for (size_t i = 0; i < rows->width; i++) {
            if (!ks_rows_have_room(rows, lengths[i], error))
                return false;
            if (row[i])
                read_cell(&fields[i], row[i], lengths[i], rows, &cells[i]);
            else
                cells[i] = KS_NULL_VALUE;
        }
    }
    return !mysql_errno(mysql) || ks_mysql_fail(mysql, error);
}

static MYSQL_RES *send_query(MYSQL *mysql, const GString *text)
{
    return mysql_real_query(mysql, text->str, text->len) == 0 ? mysql_use_result(mysql) : NULL;
}

bool ks_mysql_run_unprepared(MYSQL *mysql, const ks_sql *sql, ks_rows *rows, GArray *columns,
                             GError **error)
{
    g_autoptr(GString) text = fill_in(mysql, sql);
    if (!text)
        return ks_mysql_fail_placeholders(error);
    g_autoptr(MYSQL_RES) result = send_query(mysql, text);
    if (!result)
        return !mysql_errno(mysql) || ks_mysql_fail(mysql, error);
    const MYSQL_FIELD *fields = mysql_fetch_fields(result);
    rows->width = mysql_num_fields(result);
    ks_mysql_sign_columns(fields, rows);

    g_autoptr(MYSQL_RES) widened = NULL;
    if (widen_floats(text, result)) {
        while (mysql_fetch_row(result))
            continue;
        if (mysql_errno(mysql) || !(widened = send_query(mysql, text)))
            return ks_mysql_fail(mysql, error);
    }
    if (!read_rows(mysql, widened ? widened : result, fields, rows, error))
        return false;
    ks_mysql_describe_columns(mysql, fields, rows->width, columns);
    return true;
}
