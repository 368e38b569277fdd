#include "server/http/http.h"

#include <errno.h>
#include <netdb.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "server/http/body.h"

enum {
    MAX_HEAD_SIZE = 26 << 10,
    MAX_PARAMETERS = 1024,
    FIELD_OVERHEAD = 64, /* This is the library's record of one header or cookie. */
    /*
     * The library keeps a request's head in this, and clears all of it after each request. Its
     * first read may fill half, so the other half must hold the records of all the headers.
     */
    CONNECTION_MEMORY = 2 * MAX_HEAD_SIZE,

    SPARE_CONNECTIONS = 64, /* These are for telling further clients that the server is full. */
    ADMIN_CONNECTIONS = 32,
    THREAD_STACK_SIZE = 1 << 20,
};

/* Each port has its own clients, so the probes still answer on one when the other is full. */
typedef struct {
    const ks_http *http;
    struct MHD_Daemon *daemon; /* This is NULL if the port is not open. */
    ks_http_clients *clients;
    char *url;
} http_port;

struct ks_http {
    http_port main, admin;
    ks_metrics *metrics;
    atomic_bool is_stopping;
};

/*
 * The connection owns its request's target, because the library does not report the completion of
 * a request that it drops for lack of memory.
 */
typedef struct {
    ks_http_client *client;
    char *target;     /* This is NULL between requests, and for one that has been refused. */
    GString *body;    /* This is NULL unless the request is a POST whose body is wanted. */
    size_t body_size; /* This also counts the bytes that were dropped. */
    bool has_headers;
    bool lacks_memory; /* The body has been dropped, because the budget had no room for it. */
} connection_state;

static const union MHD_ConnectionInfo *connection_info(struct MHD_Connection *connection,
                                                       enum MHD_ConnectionInfoType type)
{
    return MHD_get_connection_info(connection, type);
}

static void forget_request(connection_state *state)
{
    g_clear_pointer(&state->target, g_free);
    state->body_size = 0;
    if (state->body)
        g_string_free(g_steal_pointer(&state->body), TRUE);
    state->has_headers = state->lacks_memory = false;
    ks_account_clear(&state->client->account);
}

static void on_connection(void *data, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event)
{
    http_port *port = data;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        connection_state *state = *context = g_new0(connection_state, 1);
        state->client = ks_http_clients_add(
            port->clients,
            connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    } else {
        g_autofree connection_state *state = *context;
        forget_request(state);
        ks_http_clients_remove(port->clients, state->client);
    }
}

static size_t count_parameters(const char *target)
{
    size_t count = 0;
    for (const char *at = strchr(target, '?'); at; at = strchr(at + 1, '&'))
        count++;
    return count;
}

static void refuse_large_request(const http_port *port, const ks_http_client *client,
                                 const char *target, const ks_problem *problem)
{
    port->http->metrics->refusals[KS_REFUSED_LARGE]++;
    ks_http_client_refuse(client,
                          strlen(target) > KS_MAX_TARGET_LENGTH ? &ks_url_too_long : problem);
}

/*
 * The library would go on to make a record of each parameter in the connection's memory, and would
 * never answer if they did not fit. It has no option against that, so its copy loses the query.
 */
static void hide_query(const char *target)
{
    char *mark = strchr(target, '?');
    if (mark)
        mark[1] = '\0';
}

static void *on_target(void *data, const char *target, struct MHD_Connection *connection)
{
    static const ks_problem too_many = {400, "invalid_parameter",
                                        "The URL has more than 1,024 parameters.", 0};
    connection_state *state =
        connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    ks_http_client_enter(state->client, KS_CLIENT_SENDING);
    forget_request(state);
    if (strlen(target) > MAX_HEAD_SIZE || count_parameters(target) > MAX_PARAMETERS) {
        refuse_large_request(data, state->client, target, &too_many);
        shutdown(state->client->socket, SHUT_RDWR);
    } else {
        state->target = g_strdup(target);
    }
    hide_query(target);
    return state;
}

/*
 * Returns how much of the connection's memory the request takes. Cookies count twice, because the
 * library copies them.
 */
static size_t head_size(struct MHD_Connection *connection)
{
    const char *cookies = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Cookie");
    int fields =
        MHD_get_connection_values(connection, MHD_HEADER_KIND | MHD_COOKIE_KIND, NULL, NULL);
    return connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size +
           fields * FIELD_OVERHEAD + (cookies ? strlen(cookies) : 0);
}

