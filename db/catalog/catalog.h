/* What the current schema holds. */
#pragma once

#include "db/db.h"

typedef enum { KS_ABSENT, KS_UNUSABLE /* half built, or hidden */, KS_PRESENT } ks_presence;

/* Lower-case names of every table, and of the indexes and columns named keysetd_*. */
GHashTable *ks_catalog_read(ks_session *session, GError **error);
ks_presence ks_catalog_find(GHashTable *catalog, const char *name);

/* Tells MariaDB from the rest. */
bool ks_catalog_is_mariadb(ks_session *session, bool *is_mariadb,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;
