#include "db/catalog/catalog.h"

#include <string.h>

#define OURS " LIKE 'keysetd!_%' ESCAPE '!'"

/* Each gives a name, and 1 if it is usable. */
static const char *const questions[KS_DIALECT_COUNT] = {
    [KS_POSTGRES] = "SELECT relname, CASE WHEN NOT indisvalid THEN 0 ELSE 1 END"
                    " FROM pg_class LEFT JOIN pg_index ON indexrelid = oid"
                    " WHERE (relkind IN ('r', 'p', 'v') OR relname" OURS ")"
                    " AND pg_table_is_visible(oid)",
    /* The comments are code: for MySQL 8, and for MariaDB 10.6. */
    [KS_MYSQL] =
        "SELECT table_name, 1 FROM information_schema.tables"
        " WHERE table_schema = DATABASE()"
        " UNION ALL SELECT column_name, 1 FROM information_schema.columns"
        " WHERE table_schema = DATABASE() AND column_name" OURS " UNION ALL SELECT index_name,"
        " 1 /*!80000 AND is_visible = 'YES' */ /*M!100600 AND ignored = 'NO' */"
        " FROM information_schema.statistics"
        " WHERE table_schema = DATABASE() AND seq_in_index = 1 AND index_name" OURS,
    [KS_SQLITE] = "SELECT name, 1 FROM sqlite_master WHERE type <> 'index' OR name" OURS,
    [KS_DM8] = "SELECT table_name, 1 FROM user_tables UNION ALL"
               " SELECT index_name, 1 FROM user_indexes WHERE LOWER(index_name)" OURS,
};

GHashTable *ks_catalog_read(ks_session *session, GError **error)
{
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, ks_db_dialect(session->db));
    ks_sql_add(&sql, questions[sql.dialect->id]);
    g_autoptr(ks_rows) rows = ks_session_query(session, &sql, error);
    if (!rows)
        return NULL;

    GHashTable *catalog = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < rows->count; i++) {
        ks_row row = ks_rows_at(rows, i);
        ks_presence presence = ks_value_int(&row[1]) ? KS_PRESENT : KS_UNUSABLE;
        g_hash_table_insert(catalog, g_ascii_strdown(row[0].text, -1), GINT_TO_POINTER(presence));
    }
    return catalog;
}

ks_presence ks_catalog_find(GHashTable *catalog, const char *name)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(catalog, name));
}

bool ks_catalog_is_mariadb(ks_session *session, bool *is_mariadb, GError **error)
{
    *is_mariadb = false;
    if (ks_db_dialect(session->db)->id != KS_MYSQL)
        return true;
    g_autoptr(ks_rows) rows = ks_session_select(session, "SELECT VERSION()", NULL, error);
    *is_mariadb = rows && strstr(ks_rows_at(rows, 0)->text, "MariaDB");
    return rows != NULL;
}
