#include "api/bisheng/compat/gbk.h"

#include <string.h>

#include "db/drivers/sqlite/sqlite.h"

static void gbk(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **arguments)
{
    const char *text = (const char *)sqlite3_value_text(arguments[0]);
    if (!text)
        return;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *upper = g_strchomp(g_ascii_strup(valid, -1));
    char *bytes = g_str_is_ascii(upper)
                      ? g_steal_pointer(&upper)
                      : g_convert_with_fallback(upper, -1, "GBK", "UTF-8", "?", NULL, NULL, NULL);
    if (bytes)
        sqlite3_result_blob(context, bytes, (int)strlen(bytes), g_free);
    else
        sqlite3_result_error(context, "this system cannot convert text to GBK", -1);
}

void ks_gbk_install(void)
{
    static const ks_sqlite_function function = {"gbk", 1, gbk};
    ks_sqlite_add_function(&function);
}
