#include "server/http/export_stream.h"

#include <stdatomic.h>

#include "api/routes/export.h"
#include "server/http/exchange.h"

enum { BLOCK_SIZE = 64 << 10 };

/* This is shared by all generations, because an export outlasts a reload. */
static atomic_int n_running;

typedef struct {
    ks_exchange exchange;
    char *list_name;
    size_t sent; /* This much of the response's body has been handed to the library. */
    bool is_whole;
} export_stream;

bool ks_export_stream_admit(ks_exchange *exchange)
{
    /* HTTP/1.0 ends every stream by closing the connection, so a failure would look like the end.
     */
    static const ks_problem too_old = {426, "upgrade_required", "An export needs HTTP/1.1.", 0};
    static const ks_problem too_many = {503, "overloaded", "Too many exports are running.", 0};
    if (exchange->is_http_1_0) {
        ks_problem_write(&too_old, &exchange->response);
        return false;
    }
    if (n_running++ >= exchange->generation->service->config->max_exports) {
        n_running--;
        ks_problem_write(&too_many, &exchange->response);
        exchange->response.fault = g_strdup("max_exports is reached");
        return false;
    }
    exchange->request.export = ks_export_new();
    return true;
}

void ks_export_stream_release(ks_exchange *exchange)
{
    if (exchange->request.export)
        n_running--;
    g_clear_pointer(&exchange->request.export, ks_export_free);
}

/* Finds the list again, which leaves it NULL if a reload has taken it away. */
static void hold_generation(export_stream *stream)
{
    ks_exchange *exchange = &stream->exchange;
    exchange->generation = ks_http_client_hold_generation(exchange->clients, exchange->client);
    const ks_list *list =
        ks_target_find_list(&exchange->target, exchange->generation->service->lists);
    bool is_same = list && exchange->target.route == KS_ROUTE_EXPORT &&
                   g_str_equal(list->name, stream->list_name);
    exchange->list = is_same ? list : NULL;
}

static bool read_part(export_stream *stream)
{
    ks_exchange *exchange = &stream->exchange;
    g_string_truncate(exchange->response.body, 0);
    stream->sent = 0;
    hold_generation(stream);
    if (exchange->list)
        ks_exchange_continue(exchange);
    ks_http_client_release_generation(exchange->client);
    return exchange->list && exchange->response.status == 200;
}

static ssize_t read_block(void *data, G_GNUC_UNUSED uint64_t offset, char *block, size_t size)
{
    export_stream *stream = data;
    ks_exchange *exchange = &stream->exchange;
    const GString *part = exchange->response.body;
    bool is_sound = ks_http_client_enter(exchange->client, KS_CLIENT_WAITING);
    while (is_sound && stream->sent == part->len &&
           !ks_export_is_complete(exchange->request.export))
        is_sound = !exchange->client->has_left && read_part(stream);
    /* Entering the stage anew gives the client its whole timeout for each block. */
    ks_http_client_enter(exchange->client, KS_CLIENT_RECEIVING);
    if (!is_sound)
        return MHD_CONTENT_READER_END_WITH_ERROR;

    size = MIN(size, part->len - stream->sent);
    memcpy(block, part->str + stream->sent, size);
    stream->sent += size;
    stream->is_whole = size == 0;
    return size ? (ssize_t)size : MHD_CONTENT_READER_END_OF_STREAM;
}

static void free_stream(void *data)
{
    g_autofree export_stream *stream = data;
    ks_exchange *exchange = &stream->exchange;
    hold_generation(stream);
    if (!exchange->list)
        g_warning("an export of %s was broken off, because a reload has removed it",
                  stream->list_name);
    if (!stream->is_whole && exchange->response.status == 200)
        exchange->response.status = KS_CLIENT_LEFT;
    g_string_free(exchange->response.body, TRUE);
    exchange->elapsed = g_get_monotonic_time() - exchange->began;
    ks_exchange_finish(exchange);
    ks_http_client_release_generation(exchange->client);
    g_free(stream->list_name);
}

struct MHD_Response *ks_export_stream_new(const ks_exchange *exchange)
{
    export_stream *stream = g_new(export_stream, 1);
    *stream = (export_stream){.exchange = *exchange,
                              .list_name = g_strdup(exchange->list->name),
                              .is_whole = exchange->is_head};
    struct MHD_Response *reply = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_SIZE,
                                                                   read_block, stream, free_stream);
    /* Even after HEAD the library sends a last chunk, which would spoil the next response. */
    if (exchange->is_head)
        MHD_set_response_options(reply, MHD_RF_HTTP_1_0_COMPATIBLE_STRICT, MHD_RO_END);
    g_autofree char *name = g_uri_escape_string(exchange->list->name, NULL, FALSE);
    g_autofree char *disposition = g_strdup_printf("attachment; filename*=UTF-8''%s.%s", name,
                                                   ks_export_format(exchange->request.export));
    MHD_add_response_header(reply, "Content-Disposition", disposition);
    /* nginx would otherwise read the whole export at once, and keep it in a file. */
    MHD_add_response_header(reply, "X-Accel-Buffering", "no");
    return reply;
}
