#include "db/url/tls.h"

#include <errno.h>
#include <unistd.h>

#include "db/url/options.h"

#define YES "true 1 yes on"
#define NO "false 0 no off"
#define CHECKS_HOST "sslverifyidentity sslcheckhostname sslverifyservercert sslverify"
#define CHECKS_CHAIN "sslverifycert verifyservercertificate"

static const char *const mode_names[] = {
    [KS_TLS_DISABLE] = "disable",     [KS_TLS_ALLOW] = "allow",
    [KS_TLS_PREFER] = "prefer",       [KS_TLS_REQUIRE] = "require",
    [KS_TLS_VERIFY_CA] = "verify-ca", [KS_TLS_VERIFY_FULL] = "verify-full",
};

static const ks_tls_rule common_rules[] = {
    {"sslmode ssl tls", "disable disabled none", KS_TLS_DISABLE, .settles = true},
    {"sslmode ssl tls", "allow", KS_TLS_ALLOW, .settles = true},
    {"sslmode ssl tls", "prefer preferred", KS_TLS_PREFER, .settles = true},
    {"sslmode ssl tls", "require required noverify skipverify trust", KS_TLS_REQUIRE,
     .settles = true},
    {"sslmode ssl tls", "verifyca", KS_TLS_VERIFY_CA, .settles = true},
    {"sslmode ssl tls", "verifyfull verifyidentity", KS_TLS_VERIFY_FULL, .settles = true},
    {"ssl tls usessl", NO, KS_TLS_DISABLE, .settles = true},
    {"ssl tls", YES, KS_TLS_REQUIRE, .by_default = KS_TLS_VERIFY_FULL},
    {"usessl requiressl", YES, .least = KS_TLS_REQUIRE},
    {"ssldisabled", YES, KS_TLS_DISABLE, .settles = true},
    {"requiressl ssldisabled", NO, .least = KS_TLS_UNSTATED},
    {"sslaccept", "strict", KS_TLS_VERIFY_FULL, .settles = true},
    {"sslaccept", "acceptinvalidcerts", KS_TLS_REQUIRE, .settles = true},
    {CHECKS_HOST " rejectunauthorized", YES, KS_TLS_VERIFY_FULL, .settles = true},
    {CHECKS_CHAIN, YES, KS_TLS_VERIFY_CA, .settles = true},
    {CHECKS_HOST " " CHECKS_CHAIN " rejectunauthorized", NO, .settles = true},
    {"trustservercertificate", YES, .settles = true},
    {"trustservercertificate", NO, .least = KS_TLS_UNSTATED},
    {0},
};

/* Node's clients take an object, as in ssl={"rejectUnauthorized":true}. Each member is an option.
 */
static void expand_objects(ks_url *url)
{
    for (size_t i = 0; i < url->options->len; i++) {
        char *value = ks_url_option_at(url, i)->value;
        if (!g_str_equal(ks_url_option_at(url, i)->key, "ssl") || value[0] != '{')
            continue;
        g_auto(GStrv) members = g_strsplit(g_strdelimit(value, "{}\"'\\", ' '), ",", -1);
        g_free(value);
        ks_url_option_at(url, i)->value = g_strdup("true");
        for (char **member = members; *member; member++) {
            g_auto(GStrv) pair = g_strsplit(g_strstrip(*member), ":", 2);
            if (pair[0])
                ks_url_add_option(url, g_strstrip(pair[0]), pair[1] ? g_strstrip(pair[1]) : "");
        }
    }
}

/* Sets `*is_known` if any rule is for the option, whatever its value. */
static const ks_tls_rule *find_rule(const ks_tls_rule *rules, const ks_url_option *option,
                                    bool *is_known)
{
    g_autofree char *value = ks_url_key(option->value);
    for (const ks_tls_rule *rule = rules; rule && rule->keys; rule++) {
        if (!ks_url_is_among(option->key, rule->keys))
            continue;
        *is_known = true;
        if (ks_url_is_among(value, rule->values))
            return rule;
    }
    return NULL;
}

static bool fail_value(const ks_url *url, const ks_url_option *option, GError **error)
{
    static const char modes[] = "disable, prefer, require, verify-ca or verify-full";
    if (g_str_equal(option->key, "sslmode"))
        return ks_url_fail(url, error, "the URL's %s must be %s", option->name, modes);
    return ks_url_fail(url, error,
                       "the URL's %s has an unknown value; replace it with sslmode, which is %s",
                       option->name, modes);
}

static bool sum_rules(ks_url *url, const ks_tls_rule *own_rules, ks_tls_rule *sum, GError **error)
{
    for (size_t i = 0; i < url->options->len; i++) {
        ks_url_option *option = ks_url_option_at(url, i);
        bool is_known = false;
        const ks_tls_rule *rule = find_rule(own_rules, option, &is_known);
        rule = rule ? rule : find_rule(common_rules, option, &is_known);
        if (!rule && is_known)
            return fail_value(url, option, error);
        if (rule) {
            option->is_taken = true;
            sum->least = MAX(sum->least, rule->least);
            sum->by_default = MAX(sum->by_default, rule->by_default);
            sum->settles |= rule->settles;
        }
    }
    return true;
}

static void take_files(ks_url *url, bool has_default_key)
{
    ks_url_take_setting(url, "sslrootcert sslca serversslcert", "sslrootcert");
    ks_url_take_setting(url, "sslkey", "sslkey");
    ks_url_take_setting(url, "sslpassword", "sslpassword");
    ks_url_take_setting(url, "sslcrl", "sslcrl");
    /* Prisma's sslcert is the server's CA. A client's certificate would come with a key. */
    bool is_client = has_default_key || ks_url_get(url, "sslkey") || ks_url_get(url, "sslrootcert");
    ks_url_take_setting(url, "sslcert", is_client ? "sslcert" : "sslrootcert");
}

bool ks_url_take_tls(ks_url *url, const ks_tls_rule *own_rules, bool has_default_key,
                     GError **error)
{
    expand_objects(url);
    ks_tls_rule sum = {0};
    if (!sum_rules(url, own_rules, &sum, error))
        return false;
    if (ks_url_take(url, "sslidentity"))
        return ks_url_fail(url, error,
                           "the URL's sslidentity cannot be read; convert it to PEM files, and "
                           "name them in sslcert and sslkey, and the CA in sslrootcert");
    take_files(url, has_default_key);

    const char *ca_file = ks_url_get(url, "sslrootcert");
    ks_tls_mode mode = sum.least;
    if (!sum.settles)
        mode = ca_file ? KS_TLS_VERIFY_FULL : MAX(mode, sum.by_default);
    else if (ca_file && mode == KS_TLS_UNSTATED)
        mode = KS_TLS_VERIFY_CA;

    /* Anyone can get a certificate from a public CA, so only the host's name proves anything. */
    bool is_system = g_strcmp0(ca_file, "system") == 0;
    if (is_system && mode != KS_TLS_DISABLE)
        mode = KS_TLS_VERIFY_FULL;
    if (ca_file && !is_system && mode >= KS_TLS_REQUIRE && access(ca_file, R_OK) != 0)
        return ks_url_fail(url, error, "the URL's CA file %s cannot be read: %s", ca_file,
                           g_strerror(errno));
    ks_url_set(url, "sslmode", mode_names[mode]);
    return true;
}

ks_tls_mode ks_url_tls_mode(const ks_url *url)
{
    ks_tls_mode mode = KS_TLS_VERIFY_FULL;
    while (mode != KS_TLS_UNSTATED && g_strcmp0(mode_names[mode], ks_url_get(url, "sslmode")) != 0)
        mode--;
    return mode;
}
