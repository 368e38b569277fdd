/* `keysetd init`: a configuration that lists one table, drawn from its columns and indexes. */
#pragma once

#include "db/db.h"

/* `table` is NAME or SCHEMA.NAME; `database` is written as that setting. Free the YAML. */
char *ks_scaffold(ks_session *session, const char *database, const char *table, GError **error);
