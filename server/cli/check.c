/* `keysetd check` tests the lists against the database. */
#include "db/url/url.h"
#include "server/auth/login.h"
#include "server/cli/commands.h"
#include "server/log.h"
#include "server/service.h"
#include "util/progress.h"

/* The advice is for another database, so it is only a comment in the script. */
static void check_permissions(ks_permissions *permissions, GString *script, GError **error)
{
    const char *advice = NULL;
    if (permissions && ks_permissions_await_load(permissions, &advice, error) && advice)
        g_string_append_printf(script, "-- openfga: %s\n", advice);
}

static int run_check(const ks_invocation *invocation, GError **error)
{
    ks_log_install();
    ks_progress_use_terminal();
    g_autoptr(ks_config) config =
        ks_registry_load_config(invocation->config_path, KS_NEED_ALL, error);
    g_autoptr(ks_login) login = config ? ks_login_new(config->auth, NULL, error) : NULL;
    g_autoptr(ks_service) service = login ? ks_service_open_for_check(config, error) : NULL;
    if (!service)
        return KS_EXIT_ERROR;

    g_autoptr(GString) script = g_string_new(NULL);
    ks_check_output output = {.script = script};
    g_autoptr(GError) outage = NULL;
    check_permissions(service->permissions, script, &outage);
    bool was_checked = true;
    /* The user's own lists are registered last, and belong at the top of the report. */
    for (size_t i = service->n_providers; was_checked && i-- > 0;) {
        const ks_open_provider *open = &service->providers[i];
        was_checked = open->provider->check(open->state, service->pager.db, &output, error);
    }
    /* A slow load would otherwise go on drawing its progress bar over the script. */
    g_clear_pointer(&service, ks_service_close);
    /* The script names tables as the lists do, but another client will run it. */
    g_auto(ks_url) url = {0};
    if (output.faults && ks_url_parse(&url, config->database, NULL) && url.schema_statement)
        g_print("%s\n", url.schema_statement);
    g_print("%s", script->str);
    /* The lists are reported on even while OpenFGA cannot be followed. */
    if (was_checked && outage) {
        g_propagate_error(error, g_steal_pointer(&outage));
        return KS_EXIT_ERROR;
    }
    return !was_checked ? KS_EXIT_ERROR : output.faults ? KS_EXIT_NO : KS_EXIT_OK;
}

const ks_command ks_check_command = {
    .name = "check",
    .synopsis = "",
    .summary = "test the lists against the database; exits 1 and prints SQL if an index is missing",
    .takes_config = true,
    .run = run_check,
};
