/* `keysetd check` tests the lists against the database. */
#include <string.h>

#include "api/declared/check.h"
#include "api/declared/declared.h"
#include "migrations/migrate.h"
#include "server/auth/login.h"
#include "server/cli/commands.h"
#include "server/log.h"
#include "server/service.h"

/* Each statement is still held to the configured timeout, where the database can do that. */
enum { LIST_TIMEOUT = 120 * G_USEC_PER_SEC };

static bool check_list(ks_check_report *report, ks_db *db, const ks_list *list, GError **error)
{
    g_auto(ks_session) session = {.db = db, .deadline = g_get_monotonic_time() + LIST_TIMEOUT};
    report->session = &session;
    g_autoptr(ks_plan) plan = ks_declared_plan(list, &session, error);
    bool done = plan && ks_check_list(report, plan, error);
    report->session = NULL;
    return done;
}

static GString *migrations; /* that have not been run */

static void note_migration(const char *statement)
{
    g_string_append_printf(migrations, "%s\n", statement);
}

static bool check_migrations(ks_check_report *report, ks_db *db, GError **error)
{
    g_auto(ks_session) session = {.db = db, .deadline = g_get_monotonic_time() + LIST_TIMEOUT};
    g_autoptr(GString) missing = migrations = g_string_new(NULL);
    ks_migrate_options options = {.print_only = true, .attempts = 1, .report = note_migration};
    if (!ks_migrate(&session, KS_MIGRATE_UP, &options, error))
        return false;
    g_string_append_printf(report->script, "-- bisheng: %s\n%s",
                           missing->len ? "indexes are missing; `keysetd migrate up` adds them"
                                        : "its indexes are in place",
                           missing->str);
    report->faults += missing->len > 0;
    return true;
}

static int run_check(const ks_invocation *invocation, GError **error)
{
    ks_log_install();
    g_autoptr(ks_config) config = ks_config_load(invocation->config_path, KS_NEED_ALL, error);
    g_autoptr(ks_login) login = config ? ks_login_new(config->auth, NULL, error) : NULL;
    g_autoptr(ks_service) service = login ? ks_service_open(config, NULL, error) : NULL;
    if (!service)
        return KS_EXIT_ERROR;

    g_autoptr(GString) script = g_string_new(NULL);
    ks_check_report report = {.permissions = service->permissions, .script = script};
    bool done = true;
    for (guint i = 0; done && i < service->declared->len; i++)
        done = check_list(&report, service->pager.db, service->declared->pdata[i], error);
    if (done && config->bisheng)
        done = check_migrations(&report, service->pager.db, error);
    g_print("%s", script->str);
    if (report.faults && strstr(script->str, "\nCREATE INDEX") &&
        ks_db_dialect(service->pager.db)->id == KS_POSTGRES)
        g_print("-- On a table in use, add CONCURRENTLY so that writes go on during the build.\n");
    return !done ? KS_EXIT_ERROR : report.faults ? KS_EXIT_NO : KS_EXIT_OK;
}

const ks_command ks_check_command = {
    .name = "check",
    .synopsis = "",
    .summary = "test the lists against the database; exits 1 and prints SQL if an index is missing",
    .takes_config = true,
    .run = run_check,
};
