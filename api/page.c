#include "api/page.h"

#include "api/routes/count.h"
#include "api/routes/export.h"
#include "api/routes/item.h"
#include "api/row_writer.h"
#include "api/scan/signature.h"
#include "config/reserved.h"
#include "util/json.h"

/* A migration makes several changes in a row, so one retry may not be enough. */
enum { MAX_ATTEMPTS = 6 };

typedef struct {
    const ks_pager *pager;
    ks_query *query;
    ks_response *response;
    ks_cursor from; /* This is the request's cursor, or the start of the list if it has none. */
    /* This has the name and the context that all cursors of this walk share. */
    ks_cursor base_cursor;
    ks_scan scan;
} page_writer;

static void page_writer_clear(page_writer *page)
{
    ks_cursor_clear(&page->from);
    ks_scan_clear(&page->scan);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(page_writer, page_writer_clear)

static void identify_walk(page_writer *page)
{
    ks_query *query = page->query;
    page->base_cursor.name =
        ks_query_keep(query, g_strconcat(query->list->name, "|", query->sort, NULL));
    ks_query_bind(query, "list", page->base_cursor.name);
    page->base_cursor.context =
        ks_digest_of(query->cursor_binding->str, query->cursor_binding->len);
}

static bool open_cursor(page_writer *page, GError **error)
{
    ks_query *query = page->query;
    const char *token = ks_argument_find(query->request->arguments, KS_CURSOR_PARAMETER);
    if (!token || !token[0])
        return true;
    if (!ks_cursor_open(&page->from, token, page->pager->keyring, error))
        return false;
    if (memcmp(&page->from.context, &page->base_cursor.context, sizeof(ks_digest)) != 0 ||
        page->from.position.count != query->keyset.n_terms)
        return ks_api_fail(error, KS_API_BAD_CURSOR,
                           "The cursor belongs to another list, sort, filter or caller.");
    query->was_refused_by_type = !ks_cursor_check_types(&page->from, &query->keyset, error);
    return !query->was_refused_by_type &&
           (!page->from.is_abridged || ks_scan_restore(&page->scan, query, &page->from, error));
}

static ks_cursor cursor_at(const page_writer *page, size_t row)
{
    ks_cursor cursor = page->base_cursor;
    ks_position_at(&cursor.position, &page->query->keyset, &page->scan.layout,
                   page->scan.rows->pdata[row]);
    return cursor;
}

/* Returns the cursor that continues in the direction in which this page was read. */
static ks_cursor continuing_cursor(const page_writer *page)
{
    g_assert(page->scan.stopped_early || page->scan.rows->len > 0);
    ks_cursor cursor =
        page->scan.stopped_early ? page->base_cursor : cursor_at(page, page->scan.rows->len - 1);
    if (page->scan.stopped_early) {
        cursor.position = page->scan.end;
        cursor.at_hidden_row = true;
    }
    cursor.position.backward = page->from.position.backward;
    return cursor;
}

/*
 * Returns the cursor for the opposite direction. It starts at the first row that was read, or, if
 * the page is empty, on the other side of the request's position.
 */
static ks_cursor reversing_cursor(const page_writer *page)
{
    ks_cursor cursor = page->scan.rows->len ? cursor_at(page, 0) : page->from;
    if (page->scan.rows->len == 0)
        cursor.position.inclusive = !page->from.position.inclusive;
    cursor.position.backward = !page->from.position.backward;
    return cursor;
}

/* The link is only a query string, so it resolves against whatever address the client used. */
static void add_link(page_writer *page, const char *token, size_t length, const char *relation)
{
    g_autofree char *earlier = page->response->link;
    GString *link = g_string_sized_new(512);
    g_string_append(link, earlier ? earlier : "");
    g_string_append(link, earlier ? ", <?" : "<?");

    const GArray *arguments = page->query->request->arguments;
    for (guint i = 0; i < arguments->len; i++) {
        const ks_argument *argument = &g_array_index(arguments, ks_argument, i);
        if (g_str_equal(argument->name, KS_CURSOR_PARAMETER))
            continue;
        g_string_append_uri_escaped(link, argument->name, NULL, FALSE);
        g_string_append_c(link, '=');
        g_string_append_uri_escaped(link, argument->value, NULL, FALSE);
        g_string_append_c(link, '&');
    }
    g_string_append(link, KS_CURSOR_PARAMETER "=");
    g_string_append_len(link, token, (gssize)length);
    g_string_append(link, ">; rel=\"");
    g_string_append(link, relation);
    g_string_append_c(link, '"');
    page->response->link = g_string_free(link, FALSE);
}

static bool write_cursor(page_writer *page, const char *relation, const ks_cursor *cursor,
                         GError **error)
{
    GString *out = page->response->body;
    ks_json_raw(out, ",\"");
    ks_json_raw(out, relation);
    ks_json_raw(out, cursor ? "_cursor\":\"" : "_cursor\":null");
    if (!cursor)
        return true;

    size_t start = out->len;
    if (!ks_cursor_seal(cursor, &page->query->keyset, page->pager->keyring, out, error))
        return false;
    if (page->query->list->pages_backward)
        add_link(page, out->str + start, out->len - start, relation);
    ks_json_raw(out, "\"");
    return true;
}

static void format_key(const page_writer *page, ks_row row, char *out, size_t size)
{
    const ks_keyset *keyset = &page->query->keyset;
    for (size_t i = 0; i < keyset->n_terms; i++) {
        if (keyset->terms[i].is_key && keyset->terms[i].sql) {
            g_strlcat(out, out[0] ? "," : "", size);
            g_strlcat(out, row[page->scan.layout.term_at[i]].text, size);
        }
    }
}

static bool write_rows(page_writer *page, GError **error)
{
    ks_query *query = page->query;
    ks_response *response = page->response;
    size_t count = page->scan.rows->len;
    if (count == 0)
        return true;

    g_autofree ks_row *rows = g_new(ks_row, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = page->scan.rows->pdata[page->from.position.backward ? count - 1 - i : i];
    if (!ks_query_attach(query, rows, count, error))
        return false;

    ks_row_writer writer = ks_row_writer_start(query, response, &page->scan, rows);
    for (size_t i = 0; i < count; i++) {
        if (!ks_row_writer_make_room(&writer, i, error))
            return false;
        ks_json_raw(response->body, i ? ",{" : "{");
        if (!query->list->hooks->write(query, rows[i], response->body, error))
            return false;
        ks_json_raw(response->body, "}");
    }
    response->rows_returned = count;
    format_key(page, rows[0], response->first_key, sizeof response->first_key);
    format_key(page, rows[count - 1], response->last_key, sizeof response->last_key);
    return true;
}

static bool write_page(page_writer *page, GError **error)
{
    ks_query *query = page->query;
    GString *out = page->response->body;
    if (!open_cursor(page, error) ||
        !ks_scan_page(&page->scan, query, &page->from.position, &page->base_cursor.context, error))
        return false;
    page->response->rows_read = page->scan.rows_read;
    g_strlcpy(page->response->strategy, page->scan.strategy, sizeof page->response->strategy);

    ks_json_raw(out, "{\"data\":[");
    if (!write_rows(page, error))
        return false;

    ks_cursor continuing, reversing;
    const ks_cursor *next = NULL, *previous = NULL;
    bool backward = page->from.position.backward;
    if (page->scan.has_more) {
        continuing = continuing_cursor(page);
        *(backward ? &previous : &next) = &continuing;
    }
    if (page->from.position.count && query->list->pages_backward) {
        reversing = reversing_cursor(page);
        *(backward ? &next : &previous) = &reversing;
    }

    ks_json_raw(out, "],\"page_size\":");
    ks_json_int(out, (int64_t)query->page_size);
    ks_json_raw(out, ",\"has_more\":");
    ks_json_bool(out, next != NULL);
    if (!write_cursor(page, "next", next, error) ||
        (query->list->pages_backward && !write_cursor(page, "prev", previous, error)))
        return false;
    ks_json_raw(out, "}");
    return true;
}

static bool write_route(page_writer *page, GError **error)
{
    static bool (*const writers[])(ks_query *, const ks_digest *, ks_response *, GError **) = {
        [KS_ROUTE_COUNT] = ks_count_write,
        [KS_ROUTE_EXPORT] = ks_export_write,
        [KS_ROUTE_ITEM] = ks_item_write,
    };
    ks_route route = page->query->request->route;
    identify_walk(page);
    return route == KS_ROUTE_PAGE
               ? write_page(page, error)
               : writers[route](page->query, &page->base_cursor.context, page->response, error);
}

static bool write_answer(const ks_pager *pager, ks_query *query, ks_response *response,
                         GError **error)
{
    const ks_list *list = query->list;
    query->scan_budget = list->scans_to_the_end ? SIZE_MAX : pager->scan_budget;
    if (!list->hooks->prepare(query, error))
        return false;

    g_auto(page_writer) page = {.pager = pager, .query = query, .response = response};
    ks_scan_init(&page.scan);
    g_string_assign(response->body, list->before ? list->before : "");
    response->content_type = "application/json";
    if (list->write_whole ? !list->write_whole(query, response->body, error)
                          : !write_route(&page, error))
        return false;
    ks_json_raw(response->body, list->after ? list->after : "");
    response->status = 200;
    return ks_response_charge(response, query->request->account, error);
}

static void discard_answer(const ks_request *request, ks_response *response)
{
    ks_response_reset(response, request->account);
    /* An export keeps the number of rows that it has sent in earlier parts. */
    if (!request->export)
        response->rows_returned = 0;
    response->first_key[0] = response->last_key[0] = '\0';
}

static void write_error(const ks_query *query, const GError *error, ks_response *response)
{
    if (query->list->write_error) {
        query->list->write_error(query, error, response);
    } else {
        ks_problem problem = ks_problem_of(error);
        ks_problem_write(&problem, response);
    }
    if (response->status >= 500)
        response->fault = g_strdup(error->message);
}

/* A change of schema can show as almost any error, so the list is asked whether there was one. */
static bool is_due_to_schema(ks_query *query, const GError *error)
{
    if (g_error_matches(error, KS_DB_ERROR, KS_DB_ERROR_SCHEMA))
        return true;
    bool may_be = query->was_refused_by_type ||
                  (error->domain == KS_DB_ERROR && !ks_db_is_unavailable(error));
    g_autoptr(GError) change = NULL;
    return may_be && !ks_query_confirm_schema(query, KS_SIGNATURE_OF_FAILURE, &change) &&
           g_error_matches(change, KS_DB_ERROR, KS_DB_ERROR_SCHEMA);
}

/* A count takes too long to risk repeating it, and an export cannot take a part back. */
static bool is_cheap_to_repeat(ks_route route)
{
    return route == KS_ROUTE_PAGE || route == KS_ROUTE_ITEM;
}

static bool confirm_permissions(ks_query *query)
{
    const ks_hooks *hooks = query->list->hooks;
    ks_session_end(&query->session);
    return !hooks->confirm_permissions || hooks->confirm_permissions(query);
}

/*
 * Returns false if there is no memory for the answer now. That error is written too, because a list
 * can word an error only while it has the query.
 */
static bool try_to_answer(const ks_pager *pager, const ks_list *list, const ks_request *request,
                          ks_response *response)
{
    for (unsigned attempts = 1;; attempts++) {
        g_auto(ks_query) query;
        g_autoptr(GError) error = NULL;
        int64_t began = g_get_monotonic_time();
        ks_query_init(&query, list, request, pager->db);
        query.may_be_provisional = attempts == 1 && is_cheap_to_repeat(request->route);
        bool succeeded = write_answer(pager, &query, response, &error);
        response->statements += query.session.statements;
        bool is_confirmed = confirm_permissions(&query);
        if (succeeded && is_confirmed)
            return true;
        discard_answer(request, response);
        if (!is_confirmed)
            continue;
        bool lacks_memory = g_error_matches(error, KS_DB_ERROR, KS_DB_ERROR_NO_MEMORY);
        if (lacks_memory || attempts == MAX_ATTEMPTS || !is_due_to_schema(&query, error) ||
            !ks_schema_watch_read_since(list->schema_watch, &query.session, began, &error)) {
            write_error(&query, error, response);
            return !lacks_memory;
        }
    }
}

/* Takes the error back, unless the wait is in vain. */
static bool wait_for_memory(const ks_request *request, ks_response *response)
{
    g_autoptr(GError) error = NULL;
    bool has_room =
        ks_account_wait(request->account, request->request_context, request->deadline, &error);
    g_free(response->fault);
    response->fault = has_room ? NULL : g_strdup(error->message);
    if (has_room)
        discard_answer(request, response);
    return has_room;
}

void ks_page_answer(const ks_pager *pager, const ks_list *list, const ks_request *request,
                    ks_response *response)
{
    ks_response_reset(response, request->account);
    while (!try_to_answer(pager, list, request, response) && wait_for_memory(request, response))
        continue;
    ks_account_settle(request->account);
}
