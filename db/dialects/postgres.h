/* What the files of the Postgres dialect share. */
#pragma once

#include "db/sql/dialect.h"

/* Finds the tables and views that the names in :keysetd_names could mean, as `c`. */
#define KS_POSTGRES_NAMED_TABLES                                                                   \
    " FROM pg_class c WHERE relname IN (:keysetd_names) AND (pg_table_is_visible(c.oid)"           \
    " OR (SELECT nspname FROM pg_namespace WHERE oid = relnamespace) IN (:keysetd_names))"

extern const ks_row_security_sql ks_postgres_row_security;
