#include "db/drivers/postgres/connection.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A server that has ignored a cancel request for this many interrupts is hung. */
enum { CANCEL_ATTEMPTS = 5 };

static ks_db_error classify(const ks_connection *connection, const PGresult *result)
{
    static const struct {
        const char *state;
        ks_db_error code;
    } states[] = {
        {"22012", KS_DB_ERROR_QUERY}, /* Division by zero comes from the rows. */
        {"08", KS_DB_ERROR_DOWN},       {"57P0", KS_DB_ERROR_DOWN},
        {"57014", KS_DB_ERROR_TIMEOUT}, {"55P03", KS_DB_ERROR_LOCKED},
        {"40", KS_DB_ERROR_LOCKED},     {"22", KS_DB_ERROR_VALUE},
        {"42703", KS_DB_ERROR_SCHEMA},  {"42P01", KS_DB_ERROR_SCHEMA},
        {"0A000", KS_DB_ERROR_SCHEMA}, /* A prepared statement's result type has changed. */
    };
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (PQstatus(connection->conn) != CONNECTION_OK || !state)
        return KS_DB_ERROR_DOWN;
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        if (g_str_has_prefix(state, states[i].state))
            return states[i].code;
    return KS_DB_ERROR_QUERY;
}

PGresult *ks_postgres_check(const ks_connection *connection, PGresult *result, GError **error)
{
    if (PQresultStatus(result) == PGRES_TUPLES_OK || PQresultStatus(result) == PGRES_COMMAND_OK)
        return result;
    const char *primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    g_autofree char *message = g_strdup(primary ? primary : PQerrorMessage(connection->conn));
    g_set_error(error, KS_DB_ERROR, classify(connection, result), "postgres: %s",
                g_strchomp(message));
    PQclear(result);
    return NULL;
}

void ks_postgres_disconnect(ks_connection *connection)
{
    PQfreeCancel(connection->cancel);
    PQfinish(connection->conn);
    if (connection->socket >= 0)
        close(connection->socket);
    g_free(connection);
}

static void ignore_notice(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *message)
{
}

static bool configure_session(ks_connection *connection, const ks_db_options *options,
                              GError **error)
{
    /* PgBouncer carries these two settings from one server connection to the next. */
    PQsendQuery(connection->conn,
                "SET TimeZone = UTC; SET DateStyle = ISO; SELECT pg_backend_pid()");
    /* A paused pooler lets a client in, and then keeps it waiting. */
    struct pollfd answer = {.fd = PQsocket(connection->conn), .events = POLLIN};
    if (poll(&answer, 1, KS_CONNECT_SECONDS * 1000) == 0)
        shutdown(answer.fd, SHUT_RDWR);
    PGresult *last = NULL;
    for (PGresult *next; (next = PQgetResult(connection->conn)); last = next)
        PQclear(last);
    g_autoptr(PGresult) backend = ks_postgres_check(connection, last, error);
    if (!backend)
        return false;
    /*
     * A pooler announces a false process id. Behind one, any other SET would affect other clients.
     */
    connection->is_pooled =
        strtol(PQgetvalue(backend, 0, 0), NULL, 10) != PQbackendPID(connection->conn);
    if (connection->is_pooled && options->writable)
        g_set_error(
            error, KS_DB_ERROR, KS_DB_ERROR_URL,
            "postgres: a pooler keeps no limit on lock waits, so connect to the database directly");
    if (connection->is_pooled)
        return !options->writable;

    static const char seek_settings[] =
        "SET plan_cache_mode = force_generic_plan; SET enable_sort = off; SET enable_seqscan = off";
    /*
     * One plan serves all of a prepared statement's values. If random pages cost more, the planner
     * prefers an index that follows the table's own order, and reads all of it for a rare value.
     */
    g_autofree char *settings =
        g_strdup_printf("SET random_page_cost = 1; SET seq_page_cost = 1; SET jit = off;"
                        "SET extra_float_digits = 1; SET default_transaction_read_only = %s;"
                        "SET statement_timeout = %" G_GINT64_FORMAT "; SET lock_timeout = %d;%s",
                        options->writable ? "off" : "on", options->timeout / 1000,
                        options->writable ? KS_LOCK_WAIT_SECONDS * 1000 : 0,
                        options->only_seeks ? seek_settings : "");
    g_autoptr(PGresult) done =
        ks_postgres_check(connection, PQexec(connection->conn, settings), error);
    return done != NULL;
}

ks_connection *ks_postgres_connect(const ks_url *url, const ks_db_options *options, GError **error)
{
    g_autofree char *location = g_strconcat("postgres://", url->location, NULL);
    char seconds[KS_SCALAR_SIZE];
    ks_format_int(seconds, KS_CONNECT_SECONDS);
    /* libpq's own default would go on without TLS if the certificate were wrong. */
    const char *tls = strstr(url->location, "sslrootcert=") ? "verify-full" : NULL;
    /* `dbname` holds the URL, whose options override the settings that come before it. */
    const char *names[] = {"connect_timeout", "tcp_user_timeout", "application_name",
                           "sslmode",         "dbname",           "user",
                           "password",        "client_encoding",  NULL};
    const char *values[] = {seconds,  "10000",   "keysetd",     tls,
                            location, url->user, url->password, "UTF8"};

    ks_connection *connection = g_new0(ks_connection, 1);
    connection->socket = -1;
    connection->conn = PQconnectdbParams(names, values, true);
    PQsetNoticeProcessor(connection->conn, ignore_notice, NULL);
    if (PQstatus(connection->conn) != CONNECTION_OK) {
        ks_postgres_check(connection, NULL, error);
    } else if (configure_session(connection, options, error)) {
        /* interrupt() needs its own descriptor, since libpq closes one when the server hangs up. */
        connection->socket = dup(PQsocket(connection->conn));
        connection->cancel = PQgetCancel(connection->conn);
        return connection;
    }
    ks_postgres_disconnect(connection);
    return NULL;
}

static void *send_cancel(void *cancel)
{
    char ignored[256];
    PQcancel(cancel, ignored, sizeof ignored);
    PQfreeCancel(cancel);
    return NULL;
}

void ks_postgres_interrupt(ks_connection *connection, unsigned attempt)
{
    /* PQcancel needs a thread, because it waits for a server that may never answer. */
    pthread_t thread;
    if (connection->cancel && pthread_create(&thread, NULL, send_cancel, connection->cancel) == 0) {
        pthread_detach(thread);
        connection->cancel = NULL;
    }
    if (attempt == CANCEL_ATTEMPTS)
        shutdown(connection->socket, SHUT_RDWR);
}
