/* The migrations for BiSheng's lists: the SQL files in this folder, spelt for each database. */
#pragma once

#include "migrations/migrate.h"

extern const ks_migrations ks_bisheng_migrations;

/* Returns the ks_migration_steps, in the order of `up`. Only MySQL's use the collation. */
GPtrArray *ks_bisheng_migration_steps(const ks_dialect *dialect, bool is_mariadb,
                                      const char *file_name_collation);
