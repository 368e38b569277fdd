#include "db/catalog/table.h"

#include <string.h>

#define POSTGRES_TABLE "to_regclass(concat_ws('.', quote_ident(:schema), quote_ident(:name)))"
#define MYSQL_TABLE "table_schema = COALESCE(:schema, DATABASE()) AND table_name = :name"
#define SQLITE_TABLE "FROM sqlite_master WHERE type = 'table' AND name = :name COLLATE NOCASE"

enum { NAME, UNIQUE, PRIMARY, PARTIAL, COLUMN, DESCENDING, NULLS_MOVED, PREFIX };

static const struct {
    const char *table; /* gives a row unless it is a view */
    const char *parts; /* gives the columns above */
} questions[KS_DIALECT_COUNT] = {
    [KS_POSTGRES] =
        {"SELECT 1 FROM pg_class WHERE relkind IN ('r', 'p', 'm') AND oid = " POSTGRES_TABLE,
         "SELECT relname, indisunique, indisprimary, indpred IS NOT NULL, attname,"
         " indoption[n] & 1, indoption[n] IN (1, 2), 0"
         " FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am am ON am.oid = relam"
         " CROSS JOIN generate_series(0, indnkeyatts - 1) n"
         " LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n]"
         " WHERE indisvalid AND amname = 'btree' AND indrelid = " POSTGRES_TABLE
         " ORDER BY 3 DESC, 1, n"},
    [KS_MYSQL] =
        {"SELECT 1 FROM information_schema.tables WHERE table_type <> 'VIEW' AND " MYSQL_TABLE,
         "SELECT index_name, non_unique = 0, index_name = 'PRIMARY', 0, column_name,"
         " collation = 'D', 0, sub_part IS NOT NULL FROM information_schema.statistics"
         " WHERE index_type = 'BTREE' AND " MYSQL_TABLE " ORDER BY 3 DESC, 1, seq_in_index"},
    [KS_SQLITE] =
        {"SELECT 1 " SQLITE_TABLE,
         "SELECT i.name, i.`unique`, origin = 'pk', partial, c.name, c.`desc`, 0, 0, seqno"
         " FROM pragma_index_list(:name) i, pragma_index_xinfo(i.name) c WHERE c.`key`"
         /* The row id, by the name of the column that stands for it if there is one. */
         " UNION ALL SELECT '', 1, 1, 0, COALESCE((SELECT name FROM pragma_table_info(:name)"
         "  WHERE pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(:name) WHERE origin = 'pk')),"
         " 'rowid'), 0, 0, 0, 0 " SQLITE_TABLE
         " AND NOT EXISTS (SELECT 1 FROM pragma_index_info(:name))"
         " ORDER BY 3 DESC, 1, 9"},
};

static void set_name(ks_params *params, const ks_dialect *dialect, const char *parameter,
                     const char *written)
{
    ks_params_begin(params, parameter);
    if (!written)
        return;
    g_autofree char *name = strchr("\"`", written[0]) ? g_strndup(written + 1, strlen(written) - 2)
                            : dialect->id == KS_POSTGRES ? g_ascii_strdown(written, -1)
                                                         : g_strdup(written);
    ks_params_add_text(params, name);
}

static void add_part(GArray *indexes, ks_row row)
{
    if (indexes->len == 0 ||
        !g_str_equal(g_array_index(indexes, ks_index, indexes->len - 1).name, row[NAME].text)) {
        ks_index index = {
            .name = row[NAME].text,
            .parts = g_array_new(FALSE, FALSE, sizeof(ks_index_part)),
            .is_unique = ks_value_int(&row[UNIQUE]),
            .is_primary = ks_value_int(&row[PRIMARY]),
            .is_partial = ks_value_int(&row[PARTIAL]),
        };
        g_array_append_val(indexes, index);
    }
    ks_index *index = &g_array_index(indexes, ks_index, indexes->len - 1);
    ks_index_part part = {
        .column = ks_value_is_null(&row[COLUMN]) ? NULL : row[COLUMN].text,
        .descending = ks_value_int(&row[DESCENDING]),
        .nulls_moved = ks_value_int(&row[NULLS_MOVED]),
        .is_prefix = ks_value_int(&row[PREFIX]),
    };
    g_array_append_val(index->parts, part);
    index->n_declared++;
}

static void append_primary_key(const ks_table *table)
{
    for (guint i = 1; i < table->indexes->len && ks_table_index(table, 0)->is_primary; i++) {
        const GArray *key = ks_table_index(table, 0)->parts;
        g_array_append_vals(ks_table_index(table, i)->parts, key->data, key->len);
    }
}

static void clear_index(void *index)
{
    g_array_unref(((ks_index *)index)->parts);
}

ks_table *ks_table_read(ks_session *session, const char *schema, const char *name, GError **error)
{
    const ks_dialect *dialect = ks_db_dialect(session->db);
    g_autoptr(ks_table) table = g_new0(ks_table, 1);
    table->indexes = g_array_new(FALSE, FALSE, sizeof(ks_index));
    g_array_set_clear_func(table->indexes, clear_index);
    if (!questions[dialect->id].table)
        return g_steal_pointer(&table);

    g_auto(ks_params) params;
    ks_params_init(&params);
    set_name(&params, dialect, "schema", schema);
    set_name(&params, dialect, "name", name);
    g_autoptr(ks_rows) found =
        ks_session_select(session, questions[dialect->id].table, &params, error);
    if (found)
        table->rows = ks_session_select(session, questions[dialect->id].parts, &params, error);
    if (!table->rows)
        return NULL;

    table->is_known = found->count > 0;
    for (size_t i = 0; i < table->rows->count; i++)
        add_part(table->indexes, ks_rows_at(table->rows, i));
    if (dialect->id != KS_POSTGRES)
        append_primary_key(table);
    return g_steal_pointer(&table);
}

void ks_table_free(ks_table *table)
{
    if (!table)
        return;
    g_array_unref(table->indexes);
    ks_rows_free(table->rows);
    g_free(table);
}

ks_rows *ks_views_read(ks_session *session, GError **error)
{
    return ks_session_select(session,
                             "SELECT table_name, view_definition FROM information_schema.views"
                             " WHERE table_schema NOT IN ('sys', 'mysql')",
                             NULL, error);
}
