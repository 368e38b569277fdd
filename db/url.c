#include "db/url.h"

#include <string.h>

#include "db/db.h"

#define DIALECT_ADDRESS(id, dialect) &(dialect),
static const ks_dialect *const dialects[] = {KS_EACH_DIALECT(DIALECT_ADDRESS)};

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

/* Text that is not valid percent-encoding is taken as it stands. */
static char *decode_credential(const char *start, const char *end)
{
    char *decoded = g_uri_unescape_segment(start, end, NULL);
    return decoded ? decoded : g_strndup(start, end - start);
}

bool ks_url_parse(ks_url *url, const char *text, GError **error)
{
    *url = (ks_url){.dialect = find_dialect(text)};
    const char *rest = strchr(text, ':');
    bool has_slashes = rest && g_str_has_prefix(rest, "://");
    if (!url->dialect || !rest || !rest[1] || (!has_slashes && !url->dialect->is_file))
        return fail_scheme(error);
    rest += has_slashes ? 3 : 1;

    const char *at = url->dialect->is_file ? NULL : strrchr(rest, '@');
    if (at) {
        const char *colon = memchr(rest, ':', at - rest);
        url->user = decode_credential(rest, colon ? colon : at);
        url->password = colon ? decode_credential(colon + 1, at) : NULL;
        rest = at + 1;
    }
    url->location = g_strdup(rest);
    return true;
}

void ks_url_clear(ks_url *url)
{
    g_clear_pointer(&url->user, g_free);
    g_clear_pointer(&url->password, g_free);
    g_clear_pointer(&url->location, g_free);
}

GUri *ks_url_address(const ks_url *url, GHashTable **options, GError **error)
{
    g_autofree char *text = g_strconcat("db://", url->location, NULL);
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_ENCODED_QUERY, NULL);
    const char *query = uri && g_uri_get_query(uri) ? g_uri_get_query(uri) : "";
    *options = g_uri_parse_params(query, -1, "&", G_URI_PARAMS_CASE_INSENSITIVE, NULL);
    if (!uri || !*options) {
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_URL,
                    "the database URL must end in HOST[:PORT]/NAME[?OPTION=VALUE&...]");
        return NULL;
    }
    return g_steal_pointer(&uri);
}

bool ks_host_is_loopback(const char *host)
{
    return g_ascii_strcasecmp(host, "localhost") == 0 || g_str_equal(host, "::1") ||
           g_str_equal(host, "[::1]") ||
           (g_hostname_is_ip_address(host) && g_str_has_prefix(host, "127."));
}
