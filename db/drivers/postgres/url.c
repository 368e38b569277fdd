#include "db/drivers/postgres/url.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "db/drivers/driver.h"
#include "db/url/options.h"
#include "db/url/tls.h"

/* The first rule is libpq's. JDBC's driver skips it, because there ssl=true also verifies. */
static const ks_tls_rule tls_rules[] = {
    {"ssl requiressl", "true 1", KS_TLS_REQUIRE, .settles = true},
    {"sslaccept", "acceptinvalidcerts", .settles = true},
    {"sslfactory", "org.postgresql.ssl.nonvalidatingfactory", .settles = true},
    {"sslfactory", "org.postgresql.ssl.defaultjavasslfactory", .by_default = KS_TLS_VERIFY_FULL},
    {"sslfactory", "org.postgresql.ssl.libpqfactory", .least = KS_TLS_UNSTATED},
    /* A server that takes TLS at once also takes it in the usual way, which every libpq knows. */
    {"sslnegotiation", "direct", .least = KS_TLS_REQUIRE},
    {"sslnegotiation", "postgres", .least = KS_TLS_UNSTATED},
    {0},
};

static char *default_path(const char *name)
{
    return g_build_filename(g_get_home_dir(), ".postgresql", name, NULL);
}

/* Whether libpq would find a file that the URL does not name. */
static bool has_default_file(const ks_url *url, const char *variable, const char *name)
{
    g_autofree char *path = default_path(name);
    return g_getenv(variable) || g_getenv("PGSERVICE") || ks_url_get(url, "service") ||
           g_file_test(path, G_FILE_TEST_EXISTS);
}

/* libpq knows sslrootcert=system only from version 16. */
static const char *system_ca_file(void)
{
    const char *paths[] = {g_getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt",
                           "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (paths[i] && g_file_test(paths[i], G_FILE_TEST_EXISTS))
            return paths[i];
    return "system";
}

static bool take_tls(ks_url *url, GError **error)
{
    if (!ks_url_take_tls(url, tls_rules + url->is_jdbc,
                         has_default_file(url, "PGSSLKEY", "postgresql.key"), error))
        return false;
    const char *ca_file = ks_url_get(url, "sslrootcert");
    ks_tls_mode mode = ks_url_tls_mode(url);
    if (ca_file ? g_str_equal(ca_file, "system") && mode == KS_TLS_VERIFY_FULL
                : mode >= KS_TLS_VERIFY_CA && !has_default_file(url, "PGSSLROOTCERT", "root.crt")) {
        ks_url_set(url, "sslrootcert", system_ca_file());
        ks_url_set(url, "sslmode", "verify-full");
    }
    ks_url_take_setting(url, "minversion", "ssl_min_protocol_version");
    return true;
}

static void add_session_setting(ks_url *url, const char *name, const char *value)
{
    if (!value)
        return;
    g_ptr_array_add(url->session_settings, g_strdup(name));
    g_ptr_array_add(url->session_settings, g_utf8_make_valid(value, -1));
    if (g_ascii_strcasecmp(name, "search_path") == 0) {
        g_autoptr(GString) path = g_string_new(value);
        g_string_replace(path, "'", "''", 0);
        g_free(url->schema_statement);
        url->schema_statement =
            g_strdup_printf("SELECT set_config('search_path', '%s', false);", path->str);
    }
}

static gboolean move_setting(const GMatchInfo *found, G_GNUC_UNUSED GString *rest, void *url)
{
    g_autofree char *name = g_match_info_fetch(found, 1);
    g_autofree char *escaped = g_match_info_fetch(found, 2);
    g_autoptr(GRegex) escape = g_regex_new("\\\\(.)", G_REGEX_RAW, 0, NULL);
    g_autofree char *value = g_regex_replace(escape, escaped, -1, 0, "\\1", 0, NULL);
    if (g_ascii_strcasecmp(name, "timezone") == 0 && g_ascii_strcasecmp(value, "UTC") != 0)
        g_warning("postgres: keysetd's sessions use UTC, and not the zone in the URL's options");
    add_session_setting(url, g_strdelimit(name, "-", '_'), value);
    return FALSE;
}

/*
 * A pooler refuses or drops the settings in `options`, so keysetd makes them itself. The other
 * words stay, as does `cluster`, because some hosts choose the server by them.
 */
static void take_server_options(ks_url *url)
{
    g_autofree char *words = g_strdup(ks_url_take(url, "options"));
    if (!words)
        return;
    /* Python and Java write a space as a plus sign. */
    if (strstr(words, "-c+") || strstr(words, "+-"))
        g_strdelimit(words, "+", ' ');
    g_autoptr(GRegex) setting = g_regex_new(
        "(?<!\\S)(?:-c\\s*|--)(?!cluster=)([\\w.-]+)=((?:\\\\.|\\S)*)", G_REGEX_RAW, 0, NULL);
    g_autofree char *rest = g_regex_replace_eval(setting, words, -1, 0, 0, move_setting, url, NULL);
    ks_url_set(url, "options", g_strstrip(rest));
}

/* Prisma's `schema` is one exact name, while the other options hold a whole search path. */
static void take_schema(ks_url *url)
{
    g_autoptr(GString) name = g_string_new(ks_url_take(url, "schema"));
    g_string_replace(name, "\"", "\"\"", 0);
    g_autofree char *quoted = name->len ? g_strdup_printf("\"%s\"", name->str) : NULL;
    add_session_setting(url, "search_path", quoted);
    add_session_setting(url, "search_path",
                        ks_url_take(url, "currentschema searchpath schemasearchpath"));
}

static bool take_server_type(ks_url *url, GError **error)
{
    static const char *const types[][2] = {
        {"any", "any"},
        {"primary master", "read-write"},
        {"secondary slave", "read-only"},
        {"prefersecondary preferslave", "prefer-standby"},
    };
    const char *given = ks_url_take(url, "targetservertype");
    if (!given)
        return true;
    g_autofree char *type = ks_url_key(given);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (ks_url_is_among(type, types[i][0])) {
            ks_url_set(url, "target_session_attrs", types[i][1]);
            return true;
        }
    }
    return ks_url_fail(url, error, "replace the URL's targetServerType with target_session_attrs");
}

