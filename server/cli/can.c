/* `keysetd can` asks one permission question. */
#include "api/permission/permissions.h"
#include "server/cli/commands.h"
#include "util/progress.h"

static int run_can(const ks_invocation *invocation, GError **error)
{
    ks_progress_use_terminal();
    char **arguments = invocation->arguments;
    g_autoptr(ks_config) config =
        ks_registry_load_config(invocation->config_path, KS_NEED_OPENFGA, error);
    ks_verdict verdict = config ? ks_permissions_ask_once(config->openfga, arguments[0],
                                                          arguments[1], arguments[2], error)
                                : KS_UNKNOWN;
    if (verdict == KS_UNKNOWN)
        return KS_EXIT_ERROR;
    g_print("%s\n", verdict == KS_ALLOWED ? "allowed" : "denied");
    return verdict == KS_ALLOWED ? KS_EXIT_OK : KS_EXIT_NO;
}

const ks_command ks_can_command = {
    .name = "can",
    .synopsis = "USER RELATION OBJECT",
    .summary = "ask one permission question; exits 0 if allowed and 1 if not",
    .n_arguments = 3,
    .takes_config = true,
    .run = run_can,
};
