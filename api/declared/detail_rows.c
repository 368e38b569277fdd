#include "api/declared/detail_rows.h"

#include "api/row_json.h"
#include "api/row_writer.h"

/* An ordinary page has fewer bytes of one detail, and saves the time of looking for escapes. */
enum { UNMEASURED_BYTES = 16 << 10 };

static void select_parents(ks_sql *sql, const ks_keyset *keyset, size_t column, const ks_row *rows,
                           size_t count)
{
    ks_layout layout = ks_keyset_layout(keyset, false);
    g_autofree ks_position *positions = g_new(ks_position, count);
    for (size_t i = 0; i < count; i++)
        ks_position_at(&positions[i], keyset, &layout, rows[i]);

    ks_keyset parents = *keyset;
    ks_keyset_select(&parents, &keyset->columns[column], 1, 1);
    parents.n_probes = 0;
    /* If the key is enough, a row that has just stopped matching a filter keeps its details. */
    for (size_t i = 0; keyset->key_indexed && i < keyset->n_sources; i++)
        parents.sources[i].where = NULL;
    ks_keyset_fetch(sql, &parents, &(ks_layout){.n_columns = 1, .width = 1}, positions, count);
}

static void start_statement(ks_sql *sql, ks_query *query, const ks_detail *detail,
                            const ks_row *rows, size_t count)
{
    if (!detail->after_parents)
        ks_details_name_owners(query, rows, count, detail->parent, false);
    ks_details_start(sql, query, detail->sql);
    if (detail->after_parents) {
        select_parents(sql, &query->keyset, detail->parent, rows, count);
        ks_sql_expand(sql, detail->after_parents, &query->params);
    }
}

/* Half of a statement's values are left to the list's own SQL, and lists of keys are padded. */
static size_t rows_per_statement(const ks_query *query, const ks_detail *detail)
{
    size_t n_keys = 0;
    for (size_t i = 0; i < query->keyset.n_terms; i++)
        n_keys += query->keyset.terms[i].is_key;
    return detail->after_parents ? ks_db_dialect(query->session.db)->max_values / 3 / MAX(n_keys, 1)
                                 : SIZE_MAX;
}

static bool fail_too_many(const ks_detail *detail, GError **error)
{
    return ks_api_fail(error, KS_API_TOO_MANY_DETAILS, "The page has more than %d entries in %s.",
                       KS_MAX_DETAILS, detail->name);
}

typedef struct {
    size_t entries, bytes, written_bytes;
} page_total;

/* Rows may share a parent, so a page can hold far more details than were read. */
static bool add_to_total(page_total *total, const ks_detail *detail, const ks_details *found,
                         ks_row owner, GError **error)
{
    for (ks_row row = ks_details_first(found, &owner[detail->parent]); row;
         row = ks_details_next(found, row)) {
        total->entries++;
        for (guint i = 1; i < detail->fields->len; i++) {
            total->bytes += row[i].length;
            total->written_bytes +=
                total->bytes > UNMEASURED_BYTES ? ks_written_size(&row[i]) : row[i].length;
        }
    }
    return total->entries <= KS_MAX_DETAILS ? ks_page_has_room(total->bytes, error)
                                            : fail_too_many(detail, error);
}

/* Returns about what one entry takes in JSON, apart from its values. */
static size_t names_size(const ks_detail *detail)
{
    size_t size = 0;
    for (guint i = 1; i < detail->fields->len; i++) {
        const char *name = g_array_index(detail->fields, ks_field, i).name;
        size += strlen("\"\":\"\",") + (name ? strlen(name) : 0);
    }
    return size;
}

static bool check_result(ks_query *query, const ks_detail *detail, const ks_details *found,
                         GError **error)
{
    const ks_rows *result = ks_details_rows(found);
    return ks_query_confirm_schema(query, result->signature, error) &&
           (result->count <= KS_MAX_DETAILS || fail_too_many(detail, error));
}

/* Reads as many details as can be sent together. */
static bool read_group(ks_query *query, const ks_detail *details, size_t n_details,
                       const ks_row *rows, size_t count, const ks_details **by_row, GError **error)
{
    bool types_differ = ks_db_dialect(query->session.db)->is_dynamically_typed;
    size_t most_rows = count;
    for (size_t k = 0; k < n_details; k++)
        most_rows = MIN(most_rows, rows_per_statement(query, &details[k]));

    page_total totals[KS_MAX_TOGETHER] = {0};
    for (size_t first = 0; first < count; first += most_rows) {
        size_t length = MIN(count - first, most_rows);
        ks_sql sqls[KS_MAX_TOGETHER];
        const ks_details *found[KS_MAX_TOGETHER];
        for (size_t k = 0; k < n_details; k++)
            start_statement(&sqls[k], query, &details[k], rows + first, length);
        if (!ks_details_read(query, sqls, n_details, types_differ, found, error))
            return false;
        for (size_t k = 0; k < n_details; k++) {
            if (!check_result(query, &details[k], found[k], error))
                return false;
            for (size_t i = first; i < first + length; i++) {
                by_row[k * count + i] = found[k];
                if (!add_to_total(&totals[k], &details[k], found[k], rows[i], error))
                    return false;
            }
        }
    }
    for (size_t k = 0; k < n_details; k++)
        query->detail_bytes +=
            totals[k].written_bytes + totals[k].entries * names_size(&details[k]);
    return true;
}

bool ks_detail_rows_read(ks_query *query, const GArray *details, const ks_row *rows, size_t count,
                         const ks_details **by_row, GError **error)
{
    for (size_t first = 0; first < details->len; first += KS_MAX_TOGETHER)
        if (!read_group(query, &g_array_index(details, ks_detail, first),
                        MIN(details->len - first, KS_MAX_TOGETHER), rows, count,
                        by_row + first * count, error))
            return false;
    return true;
}

void ks_detail_rows_write(const ks_detail *detail, const ks_details *found, ks_row row,
                          GString *out)
{
    const ks_field *fields = (const ks_field *)detail->fields->data;
    const ks_value *owner = &row[detail->parent];
    if (!detail->is_plain) {
        ks_details_write(found, owner, fields, detail->fields->len, NULL, out);
        return;
    }
    ks_json_raw(out, "[");
    for (ks_row at = ks_details_first(found, owner); at; at = ks_details_next(found, at)) {
        ks_json_next(out);
        ks_json_value(out, &at[1], fields[1].type);
    }
    ks_json_raw(out, "]");
}
