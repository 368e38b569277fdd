/*
 * Receives a statement's rows within the request's memory. libpq gathers a whole result before it
 * gives any row, which is quickest for a small one but doubles a large one. It cannot change to
 * single rows midway. So a result that proves large is given up, and the request starts again. For
 * a while, every connection then *streams* that statement.
 */
#pragma once

#include "db/drivers/postgres/connection.h"

/* `statement` is the hash of its text. */
bool ks_postgres_should_stream(uint64_t statement);

/* Call this after each run, even a failed one. */
void ks_postgres_note_size(uint64_t statement, const ks_rows *rows);

/* Waits until libpq has its next result. It fails as soon as that has no room. */
bool ks_postgres_await_result(ks_connection *connection, ks_rows *rows, GError **error);

/* Appends the result's rows. */
bool ks_postgres_read_rows(const PGresult *result, ks_rows *rows, GError **error);
