/* `keysetd migrate` adds, removes or lists the indexes that built-in lists need. */
#include "migrations/migrate.h"
#include "server/cli/commands.h"

static gboolean create_tables, with_columns, blocking, print_only;
static int attempts = 10;

static void print_line(const char *line)
{
    g_print("%s\n", line);
}

static int run_migrate(const ks_invocation *invocation, GError **error)
{
    static const char *const actions[] = {"up", "down", "status"};
    ks_migrate_action action = KS_MIGRATE_UP;
    while (!g_str_equal(invocation->arguments[0], actions[action])) {
        if (action++ == KS_MIGRATE_STATUS) {
            ks_config_fail(error, invocation->arguments[0], "migrate takes up, down or status");
            return KS_EXIT_ERROR;
        }
    }
    g_autoptr(ks_config) config = ks_config_load(invocation->config_path, KS_NEED_DATABASE, error);
    ks_db_options db_options = {.pool_size = 1,
                                .writable = action != KS_MIGRATE_STATUS && !print_only,
                                .may_create = create_tables};
    g_autoptr(ks_db) db = config ? ks_db_open(config->database, &db_options, error) : NULL;
    g_auto(ks_session) session = {.db = db, .deadline = INT64_MAX};
    ks_migrate_options options = {create_tables, with_columns,     blocking,
                                  print_only,    MAX(attempts, 1), print_line};
    return db && ks_migrate(&session, action, &options, error) ? KS_EXIT_OK : KS_EXIT_ERROR;
}

const ks_command ks_migrate_command = {
    .name = "migrate",
    .synopsis = "up|down|status",
    .summary = "add, remove or list the indexes for BiSheng's lists",
    .n_arguments = 1,
    .takes_config = true,
    .options =
        (const GOptionEntry[]){
            {"create-tables", 0, 0, G_OPTION_ARG_NONE, &create_tables,
             "Also create the tables that are missing", NULL},
            {"with-columns", 0, 0, G_OPTION_ARG_NONE, &with_columns,
             "On MariaDB, also index the default file order", NULL},
            {"blocking", 0, 0, G_OPTION_ARG_NONE, &blocking, "Do not ask for online builds", NULL},
            {"print", 0, 0, G_OPTION_ARG_NONE, &print_only, "Print the SQL and change nothing",
             NULL},
            {"attempts", 0, 0, G_OPTION_ARG_INT, &attempts, "How often to try for a lock (10)",
             "N"},
            {0},
        },
    .run = run_migrate,
};
