#include "db/drivers/mysql/url.h"

#include <stdlib.h>
#include <string.h>

#include "db/drivers/driver.h"
#include "db/url/options.h"
#include "db/url/tls.h"

/* Each of these client settings goes to the library as it stands, and turns TLS on. */
static const struct {
    const char *name;
    enum mysql_option option;
} tls_settings[] = {
    {"sslrootcert", MYSQL_OPT_SSL_CA},   {"sslcapath", MYSQL_OPT_SSL_CAPATH},
    {"sslcert", MYSQL_OPT_SSL_CERT},     {"sslkey", MYSQL_OPT_SSL_KEY},
    {"sslcrl", MYSQL_OPT_SSL_CRL},       {"sslpassword", MARIADB_OPT_TLS_PASSPHRASE},
    {"sslcipher", MYSQL_OPT_SSL_CIPHER}, {"tlsversion", MARIADB_OPT_TLS_VERSION},
};

static bool take_tls(ks_url *url, GError **error)
{
    if (!ks_url_take_tls(url, NULL, false, error))
        return false;
    /* The library trusts the system's CAs when it is given no others. */
    if (g_strcmp0(ks_url_get(url, "sslrootcert"), "system") == 0)
        g_hash_table_remove(url->client_settings, "sslrootcert");
    ks_url_take_setting(url, "sslcapath", "sslcapath");
    ks_url_take_setting(url, "sslcipher", "sslcipher");
    ks_url_take_setting(url, "tlsversion tlsversions enabledtlsprotocols", "tlsversion");
    const char *oldest = ks_url_take(url, "minversion");
    if (oldest)
        ks_url_set(url, "tlsversion",
                   g_str_has_suffix(oldest, "1.3") ? "TLSv1.3" : "TLSv1.2,TLSv1.3");
    /* The library would ignore a version that it does not know, and allow them all. */
    const char *versions = ks_url_get(url, "tlsversion");
    if (versions &&
        !g_regex_match_simple("^(TLSv1(\\.[0-3])?,)*TLSv1\\.[23]$", versions, G_REGEX_RAW, 0))
        return ks_url_fail(url, error, "the URL's TLS versions must look like TLSv1.2,TLSv1.3");

    if (ks_url_tls_mode(url) != KS_TLS_UNSTATED)
        return true;
    const char *mode = ks_host_is_loopback(url->hosts) ? "disable" : "prefer";
    for (size_t i = 0; i < G_N_ELEMENTS(tls_settings); i++)
        if (ks_url_get(url, tls_settings[i].name))
            mode = ks_url_get(url, "sslcapath") ? "verify-full" : "require";
    ks_url_set(url, "sslmode", mode);
    return true;
}

/* From version 3.4, the library does not check a certificate's name for these two addresses. */
static bool check_hosts_are_verifiable(const ks_url *url, GError **error)
{
    ks_tls_mode mode = ks_url_tls_mode(url);
    bool has_ca = ks_url_get(url, "sslrootcert") || ks_url_get(url, "sslcapath");
    bool needs_name = mode == KS_TLS_VERIFY_FULL || (mode == KS_TLS_VERIFY_CA && !has_ca);
    if (!needs_name || ks_url_get(url, "socket") || mysql_get_client_version() < 30400)
        return true;
    g_auto(GStrv) hosts = g_strsplit(url->hosts, ",", -1);
    for (char **host = hosts; *host; host++)
        if (ks_url_is_among(*host, "127.0.0.1 ::1"))
            return ks_url_fail(url, error,
                               "this version of Connector/C cannot verify the host %s; write "
                               "localhost, or use sslmode=verify-ca with sslrootcert",
                               *host);
    return true;
}

