#include "migrations/migrate.h"

#include <string.h>

#include "db/catalog/catalog.h"
#include "migrations/steps.h"

/* While a statement waits for its lock, others may queue behind it: let them through. */
enum { PAUSE_BETWEEN_ATTEMPTS = 2 * G_USEC_PER_SEC };

typedef struct {
    ks_session *session;
    const ks_migrate_options *options;
    ks_migration_target target;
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
        m->options->report(line);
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
    for (guint i = 0; m->target.is_mariadb && !m->options->with_columns && i < m->steps->len; i++)
        if (uses(step, m->steps->pdata[i]) && presence_of(m, m->steps->pdata[i]) == KS_ABSENT)
            return true;
    return false;
}

static bool run(migration *m, const ks_migration_step *step, bool remove, GError **error)
{
    bool online = !m->options->blocking && !g_hash_table_contains(m->new_tables, step->table);
    g_autofree char *fragment = ks_migration_sql(&m->target, step, remove, online);
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, m->target.dialect);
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
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_SCHEMA,
                    "there is no table %s; without BiSheng, add --create-tables", step->table);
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
    /* Postgres knows nothing of an indexed expression's values until it has sampled them. */
    return m->changes == 0 || action != KS_MIGRATE_UP || m->target.dialect->id != KS_POSTGRES ||
           ks_session_execute(m->session,
                              "ANALYZE (SKIP_LOCKED) knowledge, knowledgefile, flow, assistant",
                              error);
}

static ks_rows *read_collation(ks_session *session, GError **error)
{
    if (ks_db_dialect(session->db)->id != KS_MYSQL)
        return ks_rows_new();
    return ks_session_select(session,
                             "SELECT collation_name FROM information_schema.columns"
                             " WHERE table_schema = DATABASE() AND table_name = 'knowledgefile'"
                             " AND column_name = 'file_name'",
                             NULL, error);
}

bool ks_migrate(ks_session *session, ks_migrate_action action, const ks_migrate_options *options,
                GError **error)
{
    migration m = {.session = session, .options = options};
    m.target.dialect = ks_db_dialect(session->db);
    g_autoptr(ks_rows) collation = read_collation(session, error);
    if (!collation || !ks_catalog_is_mariadb(session, &m.target.is_mariadb, error) ||
        !read_catalog(&m, error))
        return false;
    m.target.file_name_collation =
        collation->count ? ks_rows_at(collation, 0)->text : "utf8mb4_unicode_ci";

    m.steps = ks_migration_steps(&m.target);
    m.new_tables = g_hash_table_new(g_str_hash, g_str_equal);
    if (action == KS_MIGRATE_STATUS)
        show_status(&m);
    bool done = action == KS_MIGRATE_STATUS || apply(&m, action, error);
    g_clear_pointer(&m.catalog, g_hash_table_unref);
    g_hash_table_unref(m.new_tables);
    g_ptr_array_unref(m.steps);
    return done;
}
