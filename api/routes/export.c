#include "api/routes/export.h"

#include "api/routes/csv.h"
#include "api/row_writer.h"
#include "api/scan/saved_position.h"
#include "config/reserved.h"
#include "util/json.h"

enum { NDJSON, CSV };

enum {
    /* The first part is small, because nothing is known yet about the size of a row. */
    FIRST_PART_ROWS = 125,
    MAX_PART_ROWS = 8000,
    /* Only short rows make a part this long. */
    MANY_ROWS = 4000,
    MAX_ROWS_READ_PER_ROW = 4,
    PART_BYTES = 1 << 20,
};

const char *const ks_export_formats[] = {[NDJSON] = "ndjson", [CSV] = "csv", NULL};
const char *const ks_export_media_types[] = {
    [NDJSON] = "application/x-ndjson", [CSV] = "text/csv; charset=utf-8"};

struct ks_export {
    int format;
    bool has_begun, is_complete;
    uint64_t shape; /* See shape_of(). */
    size_t part_rows;
    /* The last part's rows were short and mostly visible, so fetching them by key would not pay. */
    bool reads_full_rows;
    ks_saved_position reached;
};

ks_export *ks_export_new(void)
{
    ks_export *export = g_new0(ks_export, 1);
    export->part_rows = FIRST_PART_ROWS;
    return export;
}

void ks_export_free(ks_export *export)
{
    ks_saved_position_clear(&export->reached);
    g_free(export);
}

bool ks_export_is_complete(const ks_export *export)
{
    return export->is_complete;
}

const char *ks_export_format(const ks_export *export)
{
    return ks_export_formats[export->format];
}

static bool read_format(ks_export *export, const ks_request *request, GError **error)
{
    const char *text = ks_argument_find(request->arguments, KS_FORMAT_PARAMETER);
    export->format = text ? ks_find_choice(text, ks_export_formats, false) : NDJSON;
    return export->format >= 0 ||
           ks_api_fail(error, KS_API_BAD_PARAMETER, "format must be ndjson or csv.");
}

/* A reload or a migration may come between two parts. The order and the members must outlast it. */
static uint64_t shape_of(const ks_query *query, const ks_digest *walk, const GString *header)
{
    uint64_t shape = ks_hash_add(0, walk, sizeof *walk);
    for (size_t i = 0; i < query->keyset.n_terms; i++) {
        const ks_ordering *ordering = &query->keyset.terms[i].ordering;
        uint32_t type[] = {ordering->kind, ordering->precision};
        shape = ks_hash_add(shape, type, sizeof type);
        for (const char *const *label = ordering->labels; label && *label; label++)
            shape = ks_hash_add(shape, *label, strlen(*label) + 1);
    }
    return ks_hash_add(shape, header->str, header->len);
}

static bool write_json_line(ks_query *query, ks_row row, GString *out, GError **error)
{
    size_t start = out->len;
    ks_json_raw(out, "{");
    if (!query->list->hooks->write(query, row, out, error))
        return false;
    /* Stored JSON keeps its own white space. */
    for (char *at = out->str + start; (at = strpbrk(at, "\r\n"));)
        *at = ' ';
    ks_json_raw(out, "}\n");
    return true;
}

static void write_csv_line(ks_query *query, ks_row row, GString *out)
{
    size_t start = out->len;
    query->list->hooks->write_cells(query, row, out);
    ks_csv_end_line(out, start);
}

/* Reads a part and its details, with fewer rows if they prove too large. */
static bool read_part(ks_export *export, ks_query *query, const ks_digest *walk, ks_scan *scan,
                      GError **error)
{
    for (;; export->part_rows /= 2) {
        g_autoptr(GError) failure = NULL;
        query->page_size = export->part_rows;
        query->detail_bytes = 0;
        if (ks_scan_page(scan, query, &export->reached.position, walk, &failure) &&
            ks_query_attach(query, (const ks_row *)scan->rows->pdata, scan->rows->len, &failure))
            return true;
        if (export->part_rows == 1 ||
            !(g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_TOO_LARGE) ||
              g_error_matches(failure, KS_API_ERROR, KS_API_TOO_MANY_DETAILS))) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        ks_scan_clear(scan);
        ks_scan_init(scan);
    }
}

static bool write_part(const ks_export *export, ks_query *query, ks_scan *scan,
                       ks_response *response, GError **error)
{
    const ks_row *rows = (const ks_row *)scan->rows->pdata;
    ks_row_writer writer = ks_row_writer_start(query, response, scan, rows);
    for (guint i = 0; i < scan->rows->len; i++) {
        if (!ks_row_writer_make_room(&writer, i, error))
            return false;
        if (export->format == CSV)
            write_csv_line(query, rows[i], response->body);
        else if (!write_json_line(query, rows[i], response->body, error))
            return false;
    }
    return ks_response_charge(response, query->request->account, error);
}

/* The size only doubles or halves, so that a few prepared statements serve all parts. */
static void choose_part_rows(ks_export *export, const ks_query *query, size_t rows, size_t bytes)
{
    /* A statement for details binds a value for each row, beside those of the list's own SQL. */
    size_t max_rows = MIN(MAX_PART_ROWS, ks_db_dialect(query->session.db)->max_values / 4);
    bool is_slow = g_get_monotonic_time() - query->request->arrived >
                   (query->request->deadline - query->request->arrived) / 8;
    if (bytes > 2 * (size_t)PART_BYTES)
        export->part_rows = MAX(export->part_rows / 2, 1);
    else if (!is_slow && rows == export->part_rows && bytes < PART_BYTES / 2 &&
             2 * rows <= max_rows)
        export->part_rows *= 2;
}

bool ks_export_write(ks_query *query, const ks_digest *walk, ks_response *response, GError **error)
{
    ks_export *export = query->request->export;
    if (!read_format(export, query->request, error))
        return false;
    g_autoptr(GString) header = g_string_new(NULL);
    write_csv_line(query, NULL, header);
    uint64_t shape = shape_of(query, walk, header);
    if (export->has_begun && shape != export->shape)
        return ks_api_fail(error, KS_API_UNAVAILABLE, "The list has changed during the export.");

    if (export->reads_full_rows)
        query->keyset.n_narrow = query->keyset.n_columns;
    g_auto(ks_scan) scan;
    ks_scan_init(&scan);
    if (!read_part(export, query, walk, &scan, error))
        return false;
    GString *out = response->body;
    if (!export->has_begun && export->format == CSV)
        g_string_append_printf(out, KS_BYTE_ORDER_MARK "%s", header->str);
    response->content_type = ks_export_media_types[export->format];
    g_autoptr(GError) failure = NULL;
    if (!write_part(export, query, &scan, response, &failure)) {
        if (export->part_rows == 1 ||
            !g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_TOO_LARGE)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        /* This part is left empty, and the next has fewer rows. */
        export->part_rows /= 2;
        ks_response_reset(response, query->request->account);
        return true;
    }

    export->shape = shape;
    export->has_begun = true;
    export->is_complete = !scan.has_more;
    if (scan.has_more)
        ks_saved_position_advance(&export->reached, &scan, &query->keyset);
    choose_part_rows(export, query, scan.rows->len, out->len);
    export->reads_full_rows = MIN(scan.rows->len, export->part_rows) >= MANY_ROWS &&
                              scan.rows_read <= (size_t)scan.rows->len * MAX_ROWS_READ_PER_ROW;
    response->rows_read += scan.rows_read;
    response->rows_returned += scan.rows->len;
    g_strlcpy(response->strategy, scan.strategy, sizeof response->strategy);
    return true;
}
