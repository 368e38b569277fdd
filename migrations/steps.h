/* The embedded SQL files as steps, each of which makes one named thing. */
#pragma once

#include "db/sql/dialect.h"

#include <glib.h>

typedef enum { KS_STEP_TABLE, KS_STEP_COLUMN, KS_STEP_INDEX } ks_step_kind;

typedef struct {
    ks_step_kind kind;
    char *name;
    char *table;
    char *sql;
} ks_migration_step;

typedef struct {
    const ks_dialect *dialect;
    bool is_mariadb;
    const char *file_name_collation; /* MySQL's */
} ks_migration_target;

/* Of ks_migration_step, in the order of `up`. */
GPtrArray *ks_migration_steps(const ks_migration_target *target);

/* The fragment that makes a step's thing, or that removes it. Free it. */
char *ks_migration_sql(const ks_migration_target *target, const ks_migration_step *step,
                       bool remove, bool online);
