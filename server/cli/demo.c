/* `keysetd demo` serves the providers' generated data on loopback, and needs no configuration. */
#include <glib/gstdio.h>
#include <jose/b64.h>
#include <jose/jws.h>
#include <signal.h>

#include "server/auth/key.h"
#include "server/cli/commands.h"
#include "server/demo_files.h"
#include "server/http/http.h"
#include "util/ticker.h"

enum { CHANGE_PAUSE = 4 * G_USEC_PER_SEC };

static char *listen_address;

/* The order is the reverse of the registry's, so that the demo opens on its declared list. */
static const ks_provider_demo **find_parts(void)
{
    GPtrArray *parts = g_ptr_array_new();
    for (const ks_provider *const *provider = ks_providers; *provider; provider++)
        if ((*provider)->demo)
            g_ptr_array_insert(parts, 0, (void *)(*provider)->demo);
    g_ptr_array_add(parts, NULL);
    return (const ks_provider_demo **)g_ptr_array_free(parts, FALSE);
}

static char *sign_token(ks_demo_parts parts, size_t user, const ks_jwt_config *config)
{
    /* The secret ends with the process, so the token need not expire before that. */
    json_int_t expiry = (g_get_real_time() + 365 * G_TIME_SPAN_DAY) / G_USEC_PER_SEC;
    json_auto_t *claims = json_pack("{ss* sI}", "iss", config->issuer, "exp", expiry);
    for (ks_demo_parts part = parts; *part; part++) {
        g_assert(g_str_equal((*part)->users[user].name, parts[0]->users[user].name));
        json_object_set_new(claims, (*part)->claim, json_string((*part)->users[user].claim));
    }
    json_auto_t *key = ks_key_from_secret(config->secret, "HS256");
    json_auto_t *jws = json_pack("{so}", "payload", jose_b64_enc_dump(claims));
    json_auto_t *signature = json_pack("{s{ss ss}}", "protected", "alg", "HS256", "typ", "JWT");
    const char *header, *payload, *hmac;
    if (!jose_jws_sig(NULL, jws, signature, key) ||
        json_unpack(jws, "{ss ss ss}", "protected", &header, "payload", &payload, "signature",
                    &hmac) != 0)
        g_error("libjose cannot sign a token");
    return g_strjoin(".", header, payload, hmac, NULL);
}

static char *describe_users(ks_demo_parts parts, const ks_jwt_config *config)
{
    json_auto_t *users = json_array();
    const ks_demo_user *names = parts[0]->users;
    for (size_t user = 0; names[user].name; user++) {
        g_autofree char *token = sign_token(parts, user, config);
        json_t *sees = json_object();
        for (ks_demo_parts part = parts; *part; part++)
            for (const char *const *path = (*part)->list_paths; *path; path++)
                json_object_set_new(sees, *path, json_string((*part)->users[user].sees));
        json_array_append_new(
            users, json_pack("{ss so ss}", "name", names[user].name, "sees", sees, "token", token));
    }
    return json_dumps(users, JSON_COMPACT);
}

static json_t *describe_file(ks_demo_file file)
{
    return json_pack("{ss ss}", "name", file.name, "text", file.text);
}

static char *describe_files(ks_demo_parts parts)
{
    json_auto_t *files = json_object();
    for (ks_demo_parts part = parts; *part; part++)
        for (const char *const *path = (*part)->list_paths; (*part)->shows_files && *path; path++)
            json_object_set_new(
                files, *path,
                json_pack("[oo]", describe_file((*part)->settings), describe_file((*part)->model)));
    return json_dumps(files, JSON_COMPACT);
}

