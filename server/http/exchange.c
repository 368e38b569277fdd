#include "server/http/exchange.h"

#include <endian.h>
#include <sodium.h>
#include <stdatomic.h>

#include "server/http/body.h"
#include "server/http/export_stream.h"
#include "server/http/request_log.h"
#include "server/http/routes.h"
#include "server/log.h"
#include "util/trace.h"

/* nginx answers 502 if all the headers together exceed 4 KiB. */
enum { MAX_LINK_LENGTH = 3000 };

const ks_problem ks_url_too_long = {414, "url_too_long", "The URL is longer than 16 KiB.", 0};

static const char *find_header(const ks_exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

/* Uses the proxy's id if it is safe to put in a header and a log, and otherwise makes one. */
static void choose_request_id(ks_exchange *exchange)
{
    static _Atomic uint64_t counter;
    const char *given = find_header(exchange, "X-Request-ID");
    given = given ? given : find_header(exchange, "X-Trace-ID");
    size_t length = given ? strspn(given, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.:=/+") : 0;
    if (length > 0 && length <= KS_MAX_ID_LENGTH && !given[length]) {
        memcpy(exchange->id, given, length + 1);
        return;
    }
    uint64_t parts[] = {htobe64(g_get_real_time()), htobe64(counter++)};
    sodium_bin2hex(exchange->id, sizeof exchange->id, (const uint8_t *)parts, sizeof parts);
}

static void answer_error(ks_exchange *exchange, ks_api_error code, const char *message)
{
    g_autoptr(GError) error = g_error_new_literal(KS_API_ERROR, code, message);
    ks_problem problem = ks_problem_of(error);
    ks_problem_write(&problem, &exchange->response);
}

/*
 * The pool uses this to tell one caller's requests from another's. 0 means that nobody is logged
 * in.
 */
static uint64_t hash_caller(const ks_claims *claims)
{
    return claims && claims->subject ? g_str_hash(claims->subject) + UINT64_C(1) : 0;
}

static char *find_client_ip(const void *origin)
{
    const ks_exchange *exchange = origin;
    return ks_login_find_client_ip(exchange->generation->login, exchange->connection);
}

static bool identify_caller(ks_exchange *exchange)
{
    if (ks_login_identify(exchange->generation->login, exchange->connection,
                          exchange->list->prefers_cookie, &exchange->request, &exchange->claims))
        return true;
    answer_error(exchange, KS_API_UNAVAILABLE, exchange->request.login_fault);
    return false;
}

static void ask_list(ks_exchange *exchange)
{
    exchange->request.find_client_ip = find_client_ip;
    exchange->request.origin = exchange;
    exchange->request.route = exchange->target.route;
    exchange->request.arguments = exchange->target.arguments;
    exchange->request.path_arguments = exchange->target.path_arguments;
    exchange->request.account = &exchange->client->account;
    exchange->request.request_context = &exchange->client->request_context;
    exchange->request.request_context->user = (ks_pool_user){
        &exchange->generation->service->pool_limits, exchange->list, hash_caller(exchange->claims)};
    ks_page_answer(&exchange->generation->service->pager, exchange->list, &exchange->request,
                   &exchange->response);
}

/* The charge lasts until the request ends, because the lists copy the values. */
static bool charge_for_parsing(ks_exchange *exchange)
{
    ks_http_client *client = exchange->client;
    size_t size = ks_body_parsed_size(exchange->body);
    g_autoptr(GError) error = NULL;
    if (exchange->lacks_memory)
        error = g_error_new(KS_DB_ERROR, KS_DB_ERROR_NO_MEMORY,
                            "request_memory has no room for the request's body");
    else if (ks_account_charge_or_wait(&client->account, size, &client->request_context,
                                       exchange->request.deadline, &error))
        return true;

    static const ks_problem too_many = {413, "body_too_large",
                                        "The body has too many values for the server's memory.", 0};
    ks_problem problem = error->code == KS_DB_ERROR_TOO_LARGE ? too_many : ks_problem_of(error);
    ks_problem_write(&problem, &exchange->response);
    exchange->response.fault = g_strdup(error->message);
    return false;
}

static bool read_body(ks_exchange *exchange)
{
    static const ks_problem not_json = {415, "unsupported_media_type",
                                        "The body's Content-Type must be application/json.", 0};
    const char *type = find_header(exchange, "Content-Type");
    size_t length = strlen("application/json");
    if (exchange->body->len &&
        (!type || g_ascii_strncasecmp(type, "application/json", length) != 0 ||
         !strchr("; \t", type[length]))) {
        ks_problem_write(&not_json, &exchange->response);
        return false;
    }
    if (!charge_for_parsing(exchange))
        return false;
    g_autoptr(GError) error = NULL;
    if (!ks_body_parse(&exchange->target, exchange->body, &error))
        answer_error(exchange, KS_API_BAD_PARAMETER, error->message);
    return !error;
}

static void answer_list(ks_exchange *exchange)
{
    if (exchange->client->is_over_limit) {
        exchange->generation->metrics->refusals[KS_REFUSED_FULL]++;
        ks_problem_write(&(ks_problem){503, "overloaded", "The server has too many clients.", 0},
                         &exchange->response);
        exchange->response.fault = g_strdup("max_connections is reached");
        return;
    }
    if (!identify_caller(exchange))
        return;
    /* The list refuses a caller who lacks a login, so nothing is spent on one before that. */
    bool may_enter = !exchange->request.login_fault;
    if (may_enter && exchange->body && !read_body(exchange))
        return;
    if (may_enter && exchange->target.route == KS_ROUTE_EXPORT && !ks_export_stream_admit(exchange))
        return;
    ask_list(exchange);
    /* A link could not carry the body. */
    if (exchange->body)
        g_clear_pointer(&exchange->response.link, g_free);
}

static bool takes_post(const ks_exchange *exchange)
{
    return exchange->list && ks_list_takes_post(exchange->list, exchange->target.route);
}

static ks_handler find_handler(ks_exchange *exchange)
{
    static ks_handler (*const routers[])(const ks_exchange *) = {ks_route_health, ks_route_openapi,
                                                                 ks_route_web_page};
    if (exchange->is_admin)
        return ks_route_health(exchange);
    for (size_t i = 0; i < G_N_ELEMENTS(routers); i++) {
        ks_handler handler = routers[i](exchange);
        if (handler)
            return handler;
    }
    exchange->list = ks_target_find_list(&exchange->target, exchange->generation->service->lists);
    return exchange->list ? answer_list : NULL;
}

static void dispatch(ks_exchange *exchange, const char *method, size_t target_length)
{
    ks_handler answer = find_handler(exchange);
    bool is_post = g_str_equal(method, "POST") && takes_post(exchange);
    if (target_length > KS_MAX_TARGET_LENGTH)
        ks_problem_write(&ks_url_too_long, &exchange->response);
    else if (!answer)
        answer_error(exchange, KS_API_NOT_FOUND, "There is no list at this path.");
    else if (is_post && !exchange->body)
        ks_problem_write(&ks_body_too_large, &exchange->response);
    else if (is_post || g_str_equal(method, "GET") || exchange->is_head)
        answer(exchange);
    else if (g_str_equal(method, "OPTIONS"))
        exchange->response.status = 204;
    else
        answer_error(exchange, KS_API_BAD_METHOD,
                     takes_post(exchange) ? "Lists are only read, with GET, HEAD or POST."
                                          : "This is only read, with GET or HEAD.");
}

static void add_cors_headers(const ks_exchange *exchange, struct MHD_Response *reply)
{
    ks_config_text *const *allowed = exchange->generation->service->config->cors_origins;
    const char *origin = allowed ? find_header(exchange, "Origin") : NULL;
    if (allowed)
        MHD_add_response_header(reply, "Vary", "Origin");
    bool is_named = false, allows_any = false;
    for (; origin && *allowed; allowed++) {
        allows_any |= g_str_equal((*allowed)->text, "*");
        is_named |= g_ascii_strcasecmp((*allowed)->text, origin) == 0 && !g_str_equal(origin, "*");
    }
    if (!is_named && !allows_any)
        return;

    /* Cookies are allowed only for an origin that is listed by name. */
    MHD_add_response_header(reply, "Access-Control-Allow-Origin", is_named ? origin : "*");
    if (is_named)
        MHD_add_response_header(reply, "Access-Control-Allow-Credentials", "true");
    MHD_add_response_header(reply, "Access-Control-Expose-Headers",
                            "Content-Disposition, Link, Retry-After, Server-Timing, X-Request-ID");
    if (exchange->response.status == 204) {
        MHD_add_response_header(reply, "Access-Control-Allow-Methods",
                                takes_post(exchange) ? "GET, HEAD, POST" : "GET, HEAD");
        MHD_add_response_header(reply, "Access-Control-Allow-Headers",
                                "Authorization, Content-Type, X-Request-ID, X-Trace-ID, "
                                "traceparent, tracestate, baggage");
        MHD_add_response_header(reply, "Access-Control-Max-Age", "3600");
    }
}

/*
 * The exact time would reveal how many hidden rows were skipped, and more precisely than a clock
 * across the network could. So it is rounded up to a power of two of milliseconds.
 */
static int64_t round_up_duration(int64_t duration)
{
    int64_t bound = 1000;
    while (bound < duration)
        bound *= 2;
    return bound;
}

static void add_headers(const ks_exchange *exchange, struct MHD_Response *reply)
{
    const ks_response *response = &exchange->response;
    if (response->content_type)
        MHD_add_response_header(reply, "Content-Type", response->content_type);
    MHD_add_response_header(reply, "Cache-Control", "private, no-store");
    MHD_add_response_header(reply, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(reply,
                            exchange->list && exchange->list->id_header ? exchange->list->id_header
                                                                        : "X-Request-ID",
                            exchange->id);

    g_autoptr(GString) timing = g_string_new("total;dur=");
    ks_append_milliseconds(timing, exchange->generation->demo
                                       ? exchange->elapsed
                                       : round_up_duration(exchange->elapsed));
    /* Even the rounded time could tell a hidden row from a missing one. */
    if (exchange->target.route != KS_ROUTE_ITEM)
        MHD_add_response_header(reply, "Server-Timing", timing->str);

    if (exchange->is_stopping || exchange->client->is_over_limit)
        MHD_add_response_header(reply, "Connection", "close");
    if (response->link && strlen(response->link) <= MAX_LINK_LENGTH)
        MHD_add_response_header(reply, "Link", response->link);
    if (response->status == 401 && exchange->generation->service->config->auth->jwt)
        MHD_add_response_header(reply, "WWW-Authenticate", "Bearer");
    if (response->status == 405 || response->status == 204)
        MHD_add_response_header(reply, "Allow",
                                takes_post(exchange) ? "GET, HEAD, POST, OPTIONS"
                                                     : "GET, HEAD, OPTIONS");
    if (response->status == 503)
        MHD_add_response_header(reply, "Retry-After", "1");
    for (const char *const *pair = exchange->extra_headers; pair && *pair; pair += 2)
        MHD_add_response_header(reply, pair[0], pair[1]);
    if (exchange->generation->demo && exchange->list && exchange->target.route != KS_ROUTE_ITEM) {
        char count[KS_SCALAR_SIZE];
        ks_format_uint(count, response->rows_read);
        MHD_add_response_header(reply, "X-Rows-Read", count);
    }
    add_cors_headers(exchange, reply);
}

static void record_metrics_and_log(ks_exchange *exchange)
{
    if (exchange->response.fault && exchange->client->has_left) {
        exchange->response.status = KS_CLIENT_LEFT;
        g_clear_pointer(&exchange->response.fault, g_free);
    }
    ks_list_counters_add(g_hash_table_lookup(exchange->generation->list_counters, exchange->list),
                         &exchange->response, exchange->elapsed);
    if (exchange->generation->service->config->log_requests || exchange->response.fault)
        ks_request_log(exchange);
}

static void start_clock(ks_exchange *exchange)
{
    atomic_store_explicit(&exchange->client->request_context.is_cancelled, false,
                          memory_order_relaxed);
    exchange->request.arrived = g_get_monotonic_time();
    exchange->request.deadline =
        exchange->request.arrived + exchange->generation->service->config->timeout;
}

void ks_exchange_continue(ks_exchange *exchange)
{
    start_clock(exchange);
    ks_claims_unref(g_steal_pointer(&exchange->claims));
    if (identify_caller(exchange))
        ask_list(exchange);
}

void ks_exchange_finish(ks_exchange *exchange)
{
    if (exchange->list)
        record_metrics_and_log(exchange);
    ks_trace_end();
    ks_export_stream_release(exchange);
    ks_claims_unref(exchange->claims);
    g_free(exchange->response.link);
    g_free(exchange->response.fault);
    ks_target_clear(&exchange->target);
}

static struct MHD_Response *reply_with_body(GString *body)
{
    size_t length = body->len;
    return MHD_create_response_from_buffer_with_free_callback(length, g_string_free(body, FALSE),
                                                              g_free);
}

enum MHD_Result ks_exchange_answer(ks_exchange *exchange, const char *method, const char *target)
{
    ks_log_request_begins();
    exchange->response.body = g_string_sized_new(4000);
    start_clock(exchange);
    exchange->began = exchange->request.arrived;
    choose_request_id(exchange);
    ks_trace_begin(find_header(exchange, "traceparent"), find_header(exchange, "tracestate"));
    ks_target_parse(&exchange->target, target);
    dispatch(exchange, method, strlen(target));
    exchange->elapsed = g_get_monotonic_time() - exchange->began;

    bool is_stream = exchange->request.export && exchange->response.status == 200;
    struct MHD_Response *reply =
        is_stream ? ks_export_stream_new(exchange) : reply_with_body(exchange->response.body);
    add_headers(exchange, reply);
    enum MHD_Result result =
        MHD_queue_response(exchange->connection, exchange->response.status, reply);
    MHD_destroy_response(reply);
    if (!is_stream)
        ks_exchange_finish(exchange);
    ks_log_request_ends();
    return result;
}
