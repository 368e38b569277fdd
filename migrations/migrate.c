#include "migrations/migrate.h"

#include <string.h>

#include "db/catalog/catalog.h"

/* While a statement waits for its lock, others queue behind it. The pause lets them through. */
enum { PAUSE_BETWEEN_ATTEMPTS = 2 * G_USEC_PER_SEC };

typedef struct {
    const ks_migrations *migrations;
    ks_session *session;
    const ks_migrate_options *options;
    GPtrArray *steps;
    GHashTable *catalog;
    GHashTable *new_tables; /* This run has created these, so nobody is using them yet. */
    unsigned n_changes;
} migration_run;

G_GNUC_PRINTF(2, 3) static void report(const migration_run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (run->options->report)
        run->options->report(line, run->options->report_data);
}

static bool read_catalog(migration_run *run, GError **error)
{
    g_clear_pointer(&run->catalog, g_hash_table_unref);
    run->catalog = ks_catalog_read(run->session, error);
    return run->catalog != NULL;
}

static ks_presence presence_of(const migration_run *run, const ks_migration_step *step)
{
    return ks_catalog_find(run->catalog, step->name);
}

static bool uses_column(const ks_migration_step *step, const ks_migration_step *column)
{
    return column->kind == KS_STEP_COLUMN && strstr(step->sql, column->name);
}

/* Returns whether the step adds or needs an optional column that was not asked for. */
static bool is_skipped_as_optional(const migration_run *run, const ks_migration_step *step)
{
    for (guint i = 0; !run->options->with_columns && i < run->steps->len; i++) {
        const ks_migration_step *column = run->steps->pdata[i];
        if (column->is_optional && uses_column(step, column) &&
            presence_of(run, column) == KS_ABSENT)
            return true;
    }
    return false;
}

static bool execute_step(migration_run *run, const ks_migration_step *step, bool remove,
                         GError **error)
{
    bool online = !run->options->blocking && !g_hash_table_contains(run->new_tables, step->table);
    const ks_dialect *dialect = ks_db_dialect(run->session->db);
    g_autofree char *fragment = ks_migration_sql(dialect, step, remove, online);
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dialect);
    ks_sql_expand(&sql, fragment, NULL);

    if (run->options->print_only) {
        report(run, "%s;", sql.text->str);
    } else {
        g_autoptr(ks_rows) result = ks_session_query(run->session, &sql, error);
        if (!result)
            return false;
        report(run, "%s %s", remove ? "removed" : "added", step->name);
    }
    g_hash_table_insert(run->catalog, g_strdup(step->name),
                        GINT_TO_POINTER(remove ? KS_ABSENT : KS_PRESENT));
    run->n_changes++;
    return true;
}

static bool undo_step(migration_run *run, const ks_migration_step *step, GError **error)
{
    return step->kind == KS_STEP_TABLE || presence_of(run, step) == KS_ABSENT ||
           execute_step(run, step, true, error);
}

static bool apply_step(migration_run *run, const ks_migration_step *step, GError **error)
{
    bool is_wanted = step->kind == KS_STEP_TABLE ? run->options->create_tables
                                                 : !is_skipped_as_optional(run, step);
    if (!is_wanted || presence_of(run, step) == KS_PRESENT)
        return true;
    if (step->kind == KS_STEP_TABLE) {
        g_hash_table_add(run->new_tables, step->table);
    } else if (ks_catalog_find(run->catalog, step->table) == KS_ABSENT) {
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_SCHEMA, "there is no table %s; %s", step->table,
                    run->migrations->missing_table_advice);
        return false;
    }
    /*
     * Leftovers are removed first. An interrupted build leaves an unusable index, and dropping a
     * column leaves its indexes in place without it.
     */
    for (guint i = 0; i < run->steps->len; i++) {
        const ks_migration_step *other = run->steps->pdata[i];
        if ((other == step || uses_column(other, step)) && !undo_step(run, other, error))
            return false;
    }
    return execute_step(run, step, false, error);
}

static bool migrate_with_retries(migration_run *run, ks_migrate_action action,
                                 const ks_migration_step *step, GError **error)
{
    for (unsigned attempt = 1;; attempt++) {
        g_autoptr(GError) failure = NULL;
        if ((action == KS_MIGRATE_UP ? apply_step : undo_step)(run, step, &failure))
            return true;
        bool is_locked = g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_LOCKED);
        if (!is_locked || attempt >= run->options->attempts) {
            g_propagate_prefixed_error(
                error, g_steal_pointer(&failure), "%s%s: ", step->name,
                is_locked ? ": a long transaction holds the table; run this again when it has ended"
                          : "");
            return false;
        }
        report(run, "%s is locked; trying again", step->table);
        g_usleep(PAUSE_BETWEEN_ATTEMPTS);
        if (!read_catalog(run, error))
            return false;
    }
}

static void show_status(const migration_run *run)
{
    static const char *const presence_names[] = {"missing", "unusable", "present"};
    for (guint i = 0; i < run->steps->len; i++) {
        const ks_migration_step *step = run->steps->pdata[i];
        if (step->kind == KS_STEP_TABLE && presence_of(run, step) == KS_ABSENT)
            report(run, "missing   table %s", step->name);
        else if (step->kind != KS_STEP_TABLE)
            report(run, "%-9s %s on %s%s", presence_names[presence_of(run, step)], step->name,
                   step->table,
                   is_skipped_as_optional(run, step) ? " (added by --with-columns)" : "");
    }
}

/* A planner may know nothing of an indexed expression's values until it has sampled them. */
static bool update_statistics(const migration_run *run, GError **error)
{
    const char *analyze = ks_db_dialect(run->session->db)->ddl.analyze;
    if (!analyze)
        return true;
    g_autofree char *statement = g_strconcat(analyze, run->migrations->indexed_tables, NULL);
    return ks_session_execute(run->session, statement, error);
}

static bool migrate_all(migration_run *run, ks_migrate_action action, GError **error)
{
    for (guint i = 0; i < run->steps->len; i++) {
        guint next = action == KS_MIGRATE_UP ? i : run->steps->len - 1 - i;
        if (!migrate_with_retries(run, action, run->steps->pdata[next], error))
            return false;
    }
    if (run->options->print_only)
        return true;
    if (run->n_changes == 0)
        report(run, "nothing to do");
    return run->n_changes == 0 || action != KS_MIGRATE_UP || update_statistics(run, error);
}

bool ks_migrate(const ks_migrations *migrations, ks_session *session, ks_migrate_action action,
                const ks_migrate_options *options, GError **error)
{
    g_autoptr(GPtrArray) steps = migrations->list_steps(session, error);
    migration_run run = {
        .migrations = migrations, .session = session, .options = options, .steps = steps};
    if (!steps || !read_catalog(&run, error))
        return false;

    run.new_tables = g_hash_table_new(g_str_hash, g_str_equal);
    if (action == KS_MIGRATE_STATUS)
        show_status(&run);
    bool succeeded = action == KS_MIGRATE_STATUS || migrate_all(&run, action, error);
    g_clear_pointer(&run.catalog, g_hash_table_unref);
    g_hash_table_unref(run.new_tables);
    return succeeded;
}
