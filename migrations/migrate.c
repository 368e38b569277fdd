#include "migrations/migrate.h"

#include <string.h>

#include "db/catalog/catalog.h"

/* While a statement waits for its lock, others may queue behind it: let them through. */
enum { PAUSE_BETWEEN_ATTEMPTS = 2 * G_USEC_PER_SEC };

typedef struct {
    const ks_migrations *migrations;
    ks_session *session;
    const ks_migrate_options *options;
    GPtrArray *steps;
    GHashTable *catalog;
    GHashTable *new_tables; /* made by this run, so nobody is using them */
    unsigned changes;
} migration;

G_GNUC_PRINTF(2, 3) static void report(const migration *m, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (m->options->report)
        m->options->report(line, m->options->report_data);
}

static bool read_catalog(migration *m, GError **error)
{
    g_clear_pointer(&m->catalog, g_hash_table_unref);
    m->catalog = ks_catalog_read(m->session, error);
    return m->catalog != NULL;
}

static ks_presence presence_of(const migration *m, const ks_migration_step *step)
{
    return ks_catalog_find(m->catalog, step->name);
}

static bool uses(const ks_migration_step *step, const ks_migration_step *column)
{
    return column->kind == KS_STEP_COLUMN && strstr(step->sql, column->name);
}

/* Whether the step makes or needs a column that was not asked for. */
static bool is_opted_out(const migration *m, const ks_migration_step *step)
{
    for (guint i = 0; !m->options->with_columns && i < m->steps->len; i++) {
        const ks_migration_step *column = m->steps->pdata[i];
        if (column->is_optional && uses(step, column) && presence_of(m, column) == KS_ABSENT)
            return true;
    }
    return false;
}

static bool run(migration *m, const ks_migration_step *step, bool remove, GError **error)
{
    bool online = !m->options->blocking && !g_hash_table_contains(m->new_tables, step->table);
    const ks_dialect *dialect = ks_db_dialect(m->session->db);
    g_autofree char *fragment = ks_migration_sql(dialect, step, remove, online);
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dialect);
    ks_sql_expand(&sql, fragment, NULL);

    if (m->options->print_only) {
        report(m, "%s;", sql.text->str);
    } else {
        g_autoptr(ks_rows) done = ks_session_query(m->session, &sql, error);
        if (!done)
            return false;
        report(m, "%s %s", remove ? "removed" : "added", step->name);
    }
    g_hash_table_insert(m->catalog, g_strdup(step->name),
                        GINT_TO_POINTER(remove ? KS_ABSENT : KS_PRESENT));
    m->changes++;
    return true;
}

static bool bring_down(migration *m, const ks_migration_step *step, GError **error)
{
    return step->kind == KS_STEP_TABLE || presence_of(m, step) == KS_ABSENT ||
           run(m, step, true, error);
}

static bool bring_up(migration *m, const ks_migration_step *step, GError **error)
{
    bool is_wanted =
        step->kind == KS_STEP_TABLE ? m->options->create_tables : !is_opted_out(m, step);
    if (!is_wanted || presence_of(m, step) == KS_PRESENT)
        return true;
    if (step->kind == KS_STEP_TABLE) {
        g_hash_table_add(m->new_tables, step->table);
    } else if (ks_catalog_find(m->catalog, step->table) == KS_ABSENT) {
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_SCHEMA, "there is no table %s; %s", step->table,
                    m->migrations->missing_table_advice);
        return false;
    }
    /* An index outlives a dropped column, without it. An interrupted build leaves a husk. */
    for (guint i = 0; i < m->steps->len; i++) {
        const ks_migration_step *other = m->steps->pdata[i];
        if ((other == step || uses(other, step)) && !bring_down(m, other, error))
            return false;
    }
    return run(m, step, false, error);
}

static bool with_retries(migration *m, ks_migrate_action action, const ks_migration_step *step,
                         GError **error)
{
    for (unsigned attempt = 1;; attempt++) {
        g_autoptr(GError) failure = NULL;
        if ((action == KS_MIGRATE_UP ? bring_up : bring_down)(m, step, &failure))
            return true;
        bool is_locked = g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_LOCKED);
        if (!is_locked || attempt >= m->options->attempts) {
            g_propagate_prefixed_error(
                error, g_steal_pointer(&failure), "%s%s: ", step->name,
                is_locked ? ": a long transaction holds the table; run this again when it has ended"
                          : "");
            return false;
        }
        report(m, "%s is locked; trying again", step->table);
        g_usleep(PAUSE_BETWEEN_ATTEMPTS);
        if (!read_catalog(m, error))
            return false;
    }
}

static void show_status(const migration *m)
{
    static const char *const words[] = {"missing", "unusable", "present"};
    for (guint i = 0; i < m->steps->len; i++) {
        const ks_migration_step *step = m->steps->pdata[i];
        if (step->kind == KS_STEP_TABLE && presence_of(m, step) == KS_ABSENT)
            report(m, "missing   table %s", step->name);
        else if (step->kind != KS_STEP_TABLE)
            report(m, "%-9s %s on %s%s", words[presence_of(m, step)], step->name, step->table,
                   is_opted_out(m, step) ? " (added by --with-columns)" : "");
    }
}

/* A planner may know nothing of an indexed expression's values until it has sampled them. */
static bool update_statistics(const migration *m, GError **error)
{
    const char *analyze = ks_db_dialect(m->session->db)->ddl.analyze;
    if (!analyze)
        return true;
    g_autofree char *statement = g_strconcat(analyze, m->migrations->indexed_tables, NULL);
    return ks_session_execute(m->session, statement, error);
}

static bool apply(migration *m, ks_migrate_action action, GError **error)
{
    for (guint i = 0; i < m->steps->len; i++) {
        guint next = action == KS_MIGRATE_UP ? i : m->steps->len - 1 - i;
        if (!with_retries(m, action, m->steps->pdata[next], error))
            return false;
    }
    if (m->options->print_only)
        return true;
    if (m->changes == 0)
        report(m, "nothing to do");
    return m->changes == 0 || action != KS_MIGRATE_UP || update_statistics(m, error);
}

bool ks_migrate(const ks_migrations *migrations, ks_session *session, ks_migrate_action action,
                const ks_migrate_options *options, GError **error)
{
    g_autoptr(GPtrArray) steps = migrations->list_steps(session, error);
    migration m = {
        .migrations = migrations, .session = session, .options = options, .steps = steps};
    if (!steps || !read_catalog(&m, error))
        return false;

    g_autoptr(GHashTable) new_tables = m.new_tables = g_hash_table_new(g_str_hash, g_str_equal);
    if (action == KS_MIGRATE_STATUS)
        show_status(&m);
    bool succeeded = action == KS_MIGRATE_STATUS || apply(&m, action, error);
    g_clear_pointer(&m.catalog, g_hash_table_unref);
    return succeeded;
}
