#include "api/page.h"

#include "api/scan/scan.h"
#include "config/reserved.h"
#include "util/json.h"

typedef struct {
    const ks_pager *pager;
    ks_query *query;
    ks_response *response;
    ks_cursor given; /* at the start of the list if the request has none */
    ks_cursor blank; /* with the name and context of this walk */
    ks_scan scan;
} page;

static void page_clear(page *p)
{
    ks_cursor_clear(&p->given);
    ks_scan_clear(&p->scan);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(page, page_clear)

static bool open_cursor(page *p, GError **error)
{
    ks_query *query = p->query;
    p->blank.name = ks_query_keep(query, g_strconcat(query->list->name, "|", query->sort, NULL));
    ks_query_bind(query, "list", p->blank.name);
    p->blank.context = ks_digest_of(query->cursor_binding->str, query->cursor_binding->len);

    const char *token = ks_argument_find(query->request->arguments, KS_CURSOR_PARAMETER);
    if (!token || !token[0])
        return true;
    if (!ks_cursor_open(&p->given, token, p->pager->keyring, error))
        return false;
    if (memcmp(&p->given.context, &p->blank.context, sizeof(ks_digest)) != 0 ||
        p->given.position.count != query->keyset.n_terms)
        return ks_api_fail(error, KS_API_BAD_CURSOR,
                           "The cursor belongs to another list, sort, filter or caller.");
    return !p->given.is_abridged || ks_scan_restore(&p->scan, query, &p->given, error);
}

static ks_cursor cursor_at(const page *p, size_t row)
{
    ks_cursor cursor = p->blank;
    ks_position_at(&cursor.position, &p->query->keyset, &p->scan.layout, p->scan.rows->pdata[row]);
    return cursor;
}

/* Continues in the direction of travel. */
static ks_cursor cursor_onward(const page *p)
{
    ks_cursor cursor = p->scan.stopped_early ? p->blank : cursor_at(p, p->scan.rows->len - 1);
    if (p->scan.stopped_early) {
        cursor.position = p->scan.end;
        cursor.at_hidden_row = true;
    }
    cursor.position.backward = p->given.position.backward;
    return cursor;
}

/* Turns round: from the page's first row, or from the other side of the given position. */
static ks_cursor cursor_back(const page *p)
{
    ks_cursor cursor = p->scan.rows->len ? cursor_at(p, 0) : p->given;
    if (p->scan.rows->len == 0)
        cursor.position.inclusive = !p->given.position.inclusive;
    cursor.position.backward = !p->given.position.backward;
    return cursor;
}

/* A link that is only a query resolves against whatever address the client used. */
static void add_link(page *p, const char *token, size_t length, const char *relation)
{
    g_autofree char *earlier = p->response->link;
    GString *link = g_string_sized_new(512);
    g_string_append(link, earlier ? earlier : "");
    g_string_append(link, earlier ? ", <?" : "<?");

    const GArray *arguments = p->query->request->arguments;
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
    p->response->link = g_string_free(link, FALSE);
}

static bool write_cursor(page *p, const char *relation, const ks_cursor *cursor, GError **error)
{
    GString *out = p->response->body;
    ks_json_raw(out, ",\"");
    ks_json_raw(out, relation);
    ks_json_raw(out, cursor ? "_cursor\":\"" : "_cursor\":null");
    if (!cursor)
        return true;

    size_t start = out->len;
    if (!ks_cursor_seal(cursor, &p->query->keyset, p->pager->keyring, out, error))
        return false;
    if (p->query->list->pages_backward)
        add_link(p, out->str + start, out->len - start, relation);
    ks_json_raw(out, "\"");
    return true;
}

static void note_key(const page *p, ks_row row, char *out, size_t size)
{
    const ks_keyset *keyset = &p->query->keyset;
    for (size_t i = 0; i < keyset->n_terms; i++) {
        if (keyset->terms[i].is_key && keyset->terms[i].sql) {
            g_strlcat(out, out[0] ? "," : "", size);
            g_strlcat(out, row[p->scan.layout.term_at[i]].text, size);
        }
    }
}

static bool write_rows(page *p, GError **error)
{
    ks_query *query = p->query;
    ks_response *response = p->response;
    size_t count = p->scan.rows->len;
    if (count == 0)
        return true;

    g_autofree ks_row *rows = g_new(ks_row, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = p->scan.rows->pdata[p->given.position.backward ? count - 1 - i : i];
    if (query->list->hooks->attach && !query->list->hooks->attach(query, rows, count, error))
        return false;
    ks_session_end(&query->session);

    for (size_t i = 0; i < count; i++) {
        ks_json_raw(response->body, i ? ",{" : "{");
        if (!query->list->hooks->write(query, rows[i], response->body, error))
            return false;
        ks_json_raw(response->body, "}");
    }
    response->rows_returned = count;
    note_key(p, rows[0], response->first_key, sizeof response->first_key);
    note_key(p, rows[count - 1], response->last_key, sizeof response->last_key);
    return true;
}

static bool write_page(page *p, GError **error)
{
    ks_query *query = p->query;
    GString *out = p->response->body;
    if (!open_cursor(p, error) ||
        !ks_scan_page(&p->scan, query, &p->given.position, &p->blank.context, error))
        return false;
    p->response->rows_read = p->scan.rows_read;

    ks_json_raw(out, "{\"data\":[");
    if (!write_rows(p, error))
        return false;

    ks_cursor onward, back;
    const ks_cursor *next = NULL, *previous = NULL;
    bool backward = p->given.position.backward;
    if (p->scan.has_more) {
        onward = cursor_onward(p);
        *(backward ? &previous : &next) = &onward;
    }
    if (p->given.position.count && query->list->pages_backward) {
        back = cursor_back(p);
        *(backward ? &next : &previous) = &back;
    }

    ks_json_raw(out, "],\"page_size\":");
    ks_json_int(out, (int64_t)query->page_size);
    ks_json_raw(out, ",\"has_more\":");
    ks_json_bool(out, next != NULL);
    if (!write_cursor(p, "next", next, error) ||
        (query->list->pages_backward && !write_cursor(p, "prev", previous, error)))
        return false;
    ks_json_raw(out, "}");
    return true;
}

static bool write_answer(const ks_pager *pager, ks_query *query, ks_response *response,
                         GError **error)
{
    const ks_list *list = query->list;
    query->scan_budget = list->scans_to_the_end ? SIZE_MAX : pager->scan_budget;
    if (!list->hooks->prepare(query, error))
        return false;

    g_auto(page) p = {.pager = pager, .query = query, .response = response};
    ks_scan_init(&p.scan);
    g_string_assign(response->body, list->before ? list->before : "");
    if (list->write_whole ? !list->write_whole(query, response->body, error)
                          : !write_page(&p, error))
        return false;
    ks_json_raw(response->body, list->after ? list->after : "");
    response->status = 200;
    response->content_type = "application/json";
    return true;
}

static void write_error(const ks_query *query, const GError *error, ks_response *response)
{
    g_clear_pointer(&response->link, g_free);
    response->rows_returned = 0;
    response->first_key[0] = response->last_key[0] = '\0';
    if (query->list->write_error) {
        query->list->write_error(query, error, response);
    } else {
        ks_problem problem = ks_problem_of(error);
        ks_problem_write(&problem, response);
    }
    if (response->status >= 500)
        response->fault = g_strdup(error->message);
}

void ks_page_answer(const ks_pager *pager, const ks_list *list, const ks_request *request,
                    ks_response *response)
{
    for (unsigned attempts = 1;; attempts++) {
        g_auto(ks_query) query;
        g_autoptr(GError) error = NULL;
        ks_query_init(&query, list, request, pager->db);
        bool done = write_answer(pager, &query, response, &error);
        response->statements += query.session.statements;
        if (done)
            return;
        if (!ks_schema_watch_recover(list->schema_watch, &query.session, error, attempts)) {
            write_error(&query, error, response);
            return;
        }
    }
}
