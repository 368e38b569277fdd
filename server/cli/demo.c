/* `keysetd demo` serves a provider's generated data on loopback, and needs no configuration. */
#include <glib/gstdio.h>
#include <jose/b64.h>
#include <jose/jws.h>
#include <signal.h>
#include <sodium.h>

#include "server/auth/key.h"
#include "server/cli/commands.h"
#include "server/http/http.h"

static char *listen_address;

/* Returns the demo of the first provider that has one. */
static const ks_provider_demo *find_demo(void)
{
    for (const ks_provider *const *provider = ks_providers; *provider; provider++)
        if ((*provider)->demo)
            return (*provider)->demo;
    g_assert_not_reached();
}

static char *sign_token(const ks_demo_user *user, const ks_jwt_config *config)
{
    /* The secret ends with the process, so the token need not expire before that. */
    json_int_t expiry = (g_get_real_time() + 365 * G_TIME_SPAN_DAY) / G_USEC_PER_SEC;
    json_auto_t *claims =
        json_pack("{ss* ss sI}", "iss", config->issuer, "sub", user->subject, "exp", expiry);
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

static char *describe_users(const ks_provider_demo *demo, const ks_jwt_config *config)
{
    json_auto_t *users = json_array();
    for (const ks_demo_user *user = demo->users; user->name; user++) {
        g_autofree char *token = sign_token(user, config);
        json_array_append_new(
            users, json_pack("{ss ss ss}", "name", user->name, "sees", user->sees, "token", token));
    }
    return json_dumps(users, JSON_COMPACT);
}

static void print_examples(const ks_config *config, const char *url)
{
    const ks_provider_demo *demo = find_demo();
    g_print("\nThe demo is ready: open %s/ in a browser.\n", url);
    g_print("\nWithout a token you are %s, who sees %s.\n\n", demo->users->name, demo->users->sees);
    for (const char *const *example = demo->examples; *example; example++)
        g_print("  curl '%s%s'\n", url, *example);
    g_print("\nFor the next page, add &cursor= and the answer's next_cursor.\n");
    for (const ks_demo_user *user = demo->users + 1; user->name; user++) {
        g_autofree char *token = sign_token(user, config->auth->jwt);
        g_print("\nAs %s, who sees %s:\n\n", user->name, user->sees);
        g_print("  curl '%s%s' -H 'Authorization: Bearer %s'\n", url, demo->user_example, token);
    }
    g_print("\nCtrl-C stops it.\n\n");
}

static ks_config *configure(const ks_provider_demo *demo, const char *directory,
                            const char *address, GError **error)
{
    uint8_t random[32];
    char secret[2 * sizeof random + 1];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(secret, sizeof secret, random, sizeof random);

    /* JSON is valid YAML, and its quoting is safe for any path. */
    json_auto_t *settings = demo->configure(directory);
    json_object_update_new(settings, json_pack("{ss s{s{ss}} sb}", "listen", address, "auth", "jwt",
                                               "secret", secret, "page", true));
    g_autofree char *text = json_dumps(settings, 0);
    return ks_registry_parse_config("demo", text, strlen(text), KS_NEED_ALL, error);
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
    const ks_provider_demo *demo = find_demo();
    g_print("Generating %s...\n", demo->contents);
    if (!demo->generate(directory, is_interrupted, error))
        return is_interrupted() ? KS_EXIT_OK : KS_EXIT_ERROR;
    g_autoptr(ks_config) config = configure(demo, directory, address, error);
    void *worker = config ? demo->start_worker(directory, error) : NULL;
    if (!worker)
        return KS_EXIT_ERROR;

    g_autofree char *token = sign_token(demo->users, config->auth->jwt);
    g_autofree char *users = describe_users(demo, config->auth->jwt);
    int status = ks_serve(config, &(ks_demo){token, users, print_examples}, error);
    demo->stop_worker(worker);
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
    .summary = "serve the built-in lists from generated data, on loopback",
    .options =
        (const GOptionEntry[]){
            {"listen", 0, 0, G_OPTION_ARG_STRING, &listen_address,
             "Where to listen (127.0.0.1:8080)", "HOST:PORT"},
            {0},
        },
    .run = run_demo,
};
