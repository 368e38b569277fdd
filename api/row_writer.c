#include "api/row_writer.h"

enum {
    LARGE_PAGE = 1 << 20,
    /* Shorter values are not measured. The margin covers them, and the names of the members. */
    LONG_VALUE = 4 << 10,
    MARGIN = 64 << 10,
};

ks_row_writer ks_row_writer_start(ks_query *query, ks_response *response, ks_scan *scan,
                                  const ks_row *rows)
{
    const ks_account *account = query->request->account;
    bool is_large = account && account->used + query->detail_bytes > LARGE_PAGE;
    return (ks_row_writer){query, response, scan, rows, .is_large = is_large};
}

static void record_needs(const ks_row_writer *writer, ks_rows *result)
{
    const ks_scan *scan = writer->scan;
    ks_rows_need_until(result, writer->rows[0], scan->layout.width, SIZE_MAX);
    if (scan->stopped_early)
        ks_rows_need_until(result, scan->end.values, scan->end.count, SIZE_MAX);
    for (size_t i = scan->rows->len; i-- > 0;)
        ks_rows_need_until(result, writer->rows[i], scan->layout.width, i);
}

static void free_written_rows(ks_row_writer *writer, size_t index)
{
    const GPtrArray *results = writer->scan->results;
    for (guint i = 0; i < results->len; i++) {
        if (!writer->frees_rows)
            record_needs(writer, results->pdata[i]);
        ks_rows_free_before(results->pdata[i], index);
    }
    writer->frees_rows = true;
    writer->freed_at = writer->response->body->len;
}

size_t ks_written_size(const ks_value *value)
{
    size_t length = value->length, n_controls = 0, n_quoted = 0;
    if (value->type == KS_BYTES) /* It is encoded first, and then copied. */
        return 3 * length;
    guchar all_bits = 0;
    for (size_t i = 0; i < length; i++) {
        guchar c = value->text[i];
        n_controls += c < ' ';
        n_quoted += c == '"' || c == '\\';
        all_bits |= c;
    }
    /* An invalid byte becomes three, in a copy and then in the body. */
    bool is_valid = all_bits < 0x80 || g_utf8_validate_len(value->text, length, NULL);
    return (is_valid ? length + 5 * n_controls : 6 * length) + n_quoted;
}

static bool set_charge(ks_response *response, ks_account *account, size_t size, GError **error)
{
    if (size <= response->charged)
        ks_account_refund(account, response->charged - size);
    else if (!ks_account_charge(account, size - response->charged, error))
        return false;
    response->charged = size;
    return true;
}

/* GString would double its size and never shrink, which counts against a limit on address space. */
static void set_capacity(GString *body, size_t size)
{
    body->str = g_realloc(body->str, size);
    body->allocated_len = size;
}

bool ks_row_writer_make_room(ks_row_writer *writer, size_t index, GError **error)
{
    if (!writer->is_large)
        return true;
    ks_response *response = writer->response;
    GString *body = response->body;
    if (body->len - writer->freed_at > KS_MAPPED_BYTES)
        free_written_rows(writer, index);

    size_t size = MAX(body->len, writer->query->detail_bytes) + MARGIN;
    for (size_t i = 0; i < writer->scan->layout.width; i++)
        if (writer->rows[index][i].length >= LONG_VALUE)
            size += ks_written_size(&writer->rows[index][i]);
    if (size <= response->charged)
        return true;
    size += MIN(size, LARGE_PAGE);
    if (!set_charge(response, writer->query->request->account, size, error))
        return false;
    if (size > body->allocated_len)
        set_capacity(body, size + size / 2);
    return true;
}

bool ks_response_charge(ks_response *response, ks_account *account, GError **error)
{
    GString *body = response->body;
    if (body->allocated_len - body->len > 2 * (size_t)KS_MAPPED_BYTES)
        set_capacity(body, body->len + 1);
    return set_charge(response, account, body->len, error);
}

void ks_response_reset(ks_response *response, ks_account *account)
{
    g_clear_pointer(&response->link, g_free);
    g_string_truncate(response->body, 0);
    if (response->body->allocated_len > 2 * (size_t)KS_MAPPED_BYTES)
        set_capacity(response->body, MARGIN);
    set_charge(response, account, 0, NULL);
}
