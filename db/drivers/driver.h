/*
 * A driver adapts one database's client library. Its calls block. A connection and its statements
 * belong to one thread at a time, and only interrupt() is called from another. Each failure is a
 * KS_DB_ERROR. After KS_DB_ERROR_DOWN, the pool only releases the statements and disconnects.
 */
#pragma once

#include "db/db.h"
#include "db/url/url.h"

enum { KS_CONNECT_SECONDS = 3, KS_LOCK_WAIT_SECONDS = 1 };

typedef struct ks_connection ks_connection;
typedef struct ks_statement ks_statement;

typedef struct ks_driver {
    /* Gives effect to each of the URL's options, or refuses it. It contacts no server. */
    bool (*read_url)(ks_url *url, GError **error);

    ks_connection *(*connect)(const ks_url *url, const ks_db_options *options, GError **error);
    void (*disconnect)(ks_connection *connection);

    ks_statement *(*prepare)(ks_connection *connection, const char *text, GError **error);
    /* `is_last` says that disconnect() follows, so the server need not be told. */
    void (*release)(ks_connection *connection, ks_statement *statement, bool is_last);

    /*
     * Makes a statement precede all others, until the next call. A NULL `statement` ends that, and
     * cannot fail. Needed if the dialect has `row_security`.
     */
    bool (*set_preamble)(ks_connection *connection, ks_statement *statement, const ks_sql *sql,
                         GError **error);

    /*
     * Fills `rows`, and appends a ks_column for each column to `columns` unless that is NULL. It
     * adds to the rows' signature whatever shows a change of schema at no cost, and asks
     * ks_rows_have_room() as it reads.
     */
    bool (*execute)(ks_connection *connection, ks_statement *statement, const ks_sql *sql,
                    ks_rows *rows, GArray *columns, GError **error);

    /*
     * Optional. Sends statements at once, so that they share a round trip, or returns false and
     * sends none. After true, execute() must be called for each in turn, even if one fails.
     */
    bool (*send_ahead)(ks_connection *connection, ks_statement *const *statements,
                       const ks_sql *sqls, size_t count);

    /* Appends a ks_column for each placeholder. Needed if the dialect `describes_values`. */
    bool (*describe_values)(ks_connection *connection, const char *text, GArray *columns,
                            GError **error);

    /*
     * Makes the running call fail soon. It is called from another thread and must not block. It is
     * repeated until the call ends, with `attempt` counting from 0.
     */
    void (*interrupt)(ks_connection *connection, unsigned attempt);

    /*
     * Uses a new connection to stop the statement that `abandoned` left running on the server. It
     * is NULL unless interrupt() does no more than close the socket.
     */
    void (*kill_abandoned)(ks_connection *connection, const ks_connection *abandoned);
} ks_driver;

/*
 * Returns a copy of a connection's descriptor, or fails with -1. interrupt() needs its own, because
 * a client library closes the original when the server hangs up.
 */
int ks_copy_socket(int socket, GError **error);

/* A time as some client libraries give it. `digits` is the number of digits in `fraction`. */
typedef struct {
    unsigned year, month, day, hour, minute, second, fraction, digits;
} ks_time_fields;

/* Writes the time as a ks_value's text, without trailing zeros, and returns its length. */
size_t ks_format_time(char out[KS_SCALAR_SIZE], const ks_time_fields *time, ks_type type);
