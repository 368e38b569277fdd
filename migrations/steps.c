#include "migrations/steps.h"

#include "db/sql/ddl.h"

GStrv ks_script_split(const char *script)
{
    g_autoptr(GRegex) comments = g_regex_new("^\\s*--.*\\n", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *without_comments =
        g_regex_replace_literal(comments, script, -1, 0, "", 0, NULL);
    GStrv statements =
        g_regex_split_simple(";$\\s*", g_strstrip(without_comments), G_REGEX_MULTILINE, 0);
    /* The last piece is the empty text after the last semicolon. */
    g_clear_pointer(&statements[g_strv_length(statements) - 1], g_free);
    return statements;
}

static void free_step(void *data)
{
    ks_migration_step *step = data;
    g_free(step->name);
    g_free(step->table);
    g_free(step->sql);
    g_free(step);
}

static ks_migration_step *parse_step(const char *sql)
{
    static const char *const patterns[] = {
        [KS_STEP_TABLE] = "^CREATE TABLE `?(?<table>(?<name>\\w+))",
        [KS_STEP_COLUMN] = "^ALTER TABLE (?<table>\\w+) ADD COLUMN (?<name>keysetd_\\w+)",
        [KS_STEP_INDEX] = "^CREATE INDEX (?<name>keysetd_\\w+) ON (?<table>\\w+)",
    };
    for (ks_step_kind kind = 0; kind < G_N_ELEMENTS(patterns); kind++) {
        g_autoptr(GRegex) pattern = g_regex_new(patterns[kind], 0, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(pattern, sql, 0, &match)) {
            ks_migration_step step = {.kind = kind,
                                      .name = g_match_info_fetch_named(match, "name"),
                                      .table = g_match_info_fetch_named(match, "table"),
                                      .sql = g_strdup(sql)};
            return g_memdup2(&step, sizeof step);
        }
    }
    g_error("a migration may only add a table, or a column or index named keysetd_*: %s", sql);
}

GPtrArray *ks_migration_steps_parse(const char *script)
{
    g_auto(GStrv) statements = ks_script_split(script);

    GPtrArray *steps = g_ptr_array_new_with_free_func(free_step);
    for (size_t i = 0; statements[i]; i++)
        g_ptr_array_add(steps, parse_step(statements[i]));
    return steps;
}

char *ks_migration_sql(const ks_dialect *dialect, const ks_migration_step *step, bool remove,
                       bool online)
{
    GString *sql = g_string_new(step->sql);
    if (step->kind == KS_STEP_TABLE) {
        /* A table holds the application's data, so it is never dropped. */
        g_assert(!remove);
    } else if (step->kind == KS_STEP_COLUMN) {
        if (remove)
            g_string_printf(sql, "ALTER TABLE %s DROP COLUMN %s", step->table, step->name);
        if (online)
            ks_ddl_make_online(sql, dialect, remove ? KS_DDL_DROP_COLUMN : KS_DDL_ADD_COLUMN);
    } else {
        if (remove)
            ks_ddl_drop_index(sql, dialect, step->table, step->name);
        if (online)
            ks_ddl_make_online(sql, dialect, remove ? KS_DDL_DROP_INDEX : KS_DDL_CREATE_INDEX);
    }
    return g_string_free(sql, FALSE);
}
