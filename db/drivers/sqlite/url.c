#include "db/drivers/sqlite/url.h"

#include <string.h>

#include "db/url/options.h"

/* These concern locks, caches and writing, so none changes what is read. */
#define HARMLESS_PRAGMAS                                                                           \
    "busytimeout journalmode journal synchronous sync foreignkeys fk cachesize tempstore "         \
    "mmapsize autovacuum queryonly"

static bool is_harmless(const ks_url_option *option)
{
    g_autofree char *value = ks_url_key(option->value);
    value[strcspn(value, "(=")] = '\0';
    if (g_str_equal(option->key, "pragma"))
        return ks_url_is_among(value, HARMLESS_PRAGMAS);
    if (g_str_equal(option->key, "mode"))
        return ks_url_is_among(value, "ro rw rwc");
    return ks_url_is_among(option->key, HARMLESS_PRAGMAS
                           " cache immutable nolock uri txlock mutex timeformat checksamethread "
                           "detecttypes isolationlevel");
}

static bool is_file(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/*
 * Returns the first reading that names a file, or else the first of all. SQLAlchemy starts a
 * relative path with three slashes, and Prisma's is relative to the folder of its schema.
 */
static char *choose_path(const char *path, bool is_file_uri, bool has_three_slashes)
{
    g_autofree char *decoded = ks_url_decode(path, strlen(path));
    g_autofree char *in_prisma = g_build_filename("prisma", decoded, NULL);
    const char *readings[] = {
        is_file_uri ? decoded : path,
        decoded,
        has_three_slashes ? path + 1 : NULL,
        has_three_slashes ? decoded + 1 : NULL,
        is_file_uri && path[0] != '/' ? in_prisma : NULL,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(readings); i++)
        if (readings[i] && is_file(readings[i]))
            return g_strdup(readings[i]);
    return g_strdup(has_three_slashes && g_str_has_prefix(path, "/./") ? path + 1 : readings[0]);
}

bool ks_sqlite_read_url(ks_url *url, GError **error)
{
    g_autofree char *text = g_steal_pointer(&url->location);
    bool is_file_uri = g_ascii_strncasecmp(text, "file:", 5) == 0;
    char *path = strchr(text, ':') + 1;
    bool has_three_slashes = !is_file_uri && g_str_has_prefix(path, "///");
    if (is_file_uri && g_str_has_prefix(path, "//localhost/"))
        path += strlen("//localhost");
    else if (g_str_has_prefix(path, "//"))
        path += 2;

    /* SQLite reads a URI of its own, and a file's name may hold a question mark. */
    const char *uri = path + has_three_slashes;
    if (g_str_has_prefix(uri, "file:") || is_file(path)) {
        url->location = g_strdup(is_file(path) ? path : uri);
        return true;
    }
    char *query = strchrnul(path, '?');
    if (*query)
        *query++ = '\0';
    if (!path[0])
        return ks_url_fail(url, error, "the URL names no file");
    url->location = choose_path(path, is_file_uri, has_three_slashes);

    if (!ks_url_read_query(url, query, error))
        return false;
    for (size_t i = 0; i < url->options->len; i++)
        ks_url_option_at(url, i)->is_taken = is_harmless(ks_url_option_at(url, i));
    return ks_url_refuse_unknown(url, "mode=ro and cache", error);
}
