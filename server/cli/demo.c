#include "api/bisheng/demo/demo.h"

#include <glib/gstdio.h>
#include <jwt.h>
#include <signal.h>
#include <sodium.h>

#include "server/cli/commands.h"
#include "server/http/http.h"

static char *listen_address;

static char *mint(const ks_demo_user *user, const char *secret)
{
    g_autofree char *subject = ks_demo_subject(user);
    jwt_t *jwt;
    jwt_new(&jwt);
    jwt_add_grant(jwt, "iss", "bisheng");
    jwt_add_grant(jwt, "sub", subject);
    jwt_set_alg(jwt, JWT_ALG_HS256, (const unsigned char *)secret, (int)strlen(secret));
    char *token = jwt_encode_str(jwt);
    jwt_free(jwt);
    return token;
}

static char *describe_users(const char *secret)
{
    json_auto_t *users = json_array();
    for (const ks_demo_user *user = ks_demo_users; user->name; user++) {
        g_autofree char *token = mint(user, secret);
        json_array_append_new(
            users, json_pack("{ss ss ss}", "name", user->name, "sees", user->sees, "token", token));
    }
    return json_dumps(users, JSON_COMPACT);
}

static void print_examples(const ks_config *config, const char *url)
{
    g_print("\nThe demo is ready: open %s/ in a browser.\n", url);
    g_print("\nWithout a token you are %s, who sees %s.\n\n", ks_demo_users->name,
            ks_demo_users->sees);
    g_print("  curl '%s/knowledge?page_size=3'\n", url);
    g_print("  curl '%s/workflow/list?page_size=3'\n", url);
    g_print("  curl '%s/space/1/children?page_size=3&order_field=file_name'\n", url);
    g_print("\nFor the next page, add &cursor= and the answer's next_cursor.\n");
    for (const ks_demo_user *user = ks_demo_users + 1; user->name; user++) {
        g_autofree char *token = mint(user, config->auth->jwt->secret);
        g_print(
            "\nAs %s, who sees %s:\n\n  curl '%s/space/1/children?page_size=3' -H 'Authorization: Bearer %s'\n",
            user->name, user->sees, url, token);
    }
    g_print("\nCtrl-C stops it.\n\n");
}

static ks_config *configure(const char *directory, const char *address, GError **error)
{
    uint8_t random[32];
    char secret[2 * sizeof random + 1];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(secret, sizeof secret, random, sizeof random);

    /* JSON is YAML, and quotes any path. */
    json_auto_t *settings = json_pack(
        "{ss ss++ s{s{ss}} s{ss+ ss+} s{} sb}", "listen", address, "database", "sqlite:", directory,
        "/demo.db", "auth", "jwt", "secret", secret, "openfga", "model_file", directory,
        "/model.json", "tuples_file", directory, "/tuples.jsonl", "bisheng", "page", true);
    g_autofree char *text = json_dumps(settings, 0);
    return ks_config_parse("demo", text, strlen(text), KS_NEED_ALL, error);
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

/* They would leave the directory behind, so they wait for is_interrupted() or ks_serve(). */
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
    g_print("Generating 100,000 files...\n");
    if (!ks_demo_generate(directory, is_interrupted, error))
        return is_interrupted() ? KS_EXIT_OK : KS_EXIT_ERROR;
    g_autoptr(ks_config) config = configure(directory, address, error);
    g_autoptr(ks_demo_worker) worker = config ? ks_demo_worker_start(directory, error) : NULL;
    if (!worker)
        return KS_EXIT_ERROR;

    g_autofree char *token = mint(ks_demo_users, config->auth->jwt->secret);
    g_autofree char *users = describe_users(config->auth->jwt->secret);
    return ks_serve(config, &(ks_demo){token, users, print_examples}, error);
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
    .summary = "serve BiSheng's lists from generated data, on loopback",
    .options =
        (const GOptionEntry[]){
            {"listen", 0, 0, G_OPTION_ARG_STRING, &listen_address,
             "Where to listen (127.0.0.1:8080)", "HOST:PORT"},
            {0},
        },
    .run = run_demo,
};
