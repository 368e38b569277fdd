/* `keysetd init` prints a configuration that lists one table. */
#include <string.h>

#include "api/declared/scaffold.h"
#include "db/url/url.h"
#include "server/cli/commands.h"

enum { INIT_TIMEOUT = 120 * G_USEC_PER_SEC };

/* Returns NULL for a URL that may hold a password, to keep it out of the file. */
static char *database_setting(const char *text)
{
    g_auto(ks_url) url = {0};
    if (!ks_url_parse(&url, text, NULL))
        return NULL;
    if (url.dialect->is_file) {
        g_autofree char *path = g_canonicalize_filename(url.location, NULL);
        return g_strconcat(url.dialect->schemes[0], ":", path, NULL);
    }
    return g_strdup(url.password || strchr(text, '?') ? NULL : text);
}

static int run_init(const ks_invocation *invocation, GError **error)
{
    const char *url = invocation->arguments[0];
    g_autoptr(ks_db) db = ks_db_open(url, &(ks_db_options){.pool_size = 1}, error);
    if (!db)
        return KS_EXIT_ERROR;
    g_auto(ks_session) session = {.db = db, .deadline = g_get_monotonic_time() + INIT_TIMEOUT};
    g_autofree char *database = database_setting(url);
    g_autofree char *yaml = ks_scaffold(&session, database, invocation->arguments[1], error);
    if (yaml)
        g_print("%s", yaml);
    if (yaml && !database)
        g_printerr("keysetd: set DATABASE_URL to this URL when you run check or serve\n");
    return yaml ? KS_EXIT_OK : KS_EXIT_ERROR;
}

const ks_command ks_init_command = {
    .name = "init",
    .synopsis = "DATABASE_URL TABLE",
    .summary = "print a configuration that lists a table",
    .n_arguments = 2,
    .run = run_init,
};
