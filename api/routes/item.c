#include "api/routes/item.h"

#include "api/row_writer.h"
#include "util/json.h"

bool ks_item_fail_not_found(GError **error)
{
    return ks_api_fail(error, KS_API_NOT_FOUND, "The list has no row with this key.");
}

/*
 * A field, a sort or a filter can fail on a row before that row is checked, as a vector of the
 * wrong length does. Only a caller who may see the row is told so, since a missing row never fails.
 */
static bool fail_scan(ks_query *query, GError *failure, GError **error)
{
    if (!g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_VALUE) &&
        !g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_QUERY)) {
        g_propagate_error(error, failure);
        return false;
    }
    /* The failure may have spoilt a transaction. */
    ks_session_end(&query->session);
    bool is_visible = false;
    g_autoptr(GError) second = NULL;
    if (!query->list->hooks->find_key(query, &is_visible, &second) &&
        !g_error_matches(second, KS_DB_ERROR, KS_DB_ERROR_VALUE)) {
        g_propagate_error(error, g_steal_pointer(&second));
    } else if (is_visible) {
        g_propagate_error(error, g_steal_pointer(&failure));
    } else {
        query->was_refused_by_type = true;
        ks_item_fail_not_found(error);
    }
    g_clear_error(&failure);
    return false;
}

bool ks_item_write(ks_query *query, const ks_digest *walk, ks_response *response, GError **error)
{
    query->page_size = 1;
    query->scan_budget = SIZE_MAX;
    g_auto(ks_scan) scan;
    ks_scan_init(&scan);
    GError *failure = NULL;
    if (!ks_scan_page(&scan, query, &(ks_position){0}, walk, &failure))
        return fail_scan(query, failure, error);
    response->rows_read = scan.rows_read;
    if (scan.rows->len == 0)
        return ks_item_fail_not_found(error);
    if (scan.has_more)
        return ks_api_fail(error, KS_API_DUPLICATE_KEY,
                           "Two rows have this key. The list's key must be unique.");

    ks_row row = scan.rows->pdata[0];
    if (!ks_query_attach(query, &row, 1, error))
        return false;
    ks_row_writer writer = ks_row_writer_start(query, response, &scan, &row);
    if (!ks_row_writer_make_room(&writer, 0, error))
        return false;
    ks_json_raw(response->body, "{");
    if (!query->list->hooks->write(query, row, response->body, error))
        return false;
    ks_json_raw(response->body, "}");
    response->rows_returned = 1;
    return true;
}
