#include "db/url/url.h"

#include <string.h>

#include "db/drivers/driver.h"
#include "db/url/options.h"

#define DIALECT_ADDRESS(id, dialect) &(dialect),
static const ks_dialect *const dialects[] = {KS_EACH_DIALECT(DIALECT_ADDRESS)};

/* Go's MySQL driver writes an address as tcp(HOST:PORT) or unix(PATH), and needs no scheme. */
#define GO_ADDRESS "(?:tcp|unix)\\(([^()]*)\\)"

static const ks_dialect *find_dialect(const char *url)
{
    size_t length = strcspn(url, "+:");
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(dialects[i]->schemes); k++) {
            const char *scheme = dialects[i]->schemes[k];
            if (scheme && strlen(scheme) == length && g_ascii_strncasecmp(scheme, url, length) == 0)
                return dialects[i];
        }
    }
    return NULL;
}

static bool fail_scheme(GError **error)
{
    g_autoptr(GString) servers = g_string_new(NULL);
    g_autoptr(GString) files = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++) {
        const char *scheme = dialects[i]->schemes[0];
        if (dialects[i]->is_file)
            g_string_append_printf(files, " or %s:PATH", scheme);
        else
            g_string_append_printf(servers, "%s%s://", servers->len ? ", " : "", scheme);
    }
    g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_URL, "a database URL starts with %s%s",
                servers->str, files->str);
    return false;
}

/* Returns the match and then its groups, or NULL. An optional group at the end may be absent. */
static GStrv match(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    return g_regex_match(regex, text, 0, &found) ? g_match_info_fetch_all(found) : NULL;
}

/* Returns what follows the credentials. An `@` in the value of a usual option does not end them. */
static const char *read_credentials(ks_url *url, const char *text, bool is_encoded)
{
    g_auto(GStrv) before_options = match(
        "^.*?(?=\\?([^@]*&)?(user(name)?|password|application_?name|options|host|ssl[\\w-]*)=)",
        text);
    const char *at = memrchr(text, '@', strlen(before_options ? before_options[0] : text));
    if (!at)
        return text;
    char *(*copy)(const char *, gsize) = is_encoded ? ks_url_decode : g_strndup;
    const char *colon = memchr(text, ':', at - text);
    url->user = copy(text, (colon ? colon : at) - text);
    url->password = colon ? copy(colon + 1, at - colon - 1) : NULL;
    return at + 1;
}

static bool read_hosts(ks_url *url, const char *text, GError **error)
{
    g_auto(GStrv) addresses = g_strsplit(text, ",", -1);
    g_autoptr(GString) hosts = g_string_new(NULL);
    g_autoptr(GString) ports = g_string_new(NULL);
    for (size_t i = 0; addresses[i]; i++) {
        g_auto(GStrv) parts =
            match("^(?|\\[([^\\]]+)\\]|([^][:;=&<>{}$\\s]*))(?::|$)(.*)$", addresses[i]);
        if (!parts)
            return ks_url_fail(url, error, "the URL must end in HOST[:PORT]/NAME[?OPTION=VALUE]");
        g_autofree char *host = ks_url_decode(parts[1], strlen(parts[1]));
        g_string_append_printf(hosts, "%s%s", i ? "," : "", host);
        g_string_append_printf(ports, "%s%s", i ? "," : "", parts[2]);
    }
    url->hosts = g_strdup(hosts->str);
    url->ports = g_strdup(ports->str);
    return true;
}

static bool check_ports(const ks_url *url, GError **error)
{
    g_auto(GStrv) ports = g_strsplit(url->ports, ",", -1);
    for (char **port = ports; *port; port++)
        if (**port && !g_ascii_string_to_unsigned(*port, 10, 1, G_MAXUINT16, NULL, NULL))
            return ks_url_fail(url, error, "the URL's port must be a number from 1 to 65535");
    return true;
}

static void replace(char **text, const char *replacement)
{
    if (replacement) {
        g_free(*text);
        *text = g_strdup(replacement);
    }
}

static bool read_server(ks_url *url, const char *text, bool is_encoded, GError **error)
{
    text = read_credentials(url, text, is_encoded);
    g_auto(GStrv) parts = match("^(?|" GO_ADDRESS "|([^/?]*))/?([^?]*)[?]?(.*)$", text);
    url->location = ks_url_decode(parts[2], strlen(parts[2]));
    if (!read_hosts(url, parts[1], error) || !ks_url_read_query(url, parts[3], error))
        return false;

    const char *user = ks_url_take(url, "user username"), *password = ks_url_take(url, "password");
    replace(&url->user, url->user && url->user[0] ? NULL : user);
    replace(&url->password, url->password && url->password[0] ? NULL : password);
    return true;
}

/* An env file may leave the quotes around a value, and a secret's file often ends in a newline. */
static char *trim(const char *given)
{
    char *text = g_strstrip(g_strdup(given));
    size_t length = strlen(text);
    if (length > 1 && strchr("'\"", text[0]) && text[length - 1] == text[0]) {
        text[0] = text[length - 1] = ' ';
        g_strstrip(text);
    }
    return text;
}

bool ks_url_parse(ks_url *url, const char *text, GError **error)
{
    g_autofree char *trimmed = trim(text);
    *url = (ks_url){
        .is_jdbc = g_ascii_strncasecmp(trimmed, "jdbc:", 5) == 0,
        .options = ks_url_options_new(),
        .client_settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .session_settings = g_ptr_array_new_with_free_func(g_free),
    };
    text = trimmed + (url->is_jdbc ? 5 : 0);

    g_auto(GStrv) go = match("^(?![\\w+]+://)(.*@)?" GO_ADDRESS "/", text);
    url->dialect = find_dialect(go ? "mysql" : text);
    const char *colon = strchr(text, ':');
    if (!url->dialect || (!go && (!colon || !colon[1])))
        return fail_scheme(error);
    if (url->dialect->is_file)
        url->location = g_strdup(text);
    else if (!go && !g_str_has_prefix(colon, "://"))
        return fail_scheme(error);
    else if (!read_server(url, go ? text : colon + 3, !go, error) || !check_ports(url, error))
        return false;
    return url->dialect->driver->read_url(url, error);
}

bool ks_url_take_address(ks_url *url, GError **error)
{
    replace(&url->hosts, ks_url_take(url, "host"));
    replace(&url->ports, ks_url_take(url, "port"));
    replace(&url->location, ks_url_take(url, "dbname database"));
    return check_ports(url, error);
}

void ks_url_clear(ks_url *url)
{
    g_clear_pointer(&url->user, g_free);
    g_clear_pointer(&url->password, g_free);
    g_clear_pointer(&url->hosts, g_free);
    g_clear_pointer(&url->ports, g_free);
    g_clear_pointer(&url->location, g_free);
    g_clear_pointer(&url->schema_statement, g_free);
    g_clear_pointer(&url->options, g_array_unref);
    g_clear_pointer(&url->client_settings, g_hash_table_unref);
    g_clear_pointer(&url->session_settings, g_ptr_array_unref);
}

bool ks_host_is_loopback(const char *host)
{
    return g_ascii_strcasecmp(host, "localhost") == 0 || g_str_equal(host, "::1") ||
           g_str_equal(host, "[::1]") ||
           (g_hostname_is_ip_address(host) && g_str_has_prefix(host, "127."));
}
