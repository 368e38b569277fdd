/* `keysetd explain` shows how a caller's page is read, or why a row is shown or hidden. */
#include <string.h>

#include "api/page_explainer.h"
#include "server/cli/commands.h"
#include "server/service.h"
#include "util/progress.h"

static char *claims_text;
static char *client_ip;
static char **key;

static char *copy_client_ip(const void *text)
{
    return g_strdup(text);
}

static const ks_list *find_list(const ks_service *service, const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < service->lists->len; i++) {
        const ks_list *list = service->lists->pdata[i];
        if (g_str_equal(list->name, name))
            return list;
        g_string_append_printf(names, "%s%s", i ? ", " : "", list->name);
    }
    ks_config_fail(error, name, "there is no such list; the lists are %s", names->str);
    return NULL;
}

static bool read_claims(const ks_config *config, ks_request *request, GError **error)
{
    if (!claims_text && config->auth->is_none)
        return true;
    json_error_t problem = {0};
    request->claims =
        claims_text ? json_loads(claims_text, JSON_REJECT_DUPLICATES, &problem) : NULL;
    return json_is_object(request->claims) ||
           ks_config_fail(error, "--claims",
                          "write the login's claims as a JSON object, such as "
                          "'{\"sub\": \"ann\"}'%s%s",
                          problem.text[0] ? "; " : "", problem.text);
}

/* Splits each NAME=VALUE in place. A name that the list's path has is a path parameter. */
static bool read_arguments(const ks_list *list, char **words, ks_request *request, GError **error)
{
    for (; *words; words++) {
        char *value = *words, *name = strsep(&value, "=");
        if (!value)
            return ks_config_fail(error, name, "write a parameter as NAME=VALUE");
        g_autofree char *segment = g_strconcat("{", name, "}", NULL);
        ks_argument argument = {
            .name = name, .value = value, .was_invalid = !g_utf8_validate(value, -1, NULL)};
        g_array_append_val(
            strstr(list->path, segment) ? request->path_arguments : request->arguments, argument);
    }
    for (const char *brace = list->path; (brace = strchr(brace, '{')); brace++) {
        g_autofree char *name = g_strndup(brace + 1, strcspn(brace + 1, "}"));
        if (!ks_argument_find(request->path_arguments, name))
            return ks_config_fail(error, list->path, "give the path's parameter as %s=VALUE", name);
    }
    return true;
}

static int explain_row(const ks_service *service, const ks_list *list, const ks_request *request,
                       GError **error)
{
    if (!list->hooks->explain_row) {
        ks_config_fail(error, "--key", "only a declared list can explain a row");
        return KS_EXIT_ERROR;
    }
    g_auto(ks_query) query;
    ks_query_init(&query, list, request, service->pager.db);
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_shown = false;
    bool is_known =
        list->hooks->explain_row(&query, (const char *const *)key, text, &is_shown, error);
    if (is_known || text->len)
        g_print("%s\n%s", !is_known ? "unknown" : is_shown ? "shown" : "hidden", text->str);
    return !is_known ? KS_EXIT_ERROR : is_shown ? KS_EXIT_OK : KS_EXIT_NO;
}

static int explain_page(const ks_service *service, const ks_list *list, const ks_request *request)
{
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned status = ks_page_explain(&service->pager, list, request, text);
    g_print("%s", text->str);
    return status == 200 ? KS_EXIT_OK : status < 500 ? KS_EXIT_NO : KS_EXIT_ERROR;
}

static int run_explain(const ks_invocation *invocation, GError **error)
{
    ks_progress_use_terminal();
    g_autoptr(ks_config) config =
        ks_registry_load_config(invocation->config_path, KS_NEED_ALL, error);
    g_autoptr(ks_service) service = config ? ks_service_open_for_check(config, error) : NULL;
    const ks_list *list = service ? find_list(service, invocation->arguments[0], error) : NULL;
    if (!list)
        return KS_EXIT_ERROR;

    g_autoptr(GArray) path_arguments = g_array_new(FALSE, FALSE, sizeof(ks_argument));
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(ks_argument));
    ks_request_context context = {0};
    ks_request request = {.path_arguments = path_arguments,
                          .arguments = arguments,
                          .request_context = &context,
                          .find_client_ip = copy_client_ip,
                          .origin = client_ip ? client_ip : "127.0.0.1"};
    bool is_ready =
        read_claims(config, &request, error) &&
        read_arguments(list, invocation->arguments + 1, &request, error) &&
        (!service->permissions || ks_permissions_await_index(service->permissions, error));
    json_auto_t *claims G_GNUC_UNUSED = request.claims;
    if (!is_ready)
        return KS_EXIT_ERROR;
    request.arrived = g_get_monotonic_time();
    request.deadline = request.arrived + config->timeout;
    return key ? explain_row(service, list, &request, error)
               : explain_page(service, list, &request);
}

const ks_command ks_explain_command = {
    .name = "explain",
    .synopsis = "LIST --claims JSON [NAME=VALUE...] [--key KEY]",
    .summary = "show how a caller's page is read, or why a row is shown or hidden",
    .n_arguments = 1,
    .takes_more_arguments = true,
    .takes_config = true,
    .options =
        (const GOptionEntry[]){
            {"claims", 0, 0, G_OPTION_ARG_STRING, &claims_text, "The claims of the caller's login",
             "JSON"},
            {"client-ip", 0, 0, G_OPTION_ARG_STRING, &client_ip,
             "The caller's address, for conditions; the default is 127.0.0.1", "ADDRESS"},
            {"key", 0, 0, G_OPTION_ARG_STRING_ARRAY, &key,
             "Explain the row with this key; exits 0 if it is shown and 1 if not", "KEY"},
            {0},
        },
    .run = run_explain,
};
