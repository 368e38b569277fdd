#include "api/routes/item.h"

#include "api/row_writer.h"
#include "util/json.h"

bool ks_item_fail_not_found(GError **error)
{
    return ks_api_fail(error, KS_API_NOT_FOUND, "The list has no row with this key.");
}

bool ks_item_write(ks_query *query, const ks_digest *walk, ks_response *response, GError **error)
{
    query->page_size = 1;
    query->scan_budget = SIZE_MAX;
    g_auto(ks_scan) scan;
    ks_scan_init(&scan);
    if (!ks_scan_page(&scan, query, &(ks_position){0}, walk, error))
        return false;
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
