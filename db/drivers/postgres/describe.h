/* Translates Postgres's types, and asks its catalog about a result's columns. */
#pragma once

#include "db/drivers/postgres/connection.h"

ks_type ks_postgres_type(Oid oid);

/* Appends a ks_column for the column at `index`. */
bool ks_postgres_describe_column(ks_connection *connection, const PGresult *result, int index,
                                 GArray *columns, GError **error);

/* Appends a ks_column for each placeholder of a statement, with the type that Postgres infers. */
bool ks_postgres_describe_values(ks_connection *connection, const char *text, GArray *columns,
                                 GError **error);
