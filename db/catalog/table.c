#include "db/catalog/table.h"

#include <string.h>

/* These are the columns of the dialect's `index_parts` query. */
enum { NAME, UNIQUE, PRIMARY, PARTIAL, COLUMN, DESCENDING, NULLS_MOVED, PREFIX };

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
    if (!dialect->catalog.table)
        return g_steal_pointer(&table);

    g_auto(ks_params) params;
    ks_params_init(&params);
    bind_catalog_name(&params, dialect, "schema", schema);
    bind_catalog_name(&params, dialect, "name", name);
    g_autoptr(ks_rows) found = ks_session_select(session, dialect->catalog.table, &params, error);
    if (found)
        table->rows = ks_session_select(session, dialect->catalog.index_parts, &params, error);
    if (!table->rows)
        return NULL;

    table->is_known = found->count > 0;
    for (size_t i = 0; i < table->rows->count; i++)
        add_part(table->indexes, ks_rows_at(table->rows, i));
    if (dialect->indexes_hold_primary_key)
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
