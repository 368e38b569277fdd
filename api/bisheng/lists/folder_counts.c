#include "api/bisheng/lists/folder_counts.h"

#include <string.h>

#include "api/bisheng/call.h"

enum { PATH, STATUS, COUNT };

/* SQLite limits the depth of an expression, and DM8 the values of a statement. */
enum { RANGES_PER_BRACKET = 32, MAX_FOLDERS = 1000 };

/* The ranges below need byte order, which the migration's index on Postgres has too. */
static const char *const path_sql[KS_DIALECT_COUNT] = {
    [KS_POSTGRES] = "file_level_path COLLATE \"C\"",
    [KS_MYSQL] = "file_level_path",
    [KS_SQLITE] = "file_level_path",
    [KS_DM8] = "file_level_path",
};

const ks_file_counts *ks_folder_counts_find(const ks_folder_counts *folder_counts, const char *id)
{
    return g_hash_table_lookup(folder_counts->by_id, id);
}

static void bind_text(ks_sql *sql, const char *text)
{
    ks_sql_bind(sql, &(ks_value){text, strlen(text), KS_TEXT});
}

static char *status_index_hint(const ks_query *query)
{
    const ks_dialect *dialect = ks_db_dialect(query->session.db);
    const char *index = ks_schema_name(ks_bisheng_call_of(query)->indexes, KS_FILE_STATUS);
    return ks_dialect_force_index(dialect, dialect->seeks_only_when_forced ? index : NULL);
}

bool ks_folder_limit_to_statuses(ks_query *query, GError **error)
{
    /* Each is a range of the index. An OR of them would make some planners read the whole folder.
     */
    static const char *const ranges[] = {"file_type < 1", "file_type > 1",
                                         "file_type = 1 AND status IN (:file_status)"};
    if (!ks_schema_name(ks_bisheng_call_of(query)->indexes, KS_FILE_STATUS))
        return true;
    g_autofree char *hint = status_index_hint(query);
    g_autoptr(GString) sql = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++)
        g_string_append_printf(
            sql,
            "%sSELECT id FROM knowledgefile%s WHERE knowledge_id = :space_id AND %s = :prefix AND %s",
            i ? " UNION ALL " : "", hint, path_sql[ks_db_dialect(query->session.db)->id],
            ranges[i]);
    bool are_few;
    return ks_bisheng_call_limit_to_few(query, sql->str, KS_INT, &are_few, error);
}

/* `/` sorts just before the digits, so [/12/40, /12/400) is that folder and all below it. */
static void build_statement(ks_sql *sql, ks_query *query, const char *prefix,
                            const char *const *ids, size_t count)
{
    g_assert(count > 0 && count <= MAX_FOLDERS);
    const char *path = path_sql[sql->dialect->id];
    g_autofree char *hint = status_index_hint(query);

    g_string_append_printf(sql->text, "SELECT %s, status, COUNT(*) FROM knowledgefile%s WHERE ",
                           path, hint);
    for (size_t i = 0, length = MIN(ks_sql_list_length(count), MAX_FOLDERS); i < length; i++) {
        const char *id = ids[MIN(i, count - 1)];
        ks_sql_add(sql, i == 0 ? "((" : i % RANGES_PER_BRACKET ? " OR " : ") OR (");
        ks_sql_expand(sql, "knowledge_id = :space_id AND ", &query->params);
        g_string_append_printf(sql->text, "%s >= ", path);
        bind_text(sql, ks_query_keep(query, g_strconcat(prefix, "/", id, NULL)));
        g_string_append_printf(sql->text, " AND %s < ", path);
        bind_text(sql, ks_query_keep(query, g_strconcat(prefix, "/", id, "0", NULL)));
    }
    ks_sql_expand(sql, ")) AND " KS_OPAQUE("file_type = 1 AND tenant_id IN (:tenants)"),
                  &query->params);
    g_string_append_printf(sql->text, " GROUP BY %s, file_type, status", path);
}

static void add_files(const ks_folder_counts *folder_counts, ks_row row)
{
    if (!g_str_has_prefix(row[PATH].text, folder_counts->prefix) ||
        row[PATH].length <= strlen(folder_counts->prefix))
        return;
    const char *below = row[PATH].text + strlen(folder_counts->prefix) + 1;
    g_autofree char *id = g_strndup(below, strcspn(below, "/"));
    ks_file_counts *counts = g_hash_table_lookup(folder_counts->by_id, id);
    if (!counts || ks_value_is_null(&row[STATUS]))
        return;

    int64_t status = ks_value_int(&row[STATUS]), count = ks_value_int(&row[COUNT]);
    counts->succeeded += status == KS_FILE_SUCCESS ? count : 0;
    counts->processing +=
        status == KS_FILE_PROCESSING || status == KS_FILE_REBUILDING || status == KS_FILE_WAITING
            ? count
            : 0;
    counts->has_failed |= status == KS_FILE_FAILED || status == KS_FILE_VIOLATION;
    counts->has_wanted |= ks_ints_contain(folder_counts->wanted, status);
}

bool ks_folder_counts_read(ks_folder_counts *folder_counts, ks_query *query, const GPtrArray *ids,
                           GError **error)
{
    if (!folder_counts->by_id)
        folder_counts->by_id =
            ks_query_own(query, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                         (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GPtrArray) uncounted = g_ptr_array_new();
    for (guint i = 0; i < ids->len; i++) {
        if (!ks_folder_counts_find(folder_counts, ids->pdata[i])) {
            g_hash_table_insert(folder_counts->by_id, g_strdup(ids->pdata[i]),
                                g_new0(ks_file_counts, 1));
            g_ptr_array_add(uncounted, ids->pdata[i]);
        }
    }

    const ks_dialect *dialect = ks_db_dialect(query->session.db);
    size_t at_once = MIN(MAX_FOLDERS, dialect->max_values / 4);
    for (size_t done = 0; done < uncounted->len; done += at_once) {
        g_auto(ks_sql) sql;
        ks_sql_init(&sql, dialect);
        build_statement(&sql, query, folder_counts->prefix, (const char **)uncounted->pdata + done,
                        MIN(at_once, uncounted->len - done));
        g_autoptr(ks_rows) rows = ks_session_query(&query->session, &sql, error);
        if (!rows)
            return false;
        for (size_t i = 0; i < rows->count; i++)
            add_files(folder_counts, ks_rows_at(rows, i));
    }
    return true;
}