/*
 * The library closes the connection if its first call is answered, so the answer usually waits for
 * the last. A request whose body is not wanted is answered at once, so that it is never read.
 */
static bool waits_for_body(connection_state *state, struct MHD_Connection *connection,
                           const char *method)
{
    const char *text = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
    uint64_t length = text ? g_ascii_strtoull(text, NULL, 10) : 0;
    if (g_str_equal(method, "POST") && length <= KS_MAX_BODY_SIZE)
        state->body = g_string_new(NULL);
    return state->body || (length == 0 && !MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
                                                                       "Transfer-Encoding"));
}

/* The library cannot answer in the middle of a body, so a long one in chunks is refused here. */
static enum MHD_Result add_to_body(const http_port *port, connection_state *state,
                                   const char *upload, size_t *size)
{
    state->body_size += *size;
    if (state->body_size > KS_MAX_BODY_SIZE) {
        refuse_large_request(port, state->client, state->target, &ks_body_too_large);
        return MHD_NO;
    }
    if (!state->lacks_memory && ks_account_charge_body(&state->client->account, *size)) {
        g_string_append_len(state->body, upload, (gssize)*size);
    } else if (!state->lacks_memory) {
        state->lacks_memory = true;
        g_string_free(state->body, TRUE);
        state->body = g_string_new(NULL);
        ks_account_clear(&state->client->account);
    }
    *size = 0;
    return MHD_YES;
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection,
                                  G_GNUC_UNUSED const char *path, const char *method,
                                  const char *version, const char *upload, size_t *upload_size,
                                  void **context)
{
    static const ks_problem too_large = {431, "headers_too_large",
                                         "The URL and the headers take more than 26 KiB.", 0};
    http_port *port = data;
    connection_state *state = *context;
    if (!state->target)
        return MHD_NO;
    if (!state->has_headers && waits_for_body(state, connection, method)) {
        state->has_headers = true;
        return MHD_YES;
    }
    if (state->body && *upload_size)
        return add_to_body(port, state, upload, upload_size);
    *upload_size = 0;
    ks_http_client *client = state->client;
    if (!ks_http_client_enter(client, KS_CLIENT_WAITING))
        return MHD_NO;
    if (head_size(connection) > MAX_HEAD_SIZE) {
        refuse_large_request(port, client, state->target, &too_large);
        ks_http_client_enter(client, KS_CLIENT_RECEIVING);
        return MHD_NO;
    }

    ks_exchange exchange = {.generation = ks_http_client_hold_generation(port->clients, client),
                            .connection = connection,
                            .clients = port->clients,
                            .client = client,
                            .body = state->body,
                            .lacks_memory = state->lacks_memory,
                            .is_head = g_str_equal(method, "HEAD"),
                            .is_http_1_0 = g_str_equal(version, MHD_HTTP_VERSION_1_0),
                            .is_admin = port == &port->http->admin,
                            .is_stopping = port->http->is_stopping};
    enum MHD_Result result = ks_exchange_answer(&exchange, method, state->target);
    ks_http_client_release_generation(client);
    ks_http_client_enter(client, KS_CLIENT_RECEIVING);
    return result;
}

static void on_completion(G_GNUC_UNUSED void *data, G_GNUC_UNUSED struct MHD_Connection *connection,
                          void **context, G_GNUC_UNUSED enum MHD_RequestTerminationCode reason)
{
    connection_state *state = g_steal_pointer(context);
    if (state) {
        forget_request(state);
        ks_http_client_enter(state->client, KS_CLIENT_IDLE);
    }
}

typedef struct addrinfo addrinfo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addrinfo, freeaddrinfo)

static addrinfo *resolve(const char *setting, const char *address, GError **error)
{
    g_autofree char *text = g_strconcat("http://", address, NULL);
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_NONE, NULL);
    if (!uri || g_uri_get_port(uri) < 0 || g_uri_get_path(uri)[0] || !g_uri_get_host(uri)[0]) {
        ks_config_fail(error, setting,
                       "\"%s\" is not HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080", address);
        return NULL;
    }
    char port[KS_SCALAR_SIZE];
    ks_format_int(port, g_uri_get_port(uri));
    addrinfo *found = NULL;
    int status =
        getaddrinfo(g_uri_get_host(uri), port, &(addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0)
        ks_config_fail(error, setting, "%s: %s", address, gai_strerror(status));
    return found;
}