static bool take_collation(ks_url *url, GError **error)
{
    const char *given = ks_url_take(url, "collation connectioncollation");
    if (!given)
        return true;
    if (!g_regex_match_simple("^utf8(mb[34])?_\\w+\\z", given, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return ks_url_fail(url, error, "the URL's collation must be one of utf8mb4's");
    g_autofree char *collation = g_strconcat("utf8mb4", strchr(given, '_'), NULL);
    ks_url_set(url, "collation", collation);
    return true;
}

/* In MySQL a schema is a database. Prisma's template leaves schema=public in URLs of any kind. */
static bool take_schema(ks_url *url, GError **error)
{
    const char *schema = ks_url_take(url, "schema currentschema");
    if (schema && !url->location[0]) {
        g_free(url->location);
        url->location = g_strdup(schema);
    }
    return !schema || g_str_equal(schema, url->location) || g_str_equal(schema, "public") ||
           ks_url_fail(url, error, "the URL's schema differs from its database; remove one");
}

static void take_socket(ks_url *url)
{
    g_autofree char *path = g_strdup(ks_url_take(url, "socket unixsocket socketpath localsocket"));
    /* Prisma allows brackets around the path. */
    if (path && path[0] == '(')
        g_strstrip(g_strdelimit(path, "()", ' '));
    ks_url_set(url, "socket", !path && url->hosts[0] == '/' ? url->hosts : path);
}

/* Node's `timezone` only tells that client how to read times, while Go's `time_zone` is a SET. */
static bool take_time_zone(ks_url *url, GError **error)
{
    for (size_t i = 0; i < url->options->len; i++)
        if (g_ascii_strcasecmp(ks_url_option_at(url, i)->name, "timezone") == 0)
            ks_url_option_at(url, i)->is_taken = true;
    return ks_url_take_time_zone(url, "timezone", error);
}

bool ks_mysql_read_url(ks_url *url, GError **error)
{
    if (!ks_url_take_address(url, error))
        return false;
    /* The library would read the rest as settings of its own. */
    if (strpbrk(url->hosts, ";="))
        return ks_url_fail(url, error, "the URL's host is not a name or an address");
    take_socket(url);
    return take_tls(url, error) && check_hosts_are_verifiable(url, error) &&
           take_collation(url, error) && take_schema(url, error) && take_time_zone(url, error) &&
           ks_url_refuse_unknown(url, "socket, sslmode and sslrootcert", error);
}

static void configure_tls(MYSQL *mysql, const ks_url *url)
{
    ks_tls_mode mode = ks_url_tls_mode(url);
    bool has_ca = ks_url_get(url, "sslrootcert") || ks_url_get(url, "sslcapath");
    /* Version 3.3 checks any CA that it is given. From 3.4, it checks the host too, or nothing. */
    bool is_before_3_4 = mysql_get_client_version() < 30400;
    bool checks_ca_alone = has_ca && is_before_3_4;
    bool wants_ca = mode == KS_TLS_VERIFY_CA || (mode == KS_TLS_REQUIRE && has_ca);
    my_bool encrypt = mode != KS_TLS_DISABLE;
    my_bool verify = mode == KS_TLS_VERIFY_FULL || (wants_ca && !checks_ca_alone);
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &encrypt);
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
    /*
     * Unless it verifies, the library logs in to a server that has no TLS. A fingerprint makes it
     * refuse such a server first, and version 3.3 does not compare an empty one. Later versions
     * rely on the check that follows the login.
     */
    if (mode >= KS_TLS_REQUIRE && !verify && is_before_3_4)
        mysql_options(mysql, MARIADB_OPT_TLS_PEER_FP, "");
    for (size_t i = 0; encrypt && i < G_N_ELEMENTS(tls_settings); i++)
        if (ks_url_get(url, tls_settings[i].name))
            mysql_options(mysql, tls_settings[i].option, ks_url_get(url, tls_settings[i].name));
}

/* The library takes several hosts as HOST:PORT,HOST:PORT. The last port is the default. */
static char *list_hosts(const ks_url *url, unsigned *default_port)
{
    const char *comma = strrchr(url->ports, ',');
    *default_port = strtoul(comma ? comma + 1 : url->ports, NULL, 10);
    if (!strchr(url->hosts, ','))
        return g_strdup(url->hosts);

    g_auto(GStrv) hosts = g_strsplit(url->hosts, ",", -1);
    g_auto(GStrv) ports = g_strsplit(url->ports, ",", -1);
    GString *list = g_string_new(NULL);
    for (guint i = 0; hosts[i]; i++) {
        g_string_append_printf(list, strchr(hosts[i], ':') ? "%s[%s]" : "%s%s", i ? "," : "",
                               hosts[i]);
        if (i < g_strv_length(ports) && ports[i][0])
            g_string_append_printf(list, ":%s", ports[i]);
    }
    return g_string_free(list, FALSE);
}

bool ks_mysql_open_url(MYSQL *mysql, const ks_url *url, GError **error)
{
    const char *socket = ks_url_get(url, "socket");
    unsigned protocol = socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    unsigned seconds = KS_CONNECT_SECONDS, disabled = 0, port;
    mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &disabled);
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    configure_tls(mysql, url);

    g_autofree char *hosts = list_hosts(url, &port);
    if (!mysql_real_connect(mysql, socket ? "localhost" : hosts, url->user, url->password,
                            url->location[0] ? url->location : NULL, port, socket, 0))
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_DOWN, "mysql: %s", mysql_error(mysql));
    else if (ks_url_tls_mode(url) >= KS_TLS_REQUIRE && !socket && !mysql_get_ssl_cipher(mysql))
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_DOWN,
                    "mysql: the URL requires TLS, and the server does not support it");
    else
        return true;
    return false;
}
