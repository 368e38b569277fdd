/*
 * Sends commands so that they run under keysetd's settings, and receives their result. A pooler may
 * give each transaction another server connection, so there the settings precede every command, in
 * the same transaction and the same round trip. So does the session's preamble, if it has one.
 */
#pragma once

#include "db/drivers/postgres/connection.h"

/* Precedes the PQsend calls for the statement `text`. More than one call needs `is_pipeline`. */
void ks_postgres_start(ks_connection *connection, const char *text, bool is_pipeline);

/* Queues one run of a statement. Behind a pooler, that takes several commands. */
void ks_postgres_send(ks_connection *connection, const ks_statement *statement, const ks_sql *sql);

/*
 * Returns the last command's result, or NULL if any fails. It must fit in `rows`, if given, which
 * gets any rows that are streamed. Behind a pooler, every type that the results describe goes into
 * the rows' signature.
 */
PGresult *ks_postgres_finish(ks_connection *connection, ks_rows *rows, GError **error);
