#include "db/url.h"

#include <string.h>

#include "db/db.h"

static const struct {
    const char *scheme;
    ks_dialect_id dialect;
} schemes[] = {
    {"postgres", KS_POSTGRES},
    {"postgresql", KS_POSTGRES},
    {"mysql", KS_MYSQL},
    {"mariadb", KS_MYSQL},
    {"sqlite", KS_SQLITE},
    {"dm8", KS_DM8},
    {"dm", KS_DM8},
};

static const ks_dialect *find_dialect(const char *text)
{
    size_t length = strcspn(text, "+:");
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++)
        if (strlen(schemes[i].scheme) == length &&
            g_ascii_strncasecmp(schemes[i].scheme, text, length) == 0)
            return &ks_dialects[schemes[i].dialect];
    return NULL;
}

/* Text that is not valid percent-encoding was not encoded. */
static char *credential(const char *start, const char *end)
{
    char *decoded = g_uri_unescape_segment(start, end, NULL);
    return decoded ? decoded : g_strndup(start, end - start);
}

bool ks_url_parse(ks_url *url, const char *text, GError **error)
{
    *url = (ks_url){.dialect = find_dialect(text)};
    const char *rest = strchr(text, ':');
    bool has_slashes = rest && g_str_has_prefix(rest, "://");
    if (!url->dialect || !rest || !rest[1] || (!has_slashes && url->dialect->id != KS_SQLITE)) {
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_URL,
                    "a database URL starts with postgres://, mysql://, dm8:// or sqlite:PATH");
        return false;
    }
    rest += has_slashes ? 3 : 1;

    const char *at = url->dialect->id == KS_SQLITE ? NULL : strrchr(rest, '@');
    if (at) {
        const char *colon = memchr(rest, ':', at - rest);
        url->user = credential(rest, colon ? colon : at);
        url->password = colon ? credential(colon + 1, at) : NULL;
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
