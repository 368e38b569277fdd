/*
 * Asks a database about itself: which server it is, and what its current schema holds. table.h
 * describes one table in detail. The caller owns each result, and the module keeps no state.
 */
#pragma once

#include "db/db.h"

typedef enum {
    KS_ABSENT,
    KS_UNUSABLE, /* The index is half built, or hidden from the planner. */
    KS_PRESENT,
} ks_presence;

/* Reads the lower-case names of all tables, and of the indexes and columns named keysetd_*. */
GHashTable *ks_catalog_read(ks_session *session, GError **error);
ks_presence ks_catalog_find(GHashTable *catalog, const char *name);

/* Reads the name and the SQL of each view. The SQL is empty if the user may not see it. */
ks_rows *ks_catalog_read_views(ks_session *session, GError **error);

/* Returns a constant. For a dialect without variants, its name is empty and no field is set. */
const ks_server_variant *ks_catalog_read_variant(ks_session *session, GError **error);
