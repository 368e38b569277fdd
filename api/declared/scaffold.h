/*
 * Carries out `keysetd init`: it writes a configuration that lists one table, based on that table's
 * columns and indexes. It keeps no state.
 */
#pragma once

#include "db/db.h"

/*
 * Returns YAML, which the caller frees. `table` is NAME or SCHEMA.NAME. `database` is that setting,
 * or NULL to take it from DATABASE_URL.
 */
char *ks_scaffold(ks_session *session, const char *database, const char *table, GError **error);
