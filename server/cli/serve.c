/* `keysetd serve` starts the server, reloads it on SIGHUP, and stops it on SIGTERM or SIGINT. */
#include <signal.h>

#include "server/cli/commands.h"
#include "server/http/http.h"
#include "server/log.h"
#include "server/memory_monitor.h"

typedef struct {
    const ks_config *startup_config;
    const char *config_path;
    ks_http *http;
    ks_memory_monitor *memory_monitor;
    ks_generation *generation;
    ks_generation *next_generation; /* A reload has opened this. It takes over once it is ready. */
    char *waiting_for;              /* This is the last reason for waiting that was logged. */
} server_state;

static void drop_next_generation(server_state *server)
{
    g_clear_pointer(&server->next_generation, ks_generation_close);
    g_clear_pointer(&server->waiting_for, g_free);
}

static void server_clear(server_state *server)
{
    g_clear_pointer(&server->http, ks_http_stop);
    drop_next_generation(server);
    g_clear_pointer(&server->generation, ks_generation_close);
    ks_memory_monitor_stop(server->memory_monitor);
    ks_log_finish();
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(server_state, server_clear)

static void begin_reload(server_state *server)
{
    drop_next_generation(server);
    server->generation->metrics->is_stale = true;
    g_autoptr(GError) error = NULL;
    g_autoptr(ks_config) config = ks_registry_load_config(server->config_path, KS_NEED_ALL, &error);
    server->next_generation =
        config ? ks_generation_open(config, NULL, server->generation, &error) : NULL;
    if (!server->next_generation)
        g_warning("not reloaded: %s", error->message);
    else if (!g_str_equal(config->listen, server->startup_config->listen) ||
             g_strcmp0(config->admin_listen, server->startup_config->admin_listen) != 0 ||
             config->max_connections != server->startup_config->max_connections)
        g_warning("listen, admin_listen and max_connections change only at a restart");
}

static void try_to_finish_reload(server_state *server)
{
    g_autoptr(GError) error = NULL;
    if (!ks_generation_is_ready(server->next_generation, &error)) {
        if (g_strcmp0(server->waiting_for, error->message) != 0)
            g_message("the reload waits: %s", error->message);
        g_free(server->waiting_for);
        server->waiting_for = g_strdup(error->message);
        return;
    }
    server->generation->metrics->is_stale = false;
    ks_http_switch_generation(server->http, server->next_generation);
    ks_generation_close(server->generation);
    server->generation = g_steal_pointer(&server->next_generation);
    ks_memory_monitor_configure(server->memory_monitor,
                                server->generation->service->config->request_memory);
    g_message("reloaded");
}

static void handle_signals(server_state *server, const sigset_t *signals)
{
    static const struct timespec retry_interval = {.tv_nsec = 200 * 1000 * 1000};
    for (;;) {
        int received =
            sigtimedwait(signals, NULL, server->next_generation ? &retry_interval : NULL);
        if (received == SIGTERM || received == SIGINT ||
            (received == SIGHUP && !server->config_path))
            return;
        if (received == SIGHUP)
            begin_reload(server);
        if (server->next_generation)
            try_to_finish_reload(server);
    }
}

/* Without a `config_path` there is nothing to reload, and SIGHUP stops it too. */
static int serve(const ks_config *config, const char *config_path, const ks_demo *demo,
                 GError **error)
{
    /* The signals are blocked before any thread starts, so that only handle_signals() sees them. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    ks_memory_monitor *memory_monitor = ks_memory_monitor_start();
    ks_log_install();
    ks_log_start_writer();

    g_auto(server_state) server = {
        .startup_config = config, .config_path = config_path, .memory_monitor = memory_monitor};
    server.generation = ks_generation_open(config, demo, NULL, error);
    ks_memory_monitor_configure(memory_monitor, config->request_memory);
    server.http = server.generation ? ks_http_start(server.generation, error) : NULL;
    if (!server.http)
        return KS_EXIT_ERROR;

    if (demo)
        demo->on_start(demo, config, ks_http_url(server.http));
    if (config->admin_listen)
        g_message("admin_listen is %s", ks_http_admin_url(server.http));
    g_message("listening on %s", ks_http_url(server.http));
    handle_signals(&server, &signals);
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
