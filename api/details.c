#include "api/details.h"

#include "api/row_json.h"

struct ks_details {
    ks_rows *rows;
    GHashTable *first; /* This maps an owner's value to its first row. */
    ks_row *next;      /* For each row, by its index, this holds the owner's next row. */
};

static guint hash_value(gconstpointer value)
{
    return g_str_hash(((const ks_value *)value)->text);
}

static gboolean same_value(gconstpointer a, gconstpointer b)
{
    return ks_value_identical(a, b);
}

static gboolean same_type_and_value(gconstpointer a, gconstpointer b)
{
    return ((const ks_value *)a)->type == ((const ks_value *)b)->type && ks_value_identical(a, b);
}

void ks_details_name_owners(ks_query *query, const ks_row *rows, size_t count, size_t column,
                            bool as_text)
{
    ks_params_begin(&query->params, "owners");
    for (size_t i = 0; i < count; i++) {
        ks_value owner = rows[i][column];
        owner.type = as_text ? KS_TEXT : owner.type;
        if (!ks_value_is_null(&rows[i][column]))
            ks_params_add(&query->params, &owner);
    }
}

static void free_details(void *data)
{
    ks_details *details = data;
    g_hash_table_unref(details->first);
    ks_rows_free(details->rows);
    g_free(details->next);
    g_free(details);
}

static ks_details *index_by_owner(ks_query *query, ks_rows *rows, bool by_type)
{
    ks_details *details = g_new(ks_details, 1);
    *details =
        (ks_details){rows, g_hash_table_new(hash_value, by_type ? same_type_and_value : same_value),
                     g_new(ks_row, rows->count)};
    /*
     * A row starts with its owner's value, so it serves as its own key. Going backward leaves each
     * owner's rows in order.
     */
    for (size_t i = rows->count; i-- > 0;) {
        ks_row row = ks_rows_at(rows, i);
        details->next[i] = ks_details_first(details, row);
        g_hash_table_add(details->first, (void *)row);
    }
    return ks_query_own(query, details, free_details);
}

void ks_details_start(ks_sql *sql, const ks_query *query, const char *fragment)
{
    ks_sql_init(sql, ks_db_dialect(query->session.db));
    ks_sql_expand(sql, fragment, &query->params);
}

bool ks_details_read(ks_query *query, ks_sql *sqls, size_t count, bool by_type,
                     const ks_details **found, GError **error)
{
    ks_rows *results[KS_MAX_TOGETHER];
    bool done = ks_query_run_together(query, sqls, count, results, error);
    for (size_t i = 0; i < count; i++) {
        ks_sql_clear(&sqls[i]);
        found[i] = done ? index_by_owner(query, results[i], by_type) : NULL;
    }
    return done;
}

const ks_rows *ks_details_rows(const ks_details *details)
{
    return details->rows;
}

ks_row ks_details_first(const ks_details *details, const ks_value *owner)
{
    return g_hash_table_lookup(details->first, owner);
}

ks_row ks_details_next(const ks_details *details, ks_row row)
{
    return details->next[(size_t)(row - ks_rows_at(details->rows, 0)) / details->rows->width];
}

void ks_details_write(const ks_details *details, const ks_value *owner, const ks_field *fields,
                      size_t count, const char *constants, GString *out)
{
    ks_json_raw(out, "[");
    for (ks_row row = ks_details_first(details, owner); row; row = ks_details_next(details, row)) {
        ks_json_next(out);
        ks_json_raw(out, "{");
        ks_json_fields(out, fields, count, row);
        ks_json_raw(out, constants ? constants : "");
        ks_json_raw(out, "}");
    }
    ks_json_raw(out, "]");
}