static void print_examples(const ks_demo *demo, const ks_config *config, const char *url)
{
    g_autofree const ks_provider_demo **parts = find_parts();
    const ks_demo_user *users = parts[0]->users;
    g_print("\nThe demo is ready: open %s/ in a browser.\n", url);
    g_print("\nWithout a token you are %s, who sees %s.\n\n", users->name, users->sees);
    for (ks_demo_parts part = parts; *part; part++)
        for (const char *const *example = (*part)->examples; *example; example++)
            g_print("  curl '%s%s'\n", url, *example);
    g_print("\nFor the next page, add &cursor= and the answer's next_cursor.\n");
    for (size_t user = 1; users[user].name; user++) {
        g_autofree char *token = sign_token(parts, user, config->auth->jwt);
        g_print("\nAs %s, who sees %s:\n\n", users[user].name, users[user].sees);
        g_print("  curl '%s%s' -H 'Authorization: Bearer %s'\n", url, parts[0]->examples[0], token);
    }
    g_print("\nIts configuration is %s\nCtrl-C stops it.\n\n", demo->config_path);
}

/* It keeps changing the data, as a live application would. */
typedef struct {
    ks_demo_parts parts;
    ks_db *db;
    unsigned step;
} writer;

static void change_data(void *data)
{
    writer *self = data;
    g_auto(ks_session) session = {.db = self->db, .deadline = INT64_MAX};
    for (ks_demo_parts part = self->parts; *part; part++) {
        g_autoptr(GError) error = NULL;
        if ((*part)->change && !(*part)->change(&session, self->step, &error))
            g_warning("changing the demo's data: %s", error->message);
    }
    self->step++;
}

static void remove_directory(const char *directory)
{
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        g_remove(path);
    }
    g_rmdir(directory);
}

static const int stop_signals[] = {SIGTERM, SIGINT, SIGHUP};

/*
 * Being killed would leave the directory behind, so the signals stay pending until
 * is_interrupted() or ks_serve() looks at them.
 */
static void defer_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        sigaddset(&signals, stop_signals[i]);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

static bool is_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        if (sigismember(&pending, stop_signals[i]))
            return true;
    return false;
}

static int serve_from(const char *directory, const char *address, GError **error)
{
    g_autofree const ks_provider_demo **parts = find_parts();
    for (ks_demo_parts part = parts; *part; part++)
        g_print("Generating %s...\n", (*part)->contents);
    g_autoptr(ks_db) db = ks_demo_generate(parts, directory, is_interrupted, error);
    if (!db)
        return is_interrupted() ? KS_EXIT_OK : KS_EXIT_ERROR;
    g_autofree char *path = ks_demo_write_config(parts, directory, address, error);
    g_autoptr(ks_config) config = path ? ks_registry_load_config(path, KS_NEED_ALL, error) : NULL;
    if (!config)
        return KS_EXIT_ERROR;

    writer changes = {.parts = parts, .db = db};
    change_data(&changes);
    ks_ticker *ticker = ks_ticker_start(CHANGE_PAUSE, change_data, &changes);
    g_autofree char *token = sign_token(parts, 0, config->auth->jwt);
    g_autofree char *users = describe_users(parts, config->auth->jwt);
    g_autofree char *files = describe_files(parts);
    int status = ks_serve(config, &(ks_demo){token, users, files, path, print_examples}, error);
    ks_ticker_stop(ticker);
    return status;
}

static int run_demo(G_GNUC_UNUSED const ks_invocation *invocation, GError **error)
{
    g_autofree char *address = listen_address ? listen_address : g_strdup("127.0.0.1:8080");
    if (!ks_address_is_loopback(address)) {
        ks_config_fail(
            error, "--listen",
            "the demo asks for no login, so it takes only a loopback HOST:PORT, such as 127.0.0.1:8080");
        return KS_EXIT_ERROR;
    }
    defer_signals();
    g_autofree char *directory = g_dir_make_tmp("keysetd-demo-XXXXXX", error);
    if (!directory)
        return KS_EXIT_ERROR;
    int status = serve_from(directory, address, error);
    remove_directory(directory);
    return status;
}

const ks_command ks_demo_command = {
    .name = "demo",
    .synopsis = "",
    .summary = "serve a document store and BiSheng's lists, on loopback",
    .options =
        (const GOptionEntry[]){
            {"listen", 0, 0, G_OPTION_ARG_STRING, &listen_address,
             "Where to listen (127.0.0.1:8080)", "HOST:PORT"},
            {0},
        },
    .run = run_demo,
};
