/* `keysetd can` asks one permission question. */
#include "api/permission/session.h"
#include "server/cli/commands.h"
#include "util/progress.h"

static char *context_text;
static gboolean wants_reasons;

static bool read_context(json_t **context, GError **error)
{
    json_error_t problem;
    *context = json_loads(context_text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &problem);
    return json_is_object(*context) ||
           ks_config_fail(error, "--context", "write a JSON object, such as '{\"level\": 3}'%s%s",
                          *context ? "" : "; ", *context ? "" : problem.text);
}

/* OpenFGA's Check gives no reasons, so this loads the tuples that the question depends on. */
static ks_verdict explain(const ks_openfga_config *config, char **arguments, json_t *context,
                          GString *out, GError **error)
{
    enum { TIMEOUT = 60 * G_USEC_PER_SEC };
    ks_reference object;
    if (!ks_parse_user(arguments[0], &(ks_reference){0}, error) ||
        !ks_parse_relation(arguments[1], error) || !ks_parse_object(arguments[2], &object, error))
        return KS_UNKNOWN;
    g_autofree char *type = g_strndup(object.type.start, object.type.length);
    ks_question question = {.type = type, .relation = arguments[1]};
    ks_needs *needs = ks_needs_new();
    ks_needs_add(needs, &question);
    g_autoptr(ks_permissions) permissions = ks_permissions_open(config, needs, error);
    if (!permissions || !ks_permissions_await_index(permissions, error))
        return KS_UNKNOWN;

    int64_t now = g_get_monotonic_time();
    ks_permission_request request = {.permissions = permissions,
                                     .user = arguments[0],
                                     .context = context,
                                     .arrived = now,
                                     .deadline = now + TIMEOUT};
    g_autoptr(ks_permission_session) session = ks_permission_session_new(&request, error);
    return session ? ks_permission_session_explain(session, &question, &object.id.start, out, error)
                   : KS_UNKNOWN;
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
    if (!config)
        return KS_EXIT_ERROR;
    g_autoptr(GString) reasons = g_string_new(NULL);
    ks_verdict verdict = wants_reasons
                             ? explain(config->openfga, arguments, context, reasons, error)
                             : ks_permissions_ask_once(config->openfga, arguments[0], arguments[1],
                                                       arguments[2], context, error);
    if (verdict == KS_UNKNOWN) {
        g_print("%s%s", reasons->len ? "unknown\n" : "", reasons->str);
        return KS_EXIT_ERROR;
    }
    g_print("%s\n%s", verdict == KS_ALLOWED ? "allowed" : "denied", reasons->str);
    return verdict == KS_ALLOWED ? KS_EXIT_OK : KS_EXIT_NO;
}

const ks_command ks_can_command = {
    .name = "can",
    .synopsis = "[--context JSON] [--explain] USER RELATION OBJECT",
    .summary = "ask one permission question; exits 0 if allowed and 1 if not",
    .n_arguments = 3,
    .takes_config = true,
    .options =
        (const GOptionEntry[]){
            {"context", 0, 0, G_OPTION_ARG_STRING, &context_text,
             "Values for the model's conditions", "JSON"},
            {"explain", 0, 0, G_OPTION_ARG_NONE, &wants_reasons,
             "Print the tuples that grant the relation, or what each way lacks", NULL},
            {0},
        },
    .run = run_can,
};
