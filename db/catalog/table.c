#include "db/catalog/table.h"

#include <string.h>

/* These are the columns of the dialect's `index_parts` query. */
enum { NAME, UNIQUE, PRIMARY, PARTIAL, COLUMN, DESCENDING, NULLS_MOVED, PREFIX, AS_COLUMN };

static void bind_catalog_name(ks_params *params, const ks_dialect *dialect, const char *parameter,
                              const char *written)
{
    ks_params_begin(params, parameter);
    if (!written)
        return;
    bool is_folded = dialect->folds_names_to_lower && !strchr("\"`", written[0]);
    g_autofree char *name = is_folded ? g_ascii_strdown(written, -1) : ks_unquote(written);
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
            .rules_out_ties = ks_value_int(&row[UNIQUE]) && !ks_value_int(&row[PARTIAL]),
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
    index->rules_out_ties &= part.column && ks_value_int(&row[AS_COLUMN]);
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

/* Runs one of the dialect's queries about a table. One that the dialect lacks gives no rows. */
static ks_rows *ask(ks_session *session, const char *query, const char *schema, const char *name,
                    const char *index, GError **error)
{
    if (!query)
        return ks_rows_new();
    g_auto(ks_params) params;
    ks_params_init(&params);
    bind_catalog_name(&params, ks_db_dialect(session->db), "schema", schema);
    bind_catalog_name(&params, ks_db_dialect(session->db), "name", name);
    bind_catalog_name(&params, ks_db_dialect(session->db), "index", index);
    return ks_session_select(session, query, &params, error);
}

static void add_special_column(GArray *columns, ks_row row)
{
    ks_special_column column = {
        .name = row[0].text,
        .expression = ks_value_is_null(&row[1]) ? NULL : row[1].text,
        .needs_prefix = ks_value_int(&row[2]),
        .is_counter = ks_value_int(&row[3]),
        .is_system = ks_value_int(&row[4]),
    };
    g_array_append_val(columns, column);
}

ks_table *ks_table_read(ks_session *session, const char *schema, const char *name, GError **error)
{
    const ks_dialect *dialect = ks_db_dialect(session->db);
    const ks_catalog_queries *queries = &dialect->catalog;
    g_autoptr(ks_table) table = g_new(ks_table, 1);
    *table = (ks_table){
        .schema = g_strdup(schema),
        .name = g_strdup(name),
        .folds_names_to_lower = dialect->folds_names_to_lower,
        .indexes = g_array_new(FALSE, FALSE, sizeof(ks_index)),
        .special_columns = g_array_new(FALSE, FALSE, sizeof(ks_special_column)),
    };
    g_array_set_clear_func(table->indexes, clear_index);

    g_autoptr(ks_rows) found = ask(session, queries->table, schema, name, NULL, error);
    if (found)
        table->index_rows = ask(session, queries->index_parts, schema, name, NULL, error);
    if (table->index_rows)
        table->column_rows = ask(session, queries->special_columns, schema, name, NULL, error);
    if (!table->column_rows)
        return NULL;

    table->is_known = found->count > 0;
    table->is_partitioned = table->is_known && ks_value_int(&ks_rows_at(found, 0)[0]);
    table->has_children = table->is_known && ks_value_int(&ks_rows_at(found, 0)[1]);
    table->is_materialized = table->is_known && ks_value_int(&ks_rows_at(found, 0)[2]);
    for (size_t i = 0; i < table->index_rows->count; i++)
        add_part(table->indexes, ks_rows_at(table->index_rows, i));
    for (size_t i = 0; i < table->column_rows->count; i++)
        add_special_column(table->special_columns, ks_rows_at(table->column_rows, i));
    if (dialect->indexes_hold_primary_key)
        append_primary_key(table);
    return g_steal_pointer(&table);
}

GPtrArray *ks_table_read_children(ks_session *session, const ks_table *table, GError **error)
{
    const char *query = ks_db_dialect(session->db)->catalog.children;
    g_autoptr(ks_rows) names = ask(session, query, table->schema, table->name, NULL, error);
    if (!names)
        return NULL;
    g_autoptr(GPtrArray) children = g_ptr_array_new_with_free_func((GDestroyNotify)ks_table_free);
    for (size_t i = 0; i < names->count; i++) {
        ks_row row = ks_rows_at(names, i);
        ks_table *child = ks_table_read(session, row[0].text, row[1].text, error);
        if (!child)
            return NULL;
        g_ptr_array_add(children, child);
    }
    return g_steal_pointer(&children);
}

char *ks_table_read_view(ks_session *session, const ks_table *table, GError **error)
{
    const char *query = ks_db_dialect(session->db)->catalog.view_sql;
    g_autoptr(ks_rows) found = ask(session, query, table->schema, table->name, NULL, error);
    return found ? g_strdup(found->count ? ks_rows_at(found, 0)->text : "") : NULL;
}

const ks_index *ks_table_find_index(const ks_table *table, const char *name)
{
    for (guint i = 0; i < table->indexes->len; i++)
        if (g_ascii_strcasecmp(ks_table_index(table, i)->name, name) == 0)
            return ks_table_index(table, i);
    return NULL;
}

bool ks_table_index_name_is_taken(ks_session *session, const ks_table *table, const char *name,
                                  bool *is_taken, GError **error)
{
    const char *query = ks_db_dialect(session->db)->catalog.index_name_is_taken;
    g_autoptr(ks_rows) found = ask(session, query, table->schema, table->name, name, error);
    *is_taken = (found && found->count) || ks_table_find_index(table, name);
    return found != NULL;
}

ks_rows *ks_table_read_search_indexes(ks_session *session, const ks_table *table, GError **error)
{
    const char *query = ks_db_dialect(session->db)->catalog.search_indexes;
    return ask(session, query, table->schema, table->name, NULL, error);
}

bool ks_table_names_column(const ks_table *table, const char *written, const char *column)
{
    g_autofree char *name = ks_unquote(written);
    if (!table->folds_names_to_lower)
        return g_ascii_strcasecmp(name, column) == 0;
    g_autofree char *folded = g_ascii_strdown(name, -1);
    return g_str_equal(g_str_equal(name, written) ? folded : name, column);
}

const ks_special_column *ks_table_special_column(const ks_table *table, const char *written)
{
    for (guint i = 0; i < table->special_columns->len; i++) {
        const ks_special_column *column =
            &g_array_index(table->special_columns, ks_special_column, i);
        if (ks_table_names_column(table, written, column->name))
            return column;
    }
    return NULL;
}

void ks_table_free(ks_table *table)
{
    if (!table)
        return;
    g_array_unref(table->indexes);
    g_array_unref(table->special_columns);
    ks_rows_free(table->index_rows);
    ks_rows_free(table->column_rows);
    g_free(table->schema);
    g_free(table->name);
    g_free(table);
}
