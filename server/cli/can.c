/* `keysetd can` asks one permission question. */
#include "api/permission/permissions.h"
#include "server/cli/commands.h"
#include "util/progress.h"

static char *context_text;

static bool read_context(json_t **context, GError **error)
{
    json_error_t problem;
    *context = json_loads(context_text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &problem);
    return json_is_object(*context) ||
           ks_config_fail(error, "--context", "write a JSON object, such as '{\"level\": 3}'%s%s",
                          *context ? "" : "; ", *context ? "" : problem.text);
}

static int run_can(const ks_invocation *invocation, GError **error)
{
    ks_progress_use_terminal();
    char **arguments = invocation->arguments;
    json_auto_t *context = NULL;
    if (context_text && !read_context(&context, error))
        return KS_EXIT_ERROR;
    g_autoptr(ks_config) config =
        ks_registry_load_config(invocation->config_path, KS_NEED_OPENFGA, error);
    ks_verdict verdict = config
                             ? ks_permissions_ask_once(config->openfga, arguments[0], arguments[1],
                                                       arguments[2], context, error)
                             : KS_UNKNOWN;
    if (verdict == KS_UNKNOWN)
        return KS_EXIT_ERROR;
    g_print("%s\n", verdict == KS_ALLOWED ? "allowed" : "denied");
    return verdict == KS_ALLOWED ? KS_EXIT_OK : KS_EXIT_NO;
}

const ks_command ks_can_command = {
    .name = "can",
    .synopsis = "[--context JSON] USER RELATION OBJECT",
    .summary = "ask one permission question; exits 0 if allowed and 1 if not",
    .n_arguments = 3,
    .takes_config = true,
    .options =
        (const GOptionEntry[]){
            {"context", 0, 0, G_OPTION_ARG_STRING, &context_text,
             "Values for the model's conditions", "JSON"},
            {0},
        },
    .run = run_can,
};
