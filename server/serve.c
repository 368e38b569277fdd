#include <signal.h>

#include "server/commands.h"
#include "server/http.h"
#include "server/log.h"

int ks_serve(const ks_config *config, const ks_demo *demo, GError **error)
{
    /* Blocked before any thread starts, so that only sigwait() sees them. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    ks_log_install();

    g_autoptr(ks_login) login =
        ks_login_new(config->auth, demo ? demo->default_token : NULL, error);
    g_autoptr(ks_service) service = login ? ks_service_open(config, error) : NULL;
    ks_site site = {service, login, demo};
    g_autoptr(ks_http) http = service ? ks_http_start(config->listen, &site, error) : NULL;
    if (!http)
        return KS_EXIT_ERROR;

    if (demo)
        demo->on_start(config, ks_http_url(http));
    g_message("listening on %s", ks_http_url(http));
    int received;
    sigwait(&signals, &received);
    g_message("stopping");
    return KS_EXIT_OK;
}

static int run_serve(const ks_invocation *invocation, GError **error)
{
    g_autoptr(ks_config) config = ks_config_load(invocation->config_path, KS_NEED_ALL, error);
    return config ? ks_serve(config, NULL, error) : KS_EXIT_ERROR;
}

const ks_command ks_serve_command = {
    .name = "serve",
    .synopsis = "",
    .summary = "serve the configured lists",
    .takes_config = true,
    .run = run_serve,
};