static char *url_of(const struct sockaddr *address, socklen_t size)
{
    char host[NI_MAXHOST], port[NI_MAXSERV];
    getnameinfo(address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host, port);
}

bool ks_address_is_loopback(const char *address)
{
    g_autoptr(addrinfo) found = resolve("listen", address, NULL);
    g_autofree char *url = found ? url_of(found->ai_addr, found->ai_addrlen) : NULL;
    return url && (g_str_has_prefix(url, "http://127.") || g_str_has_prefix(url, "http://[::1]"));
}

static int listen_on(const char *setting, const char *address, char **url, GError **error)
{
    g_autoptr(addrinfo) found = resolve(setting, address, error);
    if (!found)
        return -1;
    int listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, found->ai_addr, found->ai_addrlen) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, found->ai_addr, &found->ai_addrlen) != 0) {
        ks_config_fail(error, setting, "%s: %s", address, g_strerror(errno));
        close(listener);
        return -1;
    }
    *url = url_of(found->ai_addr, found->ai_addrlen);
    return listener;
}

/* Returns how many clients to allow, leaving the descriptors that the databases need. */
static unsigned raise_file_limit(const ks_config *config)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    int64_t room =
        (int64_t)MIN(files.rlim_max, INT_MAX) - 3 * config->pool_size - SPARE_CONNECTIONS - 100;
    if (room < config->max_connections)
        g_warning("the limit on open files leaves room for %d clients, fewer than max_connections",
                  (int)MAX(room, 1));
    return CLAMP(room, 1, config->max_connections);
}

/*
 * The target is decoded from the copy that on_target() makes. If libmicrohttpd 1.0 decoded it too,
 * it would refuse some paths by itself, in HTML.
 */
static size_t leave_escaped(G_GNUC_UNUSED void *data,
                            G_GNUC_UNUSED struct MHD_Connection *connection, char *text)
{
    return strlen(text);
}

static bool open_port(http_port *port, const char *setting, const char *address, unsigned limit,
                      const ks_generation *generation, GError **error)
{
    int listener = listen_on(setting, address, &port->url, error);
    if (listener < 0)
        return false;

    port->clients = ks_http_clients_new(generation, limit);
    /* clang-format off */
    port->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
        0, NULL, NULL, on_request, port,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, limit + SPARE_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)THREAD_STACK_SIZE,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, port,
        MHD_OPTION_URI_LOG_CALLBACK, on_target, port,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_completion, port,
        MHD_OPTION_END);
    /* clang-format on */
    return port->daemon ||
           ks_config_fail(error, setting, "libmicrohttpd could not start on %s", address);
}

static void close_port(http_port *port)
{
    if (port->daemon) {
        /* The library may still be polling the socket, so it is shut down now and closed later. */
        int listener = MHD_quiesce_daemon(port->daemon);
        shutdown(listener, SHUT_RDWR);
        ks_http_clients_drain(port->clients);
        MHD_stop_daemon(port->daemon);
        close(listener);
    }
    g_clear_pointer(&port->clients, ks_http_clients_free);
    g_free(port->url);
}

ks_http *ks_http_start(const ks_generation *generation, GError **error)
{
    const ks_config *config = generation->service->config;
    g_autoptr(ks_http) http = g_new(ks_http, 1);
    *http = (ks_http){.main.http = http, .admin.http = http, .metrics = generation->metrics};
    bool is_open =
        open_port(&http->main, "listen", config->listen, raise_file_limit(config), generation,
                  error) &&
        (!config->admin_listen || open_port(&http->admin, "admin_listen", config->admin_listen,
                                            ADMIN_CONNECTIONS, generation, error));
    return is_open ? g_steal_pointer(&http) : NULL;
}

void ks_http_switch_generation(ks_http *http, const ks_generation *generation)
{
    if (http->admin.clients)
        ks_http_clients_switch_generation(http->admin.clients, generation);
    ks_http_clients_switch_generation(http->main.clients, generation);
}

const char *ks_http_url(const ks_http *http)
{
    return http->main.url;
}

const char *ks_http_admin_url(const ks_http *http)
{
    return http->admin.url;
}

void ks_http_stop(ks_http *http)
{
    http->is_stopping = true;
    /* The admin port closes last, so that the probes and the metrics answer during the drain. */
    close_port(&http->main);
    close_port(&http->admin);
    g_free(http);
}