static bool take_libpq_options(ks_url *url, GError **error)
{
    PQconninfoOption *known = PQconninfoParse("", NULL);
    for (const PQconninfoOption *option = known; option->keyword; option++) {
        g_autofree char *key = ks_url_key(option->keyword);
        ks_url_take_setting(url, key, option->keyword);
    }
    PQconninfoFree(known);

    /* libpq reads these only as it connects, and then fails as if the server were down. */
    static const char *const numbers[] = {"connect_timeout",  "tcp_user_timeout",
                                          "keepalives",       "keepalives_idle",
                                          "keepalives_count", "keepalives_interval"};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        const char *value = ks_url_get(url, numbers[i]);
        if (value && !g_ascii_string_to_signed(value, 10, G_MININT, G_MAXINT, NULL, NULL))
            return ks_url_fail(url, error, "the URL's %s must be a whole number", numbers[i]);
    }
    return true;
}

typedef struct {
    const char **names;
    const char **values;
} libpq_settings;

static void clear_settings(libpq_settings *settings)
{
    g_free(settings->names);
    g_free(settings->values);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(libpq_settings, clear_settings)

static libpq_settings list_settings(const ks_url *url, const char *ports)
{
    guint count;
    const char **names =
        (const char **)g_hash_table_get_keys_as_array(url->client_settings, &count);
    const char **values = g_new0(const char *, count + 1);
    for (guint i = 0; i < count; i++)
        values[i] = g_str_equal(names[i], "port") ? ports : ks_url_get(url, names[i]);
    return (libpq_settings){names, values};
}

/* libpq checks its options before the port. With port 0 it stops there, and contacts nobody. */
static bool check_with_libpq(const ks_url *url, GError **error)
{
    g_auto(libpq_settings) settings = list_settings(url, "0");
    if (PQpingParams(settings.names, settings.values, false) != PQPING_NO_ATTEMPT)
        return true;
    PGconn *conn = PQconnectStartParams(settings.names, settings.values, false);
    g_autofree char *message = g_strdup(PQerrorMessage(conn));
    PQfinish(conn);
    return ks_url_fail(url, error, "the URL cannot work: %s", g_strchomp(message));
}

#define NO_CERTIFICATE "/dev/null/none"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PQconninfoOption, PQconninfoFree)

static const char *find_option(const PQconninfoOption *options, const char *name)
{
    while (options->keyword && !g_str_equal(options->keyword, name))
        options++;
    return options->val && options->val[0] ? options->val : NULL;
}

/*
 * libpq gives up TLS if it cannot look for a client certificate, as in a home that the service may
 * not enter. So it is pointed at a path where it can tell that there is none.
 */
static void skip_unreachable_certificate(ks_url *url)
{
    g_autofree char *path = default_path("postgresql.crt");
    if (access(path, F_OK) == 0 || errno == ENOENT)
        return;
    /* libpq adds the settings from the environment and from a service file. */
    g_auto(libpq_settings) settings = list_settings(url, "0");
    PGconn *conn = PQconnectStartParams(settings.names, settings.values, false);
    g_autoptr(PQconninfoOption) options = PQconninfo(conn);
    PQfinish(conn);
    if (!find_option(options, "sslcert"))
        ks_url_set(url, "sslcert", NO_CERTIFICATE);
}

bool ks_postgres_read_url(ks_url *url, GError **error)
{
    char seconds[KS_SCALAR_SIZE];
    ks_format_int(seconds, KS_CONNECT_SECONDS);
    ks_url_set(url, "connect_timeout", seconds);
    ks_url_set(url, "tcp_user_timeout", "10000");
    ks_url_set(url, "application_name", "keysetd");

    ks_url_take_setting(url, "service", "service");
    take_server_options(url);
    take_schema(url);
    if (!ks_url_take_address(url, error) || !take_tls(url, error) ||
        !take_server_type(url, error) || !ks_url_take_time_zone(url, "timezone", error) ||
        !take_libpq_options(url, error) ||
        !ks_url_refuse_unknown(url, "schema, sslmode and sslrootcert", error))
        return false;

    ks_url_set(url, "client_encoding", "UTF8");
    ks_url_set(url, "host", url->hosts);
    ks_url_set(url, "port", "0"); /* list_settings() replaces this. */
    ks_url_set(url, "dbname", url->location);
    ks_url_set(url, "user", url->user);
    ks_url_set(url, "password", url->password);
    skip_unreachable_certificate(url);
    return check_with_libpq(url, error);
}

static bool has_tls_file(const PQconninfoOption *options, const char *option, const char *name)
{
    const char *named = find_option(options, option);
    g_autofree char *path = default_path(name);
    return access(named ? named : path, F_OK) == 0 ||
           (named && !g_str_equal(named, NO_CERTIFICATE));
}

/* Under sslmode=prefer, a fault in a key or a certificate makes libpq go on in plain text. */
static bool may_have_given_up_tls(PGconn *conn, const PQconninfoOption *options)
{
    return PQstatus(conn) == CONNECTION_OK && !PQsslInUse(conn) &&
           g_strcmp0(find_option(options, "sslmode"), "prefer") == 0 &&
           (has_tls_file(options, "sslcert", "postgresql.crt") ||
            has_tls_file(options, "sslrootcert", "root.crt"));
}

static PGconn *connect_with_tls(const PQconninfoOption *options)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new(), values = g_ptr_array_new();
    for (const PQconninfoOption *option = options; option->keyword; option++) {
        g_ptr_array_add(names, option->keyword);
        g_ptr_array_add(values, g_str_equal(option->keyword, "sslmode") ? "require" : option->val);
    }
    g_ptr_array_add(names, NULL);
    return PQconnectdbParams((const char **)names->pdata, (const char **)values->pdata, false);
}

PGconn *ks_postgres_open_url(const ks_url *url)
{
    g_auto(libpq_settings) settings = list_settings(url, url->ports);
    PGconn *conn = PQconnectdbParams(settings.names, settings.values, false);
    g_autoptr(PQconninfoOption) options = PQconninfo(conn);
    if (!may_have_given_up_tls(conn, options))
        return conn;

    /* Only libpq's message tells a server that has no TLS from a fault on this side. */
    PGconn *strict = connect_with_tls(options);
    bool lacks_tls = strstr(PQerrorMessage(strict), "server does not support SSL");
    PQfinish(lacks_tls ? strict : conn);
    return lacks_tls ? conn : strict;
}
