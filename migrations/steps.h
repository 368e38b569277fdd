/* Turns a migration script into steps, each of which adds one named table, column or index. */
#pragma once

#include <glib.h>

#include "db/sql/dialect.h"

typedef enum { KS_STEP_TABLE, KS_STEP_COLUMN, KS_STEP_INDEX } ks_step_kind;

typedef struct {
    ks_step_kind kind;
    char *name;
    char *table;
    char *sql;
    /* An optional column, and each index that uses it, is added only with --with-columns. */
    bool is_optional;
} ks_migration_step;

/* Returns a script's statements without its comments. Each ends with `;` at the end of a line. */
GStrv ks_script_split(const char *script);

/*
 * Returns a ks_migration_step for each statement. Scripts are built into the program, so a
 * statement of any other kind aborts it.
 */
GPtrArray *ks_migration_steps_parse(const char *script);

/* Returns the SQL fragment that applies a step, or that undoes it. The caller frees it. */
char *ks_migration_sql(const ks_dialect *dialect, const ks_migration_step *step, bool remove,
                       bool online);
