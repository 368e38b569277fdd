/* `keysetd migrate` adds, removes or lists the indexes that the built-in lists need. */
#include "server/cli/commands.h"

static gboolean create_tables, with_columns, blocking, print_only;
static int attempts = 10;

static void print_line(const char *line, G_GNUC_UNUSED void *data)
{
    g_print("%s\n", line);
}

static int run_migrate(const ks_invocation *invocation, GError **error)
{
    static const char *const actions[] = {
        [KS_MIGRATE_UP] = "up", [KS_MIGRATE_DOWN] = "down", [KS_MIGRATE_STATUS] = "status", NULL};
    int action = ks_find_choice(invocation->arguments[0], actions, false);
    if (action < 0) {
        ks_config_fail(error, invocation->arguments[0], "migrate takes up, down or status");
        return KS_EXIT_ERROR;
    }
    g_autoptr(ks_config) config =
        ks_registry_load_config(invocation->config_path, KS_NEED_DATABASE, error);
    ks_db_options db_options = {.pool_size = 1,
                                .writable = action != KS_MIGRATE_STATUS && !print_only,
                                .may_create = create_tables};
    g_autoptr(ks_db) db = config ? ks_db_open(config->database, &db_options, error) : NULL;
    if (!db)
        return KS_EXIT_ERROR;

    g_auto(ks_session) session = {.db = db, .deadline = INT64_MAX};
    ks_migrate_options options = {
        .create_tables = create_tables,
        .with_columns = with_columns,
        .blocking = blocking,
        .print_only = print_only,
        .attempts = MAX(attempts, 1),
        .report = print_line,
    };
    /* Only `database` is read from the file, so every provider's migrations are run. */
    for (const ks_provider *const *provider = ks_providers; *provider; provider++) {
        const ks_migrations *migrations = (*provider)->migrations;
        if (migrations && !ks_migrate(migrations, &session, action, &options, error))
            return KS_EXIT_ERROR;
    }
    return KS_EXIT_OK;
}

const ks_command ks_migrate_command = {
    .name = "migrate",
    .synopsis = "up|down|status",
    .summary = "add, remove or list the indexes for the built-in lists",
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
