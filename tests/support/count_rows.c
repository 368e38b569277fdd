/*
 * Preloaded into keysetd, this counts the rows of ROW_COUNT_TABLES (a|b|...) that SQLite visits: it
 * puts a call first in each WHERE, and the call adds one byte to the file that ROW_COUNT_FILE
 * names.
 */
#include <glib.h>
#include <sqlite3.h>
#include <stdio.h>

static void visit(sqlite3_context *context, G_GNUC_UNUSED int count,
                  G_GNUC_UNUSED sqlite3_value **arguments)
{
    FILE *file = fopen(g_getenv("ROW_COUNT_FILE"), "a");
    sqlite3_result_int(context, file && fputc('.', file) != EOF && fclose(file) == 0);
}

int sqlite3_prepare_v2(sqlite3 *db, const char *zSql, G_GNUC_UNUSED int nByte,
                       sqlite3_stmt **ppStmt, const char **pzTail)
{
    g_autofree char *pattern =
        g_strdup_printf("FROM (?|(?:%1$s) ([a-z])|(%1$s))( INDEXED BY \\S+)?( JOIN .*\\n)? WHERE ",
                        g_getenv("ROW_COUNT_TABLES"));
    g_autoptr(GRegex) start = g_regex_new(pattern, 0, 0, NULL);
    g_autofree char *counting =
        g_regex_replace(start, zSql, -1, 0, "\\0visit(\\1.id) AND ", 0, NULL);
    sqlite3_create_function(db, "visit", 1, SQLITE_UTF8, NULL, visit, NULL, NULL);
    return sqlite3_prepare_v3(db, counting, -1, 0, ppStmt, pzTail);
}
