/*
 * What a database's client library must do. Calls block. A link belongs to one thread at a time,
 * except for interrupt(). Failures are KS_DB_ERRORs; after DOWN the link is only disconnected.
 */
#pragma once

#include "db/db.h"
#include "db/url.h"

enum { KS_CONNECT_SECONDS = 3, KS_LOCK_WAIT_SECONDS = 1 };

typedef struct ks_connection ks_connection;
typedef struct ks_statement ks_statement;

typedef struct ks_driver {
    ks_connection *(*connect)(const ks_url *url, const ks_db_options *options, GError **error);
    void (*disconnect)(ks_connection *connection);

    ks_statement *(*prepare)(ks_connection *connection, const char *text, GError **error);
    /* `is_last` says that disconnect() follows, so the server need not be told. */
    void (*release)(ks_connection *connection, ks_statement *statement, bool is_last);

    /* Fills `rows`, and appends a ks_column for each column to `columns` unless that is NULL. */
    bool (*execute)(ks_connection *connection, ks_statement *statement, const ks_sql *sql,
                    ks_rows *rows, GArray *columns, GError **error);

    /*
     * From another thread, and without blocking: makes the running call fail soon. It is repeated
     * until the call ends, with `attempt` counting from 0.
     */
    void (*interrupt)(ks_connection *connection, unsigned attempt);

    /* Only if interrupt() merely hangs up: ends, from a new link, what `abandoned` left running. */
    void (*kill_abandoned)(ks_connection *connection, const ks_connection *abandoned);
} ks_driver;

/* For execute(): whether `rows` may take `more` bytes. */
bool ks_rows_have_room(const ks_rows *rows, size_t more, GError **error);

/* For drivers that get times in fields. `digits` of the fraction are kept, less trailing zeros. */
typedef struct {
    unsigned year, month, day, hour, minute, second, fraction, digits;
} ks_time_fields;

size_t ks_format_time(char out[KS_SCALAR_SIZE], const ks_time_fields *time, ks_type type);
