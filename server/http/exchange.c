#include "server/http/exchange.h"

#include <endian.h>
#include <sodium.h>
#include <stdatomic.h>

#include "config/reserved.h"
#include "server/http/routes.h"
#include "server/log.h"
#include "util/json.h"

enum {
    MAX_LINK_LENGTH = 3000, /* nginx answers 502 if all headers together are above 4 KiB */
    CLIENT_LEFT = 499,      /* nginx's number; it is only logged and counted */
};

const ks_problem ks_url_too_long = {414, "url_too_long", "The URL is longer than 16 KiB.", 0};

static const char *header(const ks_exchange *x, const char *name)
{
    return MHD_lookup_connection_value(x->connection, MHD_HEADER_KIND, name);
}

/* The proxy's, if it is plain enough to go into a header and a log. */
static void choose_id(ks_exchange *x)
{
    static _Atomic uint64_t counter;
    const char *given = header(x, "X-Request-ID");
    given = given ? given : header(x, "X-Trace-ID");
    size_t length = given ? strspn(given, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.:=/+") : 0;
    if (length > 0 && length <= KS_MAX_ID_LENGTH && !given[length]) {
        memcpy(x->id, given, length + 1);
        return;
    }
    uint64_t parts[] = {htobe64(g_get_real_time()), htobe64(counter++)};
    sodium_bin2hex(x->id, sizeof x->id, (const uint8_t *)parts, sizeof parts);
}

static void fail(ks_exchange *x, ks_api_error code, const char *message)
{
    g_autoptr(GError) error = g_error_new_literal(KS_API_ERROR, code, message);
    ks_problem problem = ks_problem_of(error);
    ks_problem_write(&problem, &x->response);
}

static uint64_t caller_of(const ks_request *request)
{
    const char *subject = json_string_value(json_object_get(request->claims, "sub"));
    return subject ? g_str_hash(subject) + UINT64_C(1) : 0;
}

static void answer_list(ks_exchange *x)
{
    if (x->client->is_over_limit) {
        x->generation->metrics->refusals[KS_REFUSED_FULL]++;
        ks_problem_write(&(ks_problem){503, "overloaded", "The server has too many clients.", 0},
                         &x->response);
        x->response.fault = g_strdup("max_connections is reached");
        return;
    }
    x->request.arguments = x->target.arguments;
    x->request.path_arguments = x->target.path_arguments;
    if (!ks_login_identify(x->generation->login, x->connection, x->list->prefers_cookie,
                           &x->request, &x->claims)) {
        fail(x, KS_API_UNAVAILABLE, x->request.login_fault);
        return;
    }
    x->request.request_context = &x->client->request_context;
    x->request.request_context->caller = caller_of(&x->request);
    atomic_store_explicit(&x->request.request_context->is_cancelled, false, memory_order_relaxed);
    ks_page_answer(&x->generation->service->pager, x->list, &x->request, &x->response);
}

static ks_handler find_handler(ks_exchange *x)
{
    static ks_handler (*const routers[])(const ks_exchange *) = {ks_route_health, ks_route_openapi,
                                                                 ks_route_web_page};
    for (size_t i = 0; i < G_N_ELEMENTS(routers); i++) {
        ks_handler handler = routers[i](x);
        if (handler)
            return handler;
    }
    x->list = ks_target_find_list(&x->target, x->generation->service->lists);
    return x->list ? answer_list : NULL;
}

static void dispatch(ks_exchange *x, const char *method, size_t target_length)
{
    ks_handler answer = find_handler(x);
    if (target_length > KS_MAX_TARGET_LENGTH)
        ks_problem_write(&ks_url_too_long, &x->response);
    else if (!answer)
        fail(x, KS_API_NOT_FOUND, "There is no list at this path.");
    else if (g_str_equal(method, "GET") || g_str_equal(method, "HEAD"))
        answer(x);
    else if (g_str_equal(method, "OPTIONS"))
        x->response.status = 204;
    else
        fail(x, KS_API_BAD_METHOD, "Lists are only read, with GET or HEAD.");
}

static void add_cors_headers(const ks_exchange *x, struct MHD_Response *reply)
{
    ks_config_text *const *allowed = x->generation->service->config->cors_origins;
    const char *origin = allowed ? header(x, "Origin") : NULL;
    if (allowed)
        MHD_add_response_header(reply, "Vary", "Origin");
    bool is_named = false, admits_all = false;
    for (; origin && *allowed; allowed++) {
        admits_all |= g_str_equal((*allowed)->text, "*");
        is_named |= g_ascii_strcasecmp((*allowed)->text, origin) == 0 && !g_str_equal(origin, "*");
    }
    if (!is_named && !admits_all)
        return;

    /* Cookies go only with an origin that is named. */
    MHD_add_response_header(reply, "Access-Control-Allow-Origin", is_named ? origin : "*");
    if (is_named)
        MHD_add_response_header(reply, "Access-Control-Allow-Credentials", "true");
    MHD_add_response_header(reply, "Access-Control-Expose-Headers",
                            "Link, Retry-After, Server-Timing, X-Request-ID");
    if (x->response.status == 204) {
        MHD_add_response_header(reply, "Access-Control-Allow-Methods", "GET, HEAD");
        MHD_add_response_header(reply, "Access-Control-Allow-Headers",
                                "Authorization, X-Request-ID");
        MHD_add_response_header(reply, "Access-Control-Max-Age", "3600");
    }
}

/* Microseconds as milliseconds, such as 0.042. */
static void add_milliseconds(GString *out, int64_t duration)
{
    ks_json_int(out, duration / 1000);
    size_t point = out->len;
    ks_json_int(out, 1000 + duration % 1000);
    out->str[point] = '.';
}

/*
 * The exact time would say how many hidden rows were passed over, and more sharply than any clock
 * across a network. This says only which power of two of milliseconds it stayed under.
 */
static int64_t round_up_duration(int64_t duration)
{
    int64_t bound = 1000;
    while (bound < duration)
        bound *= 2;
    return bound;
}

static void add_headers(const ks_exchange *x, struct MHD_Response *reply)
{
    const ks_response *response = &x->response;
    if (response->content_type)
        MHD_add_response_header(reply, "Content-Type", response->content_type);
    MHD_add_response_header(reply, "Cache-Control", "private, no-store");
    MHD_add_response_header(reply, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(
        reply, x->list && x->list->id_header ? x->list->id_header : "X-Request-ID", x->id);

    g_autoptr(GString) timing = g_string_new("total;dur=");
    add_milliseconds(timing, x->generation->demo ? x->elapsed : round_up_duration(x->elapsed));
    MHD_add_response_header(reply, "Server-Timing", timing->str);

    if (x->is_last)
        MHD_add_response_header(reply, "Connection", "close");
    if (response->link && strlen(response->link) <= MAX_LINK_LENGTH)
        MHD_add_response_header(reply, "Link", response->link);
    if (response->status == 401 && x->generation->service->config->auth->jwt)
        MHD_add_response_header(reply, "WWW-Authenticate", "Bearer");
    if (response->status == 405 || response->status == 204)
        MHD_add_response_header(reply, "Allow", "GET, HEAD, OPTIONS");
    if (response->status == 503)
        MHD_add_response_header(reply, "Retry-After", "1");
    for (const char *const *pair = x->extra_headers; pair && *pair; pair += 2)
        MHD_add_response_header(reply, pair[0], pair[1]);
    if (x->generation->demo && x->list) {
        char count[KS_SCALAR_SIZE];
        ks_format_uint(count, response->rows_read);
        MHD_add_response_header(reply, "X-Rows-Read", count);
    }
    add_cors_headers(x, reply);
}

static void add_text(GString *line, const char *name, const char *text)
{
    if (text && text[0]) {
        ks_json_key(line, name);
        ks_json_string(line, text);
    }
}

static void add_number(GString *line, const char *name, size_t number)
{
    ks_json_key(line, name);
    ks_json_int(line, (int64_t)number);
}

static void log_exchange(const ks_exchange *x)
{
    const ks_response *response = &x->response;
    GString *line = ks_log_begin(response->fault ? "error" : "info", "request");
    add_text(line, "request_id", x->id);
    add_text(line, "list", x->list->name);
    add_number(line, "status", response->status);
    ks_json_key(line, "ms");
    add_milliseconds(line, x->elapsed);
    add_number(line, "statements", response->statements);
    add_number(line, "rows_read", response->rows_read);
    add_number(line, "rows_returned", response->rows_returned);
    add_text(line, "first_key", response->first_key);
    add_text(line, "last_key", response->last_key);

    const char *cursor = ks_argument_find(x->target.arguments, KS_CURSOR_PARAMETER);
    char hash[2 * 8 + 1] = "";
    if (cursor && cursor[0])
        sodium_bin2hex(hash, sizeof hash, ks_digest_of(cursor, strlen(cursor)).bytes, 8);
    add_text(line, "cursor_hash", hash);
    add_text(line, "error", response->fault);
    ks_log_send(line);
    if (response->fault)
        ks_log_flush();
}

static void record(ks_exchange *x)
{
    if (x->response.fault && x->client->has_left) {
        x->response.status = CLIENT_LEFT;
        g_clear_pointer(&x->response.fault, g_free);
    }
    ks_list_counters_add(g_hash_table_lookup(x->generation->list_counters, x->list), &x->response,
                         x->elapsed);
    if (x->generation->service->config->log_requests || x->response.fault)
        log_exchange(x);
}

enum MHD_Result ks_exchange_answer(ks_exchange *x, const char *method, const char *target)
{
    ks_log_request_begins();
    x->response.body = g_string_sized_new(4000);
    x->request.arrived = g_get_monotonic_time();
    x->request.deadline = x->request.arrived + x->generation->service->config->timeout;
    choose_id(x);
    ks_target_parse(&x->target, target);
    dispatch(x, method, strlen(target));
    x->elapsed = g_get_monotonic_time() - x->request.arrived;

    size_t length = x->response.body->len;
    struct MHD_Response *reply = MHD_create_response_from_buffer_with_free_callback(
        length, g_string_free(x->response.body, FALSE), g_free);
    add_headers(x, reply);
    enum MHD_Result result = MHD_queue_response(x->connection, x->response.status, reply);
    MHD_destroy_response(reply);

    if (x->list)
        record(x);
    ks_log_request_ends();
    ks_claims_unref(x->claims);
    g_free(x->response.link);
    g_free(x->response.fault);
    ks_target_clear(&x->target);
    return result;
}
