#include "db/sql/keyset.h"

#include <string.h>

#include "db/sql/branch.h"

/* SQLite refuses an expression that is 1,000 levels deep, so a long chain of ORs is grouped. */
enum { KEYS_PER_BRACKET = 32 };

ks_layout ks_keyset_layout(const ks_keyset *keyset, bool narrow)
{
    g_assert(keyset->n_terms <= KS_MAX_TERMS && keyset->n_narrow <= keyset->n_columns);
    ks_layout layout = {.n_columns = narrow ? keyset->n_narrow : keyset->n_columns};
    layout.width = layout.n_columns;
    for (size_t i = 0; i < keyset->n_terms; i++) {
        const char *sql = keyset->terms[i].sql;
        size_t at = sql ? 0 : layout.n_columns;
        while (at < layout.n_columns && strcmp(keyset->columns[at].sql, sql) != 0)
            at++;
        layout.term_at[i] = at < layout.n_columns ? at : layout.width++;
    }
    layout.first_probe = layout.width;
    layout.width += keyset->n_probes;
    return layout;
}

void ks_position_at(ks_position *position, const ks_keyset *keyset, const ks_layout *layout,
                    ks_row row)
{
    for (size_t i = 0; i < keyset->n_terms; i++)
        position->values[i] = row[layout->term_at[i]];
    position->count = keyset->n_terms;
    position->inclusive = false;
}

static bool belongs_to(const ks_keyset *keyset, const ks_source *source, const ks_position *row)
{
    for (size_t i = 0; i < keyset->n_terms; i++)
        if (!keyset->terms[i].sql && ks_value_int(&row->values[i]) != source->rank)
            return false;
    return true;
}

void ks_keyset_rows_at(ks_sql *sql, const ks_keyset *keyset, const ks_position *position)
{
    ks_keyset only_terms = *keyset;
    only_terms.n_columns = only_terms.n_narrow = only_terms.n_probes = 0;
    ks_layout layout = ks_keyset_layout(&only_terms, false);
    const ks_keyset_builder builder = ks_builder_start(sql, &only_terms, &layout, false);
    const ks_source *source = keyset->sources;
    while (!belongs_to(keyset, source, position))
        source++;
    g_assert(source < keyset->sources + keyset->n_sources);

    ks_builder_add_select(&builder, &(ks_branch){.source = source}, true);
    const char *separator = " WHERE ";
    for (size_t i = 0; i < keyset->n_terms; i++) {
        if (keyset->terms[i].sql) {
            add(&builder, separator);
            ks_builder_add_equality(&builder, &keyset->terms[i], &position->values[i]);
            separator = " AND ";
        }
    }
    if (source->where) {
        add(&builder, " AND ");
        ks_builder_add_condition(&builder, source->where, false);
    }
    ks_sql_add_limit(builder.sql, 2);
}

/* Writes `key IN (...)` where that is enough, and otherwise `(a = ? AND b = ?) OR ...`. */
static void add_keys(const ks_keyset_builder *builder, const GPtrArray *rows)
{
    const ks_keyset *keyset = builder->keyset;
    size_t keys[KS_MAX_TERMS] = {0}, n_keys = 0;
    for (size_t i = 0; i < keyset->n_terms; i++)
        if (keyset->terms[i].is_key && keyset->terms[i].sql)
            keys[n_keys++] = i;

    g_assert(n_keys > 0);
    bool is_list = n_keys == 1 && !keyset->terms[keys[0]].operators;
    for (guint i = 0; i < rows->len && is_list; i++)
        is_list = !ks_value_is_null(&((const ks_position *)rows->pdata[i])->values[keys[0]]);
    if (is_list) {
        g_autofree ks_value *values = g_new(ks_value, rows->len);
        for (guint i = 0; i < rows->len; i++)
            values[i] = ((const ks_position *)rows->pdata[i])->values[keys[0]];
        expand(builder, keyset->terms[keys[0]].sql);
        add(builder, " IN (");
        ks_sql_bind_list(builder->sql, values, rows->len);
        add(builder, ")");
        return;
    }
    for (size_t i = 0; i < ks_sql_list_length(rows->len); i++) {
        const ks_position *row = rows->pdata[MIN(i, rows->len - 1)];
        add(builder, i == 0 ? "((" : i % KEYS_PER_BRACKET ? " OR " : ") OR (");
        for (size_t k = 0; k < n_keys; k++) {
            add(builder, k ? " AND " : NULL);
            ks_builder_add_equality(builder, &keyset->terms[keys[k]], &row->values[keys[k]]);
        }
    }
    add(builder, "))");
}

void ks_keyset_fetch(ks_sql *sql, const ks_keyset *keyset, const ks_layout *layout,
                     const ks_position *positions, size_t count)
{
    size_t start = sql->text->len;
    /* There is no ORDER BY, so the aliases need no padding. */
    const ks_keyset_builder builder = {.sql = sql, .keyset = keyset, .layout = layout};
    g_autoptr(GPtrArray) rows = g_ptr_array_sized_new(count);
    for (const ks_source *source = keyset->sources; source < keyset->sources + keyset->n_sources;
         source++) {
        g_ptr_array_set_size(rows, 0);
        for (size_t i = 0; i < count; i++)
            if (belongs_to(keyset, source, &positions[i]))
                g_ptr_array_add(rows, (void *)&positions[i]);
        if (rows->len == 0)
            continue;

        add(&builder, sql->text->len > start ? " UNION ALL " : NULL);
        ks_builder_add_select(&builder, &(ks_branch){.source = source}, false);
        add(&builder, " WHERE ");
        add_keys(&builder, rows);
        if (source->where) {
            add(&builder, " AND ");
            ks_builder_add_condition(&builder, source->where, keyset->key_indexed);
        }
    }
}
