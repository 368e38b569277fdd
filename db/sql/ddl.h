/* Writes statements that change a schema, in a dialect's own syntax. It keeps no state. */
#pragma once

#include "db/sql/dialect.h"

/* Replaces the text of `statement` by one that drops the index. */
void ks_ddl_drop_index(GString *statement, const ks_dialect *dialect, const char *table,
                       const char *index);

/* Rewrites a statement of that kind so that writes go on while it runs, if the database can. */
void ks_ddl_make_online(GString *statement, const ks_dialect *dialect, ks_ddl_kind kind);
