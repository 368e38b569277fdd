/* `keysetd check` tests the lists against the database. */
#include <string.h>

#include "server/auth/login.h"
#include "server/cli/commands.h"
#include "server/log.h"
#include "server/service.h"

static int run_check(const ks_invocation *invocation, GError **error)
{
    ks_log_install();
    g_autoptr(ks_config) config =
        ks_registry_load_config(invocation->config_path, KS_NEED_ALL, error);
    g_autoptr(ks_login) login = config ? ks_login_new(config->auth, NULL, error) : NULL;
    g_autoptr(ks_service) service = login ? ks_service_open(config, NULL, error) : NULL;
    if (!service)
        return KS_EXIT_ERROR;

    g_autoptr(GString) script = g_string_new(NULL);
    ks_check_output output = {.script = script};
    bool was_checked = true;
    /* The user's own lists are registered last, and belong at the top of the report. */
    for (size_t i = service->n_providers; was_checked && i-- > 0;) {
        const ks_open_provider *open = &service->providers[i];
        was_checked = open->provider->check(open->state, service->pager.db, &output, error);
    }
    g_print("%s", script->str);
    const char *online_keyword = ks_db_dialect(service->pager.db)->ddl.online_keyword;
    if (online_keyword && output.faults && strstr(script->str, "\nCREATE INDEX"))
        g_print("-- On a table in use, add %s so that writes go on during the build.\n",
                online_keyword);
    return !was_checked ? KS_EXIT_ERROR : output.faults ? KS_EXIT_NO : KS_EXIT_OK;
}

const ks_command ks_check_command = {
    .name = "check",
    .synopsis = "",
    .summary = "test the lists against the database; exits 1 and prints SQL if an index is missing",
    .takes_config = true,
    .run = run_check,
};
