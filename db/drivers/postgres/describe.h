/* Translates Postgres's types, and asks its catalog about a result's columns. */
#pragma once

#include "db/drivers/postgres/connection.h"

ks_type ks_postgres_type(Oid oid);

/* Appends a ks_column for the column at `index`. */
bool ks_postgres_describe_column(ks_connection *connection, const PGresult *result, int index,
                                 GArray *columns, GError **error);
