#include "db/catalog/catalog.h"

#include <string.h>

/* The text is sent as it stands, because expanding it would drop executable comments. */
static ks_rows *query_verbatim(ks_session *session, const char *text, GError **error)
{
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, ks_db_dialect(session->db));
    ks_sql_add(&sql, text);
    return ks_session_query(session, &sql, error);
}

GHashTable *ks_catalog_read(ks_session *session, GError **error)
{
    g_autoptr(ks_rows) rows =
        query_verbatim(session, ks_db_dialect(session->db)->catalog.names, error);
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

ks_rows *ks_catalog_read_views(ks_session *session, GError **error)
{
    const char *query = ks_db_dialect(session->db)->catalog.views;
    g_assert(query);
    return ks_session_select(session, query, NULL, error);
}

const ks_server_variant *ks_catalog_read_variant(ks_session *session, GError **error)
{
    static const ks_server_variant only_variant = {.name = ""};
    const ks_dialect *dialect = ks_db_dialect(session->db);
    if (!dialect->variants)
        return &only_variant;

    g_autoptr(ks_rows) rows = query_verbatim(session, dialect->catalog.version, error);
    if (!rows)
        return NULL;
    const char *version = ks_rows_at(rows, 0)->text;
    const ks_server_variant *variant = dialect->variants;
    while (variant->version_contains && !strstr(version, variant->version_contains))
        variant++;
    return variant;
}
