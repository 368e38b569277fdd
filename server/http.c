#include "server/http.h"

#include <errno.h>
#include <netdb.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    IDLE_SECONDS = 75,            /* longer than nginx keeps an idle upstream connection */
    CONNECTION_MEMORY = 32 << 10, /* for a request's target and headers, and the response's */
    THREAD_STACK = 1 << 20,
};

struct ks_http {
    struct MHD_Daemon *daemon;
    const ks_site *site;
    char *url;
    atomic_uint in_flight;
};

/* One request, from its first line until its response has gone out. */
typedef struct {
    bool has_headers;
    bool is_in_flight;
    char target[];
} arrival;

static void *on_target(G_GNUC_UNUSED void *data, const char *target,
                       G_GNUC_UNUSED struct MHD_Connection *connection)
{
    size_t size = strlen(target) + 1;
    arrival *request = g_malloc0(sizeof *request + size);
    memcpy(request->target, target, size);
    /*
     * The library would go on to split the query into its fixed memory, and hang when a few
     * hundred arguments fill that. The text is in its own buffer, so leave it none to split.
     */
    char *query = strchr(target, '?');
    if (query)
        query[1] = '\0';
    return request;
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection,
                                  G_GNUC_UNUSED const char *path, const char *method,
                                  G_GNUC_UNUSED const char *version,
                                  G_GNUC_UNUSED const char *upload, size_t *upload_size,
                                  void **context)
{
    ks_http *http = data;
    arrival *request = *context;
    /* An answer to the first call closes the connection: right only if a body is on its way. */
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
    if (!request->has_headers && !(length && !g_str_equal(length, "0")) &&
        !MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Transfer-Encoding")) {
        request->has_headers = true;
        return MHD_YES;
    }
    *upload_size = 0;
    request->is_in_flight = true;
    http->in_flight++;
    return ks_exchange_answer(http->site, connection, method, request->target);
}

static void on_completion(void *data, G_GNUC_UNUSED struct MHD_Connection *connection,
                          void **context, G_GNUC_UNUSED enum MHD_RequestTerminationCode reason)
{
    ks_http *http = data;
    g_autofree arrival *request = g_steal_pointer(context);
    if (request && request->is_in_flight)
        http->in_flight--;
}

typedef struct addrinfo addrinfo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addrinfo, freeaddrinfo)

static addrinfo *resolve(const char *address, GError **error)
{
    g_autofree char *text = g_strconcat("http://", address, NULL);
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_NONE, NULL);
    if (!uri || g_uri_get_port(uri) < 0 || g_uri_get_path(uri)[0] || !g_uri_get_host(uri)[0]) {
        ks_config_fail(error, "listen",
                       "\"%s\" is not HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080", address);
        return NULL;
    }
    char port[KS_SCALAR_SIZE];
    ks_format_int(port, g_uri_get_port(uri));
    addrinfo *found = NULL;
    int status =
        getaddrinfo(g_uri_get_host(uri), port, &(addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0)
        ks_config_fail(error, "listen", "%s: %s", address, gai_strerror(status));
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
    g_autoptr(addrinfo) found = resolve(address, NULL);
    g_autofree char *url = found ? url_of(found->ai_addr, found->ai_addrlen) : NULL;
    return url && (g_str_has_prefix(url, "http://127.") || g_str_has_prefix(url, "http://[::1]"));
}

static int listen_on(const char *address, char **url, GError **error)
{
    g_autoptr(addrinfo) found = resolve(address, error);
    if (!found)
        return -1;
    int listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, found->ai_addr, found->ai_addrlen) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, found->ai_addr, &found->ai_addrlen) != 0) {
        ks_config_fail(error, "listen", "%s: %s", address, g_strerror(errno));
        close(listener);
        return -1;
    }
    *url = url_of(found->ai_addr, found->ai_addrlen);
    return listener;
}

/* Clients must not take the descriptors that the databases need. */
static unsigned allow_connections(const ks_config *config)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    int64_t room = (int64_t)MIN(files.rlim_max, INT_MAX) - 3 * config->pool_size - 100;
    return CLAMP(room, 1, config->max_connections);
}

ks_http *ks_http_start(const char *address, const ks_site *site, GError **error)
{
    g_autofree char *url = NULL;
    int listener = listen_on(address, &url, error);
    if (listener < 0)
        return NULL;

    g_autofree ks_http *http = g_new0(ks_http, 1);
    http->site = site;
    /* clang-format off */
    http->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
        0, NULL, NULL, on_request, http,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, allow_connections(site->service->config),
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)THREAD_STACK,
        MHD_OPTION_URI_LOG_CALLBACK, on_target, http,
        MHD_OPTION_NOTIFY_COMPLETED, on_completion, http,
        MHD_OPTION_END);
    /* clang-format on */
    if (!http->daemon) {
        ks_config_fail(error, "listen", "libmicrohttpd could not start on %s", address);
        return NULL;
    }
    http->url = g_steal_pointer(&url);
    return g_steal_pointer(&http);
}

const char *ks_http_url(const ks_http *http)
{
    return http->url;
}

void ks_http_stop(ks_http *http)
{
    /* The library may still be polling the socket, so it is shut now and closed later. */
    int listener = MHD_quiesce_daemon(http->daemon);
    shutdown(listener, SHUT_RDWR);
    int64_t patience =
        g_get_monotonic_time() + http->site->service->config->timeout + G_USEC_PER_SEC;
    while (http->in_flight && g_get_monotonic_time() < patience)
        g_usleep(1000);
    MHD_stop_daemon(http->daemon);
    close(listener);
    g_free(http->url);
    g_free(http);
}
