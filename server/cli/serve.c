/* The life of the server: it starts, reloads on SIGHUP, and stops on SIGTERM or SIGINT. */
#include <signal.h>

#include "server/cli/commands.h"
#include "server/http/http.h"
#include "server/log.h"

typedef struct {
    const ks_config *first_config;
    const char *config_path;
    ks_http *http;
    ks_generation *generation;
    ks_generation *successor; /* from a reload; it takes over once it is ready */
    char *waiting_for;        /* what it was last said to be waiting for */
} server;

static void drop_successor(server *s)
{
    g_clear_pointer(&s->successor, ks_generation_close);
    g_clear_pointer(&s->waiting_for, g_free);
}

static void server_clear(server *s)
{
    g_clear_pointer(&s->http, ks_http_stop);
    drop_successor(s);
    g_clear_pointer(&s->generation, ks_generation_close);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(server, server_clear)

static void begin_reload(server *s)
{
    drop_successor(s);
    s->generation->metrics->is_stale = true;
    g_autoptr(GError) error = NULL;
    g_autoptr(ks_config) config = ks_registry_load_config(s->config_path, KS_NEED_ALL, &error);
    s->successor = config ? ks_generation_open(config, NULL, s->generation, &error) : NULL;
    if (!s->successor)
        g_warning("not reloaded: %s", error->message);
    else if (!g_str_equal(config->listen, s->first_config->listen) ||
             config->max_connections != s->first_config->max_connections)
        g_warning("listen and max_connections change only at a restart");
}

static void try_to_finish_reload(server *s)
{
    g_autoptr(GError) error = NULL;
    if (!ks_generation_is_ready(s->successor, &error)) {
        if (g_strcmp0(s->waiting_for, error->message) != 0)
            g_message("the reload waits: %s", error->message);
        g_free(s->waiting_for);
        s->waiting_for = g_strdup(error->message);
        return;
    }
    s->generation->metrics->is_stale = false;
    ks_http_switch_generation(s->http, s->successor);
    ks_generation_close(s->generation);
    s->generation = g_steal_pointer(&s->successor);
    g_message("reloaded");
}

static void follow_signals(server *s, const sigset_t *signals)
{
    static const struct timespec retry = {.tv_nsec = 200 * 1000 * 1000};
    for (;;) {
        int received = sigtimedwait(signals, NULL, s->successor ? &retry : NULL);
        if (received == SIGTERM || received == SIGINT || (received == SIGHUP && !s->config_path))
            return;
        if (received == SIGHUP)
            begin_reload(s);
        if (s->successor)
            try_to_finish_reload(s);
    }
}

/* Without a `config_path` there is nothing to reload, and SIGHUP stops it too. */
static int serve(const ks_config *config, const char *config_path, const ks_demo *demo,
                 GError **error)
{
    /* Blocked before any thread starts, so that only follow_signals() sees them. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    ks_log_install();

    g_auto(server) s = {.first_config = config, .config_path = config_path};
    s.generation = ks_generation_open(config, demo, NULL, error);
    s.http = s.generation ? ks_http_start(config->listen, s.generation, error) : NULL;
    if (!s.http)
        return KS_EXIT_ERROR;

    if (demo)
        demo->on_start(config, ks_http_url(s.http));
    g_message("listening on %s", ks_http_url(s.http));
    follow_signals(&s, &signals);
    g_message("stopping");
    return KS_EXIT_OK;
}

int ks_serve(const ks_config *config, const ks_demo *demo, GError **error)
{
    return serve(config, NULL, demo, error);
}

static int run_serve(const ks_invocation *invocation, GError **error)
{
    g_autoptr(ks_config) config =
        ks_registry_load_config(invocation->config_path, KS_NEED_ALL, error);
    return config ? serve(config, invocation->config_path, NULL, error) : KS_EXIT_ERROR;
}

const ks_command ks_serve_command = {
    .name = "serve",
    .synopsis = "",
    .summary = "serve the configured lists",
    .takes_config = true,
    .run = run_serve,
};
