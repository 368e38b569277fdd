#include "db/drivers/postgres.h"

#include <libpq-fe.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A server that has ignored a cancel request for this many interrupts is hung. */
enum { CANCEL_ATTEMPTS = 5 };

/* A result's size is measured only after a few reads, so that a small one costs no system call. */
enum { UNMEASURED_READS = 3, POLL_MILLISECONDS = 20 };

struct ks_connection {
    PGconn *conn;
    int socket;
    PGcancel *cancel;
    bool is_pooled; /* It goes through a pooler, where no state outlives a statement. */
    uint64_t prepared_count;
};

struct ks_statement {
    char name[KS_SCALAR_SIZE]; /* Empty behind a pooler. */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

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

/* Returns `result` if it is a success, and otherwise frees it and sets `error`. */
static PGresult *check_result(const ks_connection *connection, PGresult *result, GError **error)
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

static void postgres_disconnect(ks_connection *connection)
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
    g_autoptr(PGresult) backend = check_result(connection, last, error);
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
    g_autoptr(PGresult) done = check_result(connection, PQexec(connection->conn, settings), error);
    return done != NULL;
}

static ks_connection *postgres_connect(const ks_url *url, const ks_db_options *options,
                                       GError **error)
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
        check_result(connection, NULL, error);
    } else if (configure_session(connection, options, error)) {
        /* interrupt() needs its own descriptor, since libpq closes one when the server hangs up. */
        connection->socket = dup(PQsocket(connection->conn));
        connection->cancel = PQgetCancel(connection->conn);
        return connection;
    }
    postgres_disconnect(connection);
    return NULL;
}

static ks_statement *postgres_prepare(ks_connection *connection, const char *text, GError **error)
{
    g_autofree ks_statement *statement = g_new0(ks_statement, 1);
    if (!connection->is_pooled) {
        g_snprintf(statement->name, sizeof statement->name, "s%" G_GUINT64_FORMAT,
                   connection->prepared_count++);
        g_autoptr(PGresult) done = check_result(
            connection, PQprepare(connection->conn, statement->name, text, 0, NULL), error);
        if (!done)
            return NULL;
    }
    return g_steal_pointer(&statement);
}

static void postgres_release(ks_connection *connection, ks_statement *statement, bool is_last)
{
    if (!is_last && !connection->is_pooled) {
        g_autofree char *command = g_strconcat("DEALLOCATE ", statement->name, NULL);
        PQclear(PQexec(connection->conn, command));
    }
    g_free(statement);
}

static ks_type type_of(Oid oid)
{
    /* These numbers are fixed in Postgres's pg_type.dat. */
    switch (oid) {
    case 20: /* int8 */
    case 21: /* int2 */
    case 23: /* int4 */
        return KS_INT;
    case 16:
        return KS_BOOL;
    case 17:
        return KS_BYTES;
    case 114:  /* json */
    case 3802: /* jsonb */
        return KS_JSON;
    case 700:
        return KS_FLOAT;
    case 701:
        return KS_DOUBLE;
    case 1082:
        return KS_DATE;
    case 1083:
        return KS_TIME;
    case 1114:
        return KS_TIMESTAMP;
    case 1184:
        return KS_TIMESTAMPTZ;
    case 1700:
        return KS_DECIMAL;
    case 2950:
        return KS_UUID;
    default:
        return KS_TEXT;
    }
}

/* Postgres's text format is already that of ks_value, except for booleans and bytes. */
static void read_cell(const PGresult *result, int row, int column, ks_rows *rows, ks_value *cell)
{
    const char *text = PQgetvalue(result, row, column);
    size_t length = PQgetlength(result, row, column);
    ks_type type = type_of(PQftype(result, column));

    if (length == 0 && PQgetisnull(result, row, column)) {
        *cell = KS_NULL_VALUE;
    } else if (type == KS_BOOL) {
        *cell = (ks_value){text[0] == 't' ? "1" : "0", 1, KS_BOOL};
    } else if (type == KS_BYTES) {
        unsigned char *bytes = PQunescapeBytea((const unsigned char *)text, &length);
        ks_rows_set(rows, cell, type, (const char *)bytes, length);
        PQfreemem(bytes);
    } else {
        ks_rows_set(rows, cell, type, text, length);
    }
}

static uint64_t bytes_received(const ks_connection *connection)
{
    struct tcp_info info = {0};
    getsockopt(connection->socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_bytes_received;
}

/* libpq would keep a result of any size, so one that takes many reads is measured as it comes. */
static bool await_result(ks_connection *connection, const ks_rows *rows, GError **error)
{
    uint64_t start = 0;
    for (unsigned reads = 0; PQisBusy(connection->conn); reads++) {
        if (reads == UNMEASURED_READS)
            start = bytes_received(connection);
        if (start && !ks_rows_have_room(rows, bytes_received(connection) - start, error)) {
            shutdown(connection->socket, SHUT_RDWR);
            return false;
        }
        /* The wait is short, because poll() cannot see data that TLS has already buffered. */
        poll(&(struct pollfd){.fd = connection->socket, .events = POLLIN}, 1, POLL_MILLISECONDS);
        if (!PQconsumeInput(connection->conn))
            break;
    }
    return true;
}

static PGresult *take_result(ks_connection *connection, GError **error)
{
    PGresult *result = PQgetResult(connection->conn);
    for (PGresult *rest; (rest = PQgetResult(connection->conn));)
        PQclear(rest);
    return check_result(connection, result, error);
}

static void send_statement(ks_connection *connection, const ks_statement *statement,
                           const ks_sql *sql)
{
    int count = (int)sql->values->len;
    g_autofree const char **texts = g_new(const char *, count);
    g_autofree int *lengths = g_new(int, count);
    g_autofree int *is_binary = g_new(int, count);
    for (int i = 0; i < count; i++) {
        const ks_value *value = &g_array_index(sql->values, ks_value, i);
        texts[i] = ks_value_is_null(value) ? NULL : value->text;
        lengths[i] = (int)value->length;
        is_binary[i] = value->type == KS_BYTES;
    }
    if (connection->is_pooled)
        PQsendQueryParams(connection->conn, sql->text->str, count, NULL, texts, lengths, is_binary,
                          0);
    else
        PQsendQueryPrepared(connection->conn, statement->name, count, texts, lengths, is_binary, 0);
}

static bool describe_column(ks_connection *connection, const PGresult *result, int index,
                            GArray *columns, GError **error)
{
    g_autofree char *query = g_strdup_printf(
        "SELECT (SELECT attnotnull FROM pg_attribute WHERE attrelid = %u AND attnum = %d),"
        " typcategory, enumlabel FROM pg_type t LEFT JOIN pg_enum ON enumtypid = t.oid"
        " WHERE t.oid = %u ORDER BY enumsortorder",
        PQftable(result, index), PQftablecol(result, index), PQftype(result, index));
    g_autoptr(PGresult) answer = check_result(connection, PQexec(connection->conn, query), error);
    if (!answer)
        return false;
    ks_column column = {
        .name = g_strdup(PQfname(result, index)),
        .type = type_of(PQftype(result, index)),
        .not_null = PQgetvalue(answer, 0, 0)[0] == 't',
        .is_array = PQgetvalue(answer, 0, 1)[0] == 'A',
    };
    column.is_other_type = column.type == KS_TEXT && PQgetvalue(answer, 0, 1)[0] != 'S';
    if (!PQgetisnull(answer, 0, 2)) {
        column.labels = g_new0(char *, PQntuples(answer) + 1);
        for (int i = 0; i < PQntuples(answer); i++)
            column.labels[i] = g_strdup(PQgetvalue(answer, i, 2));
    }
    g_array_append_val(columns, column);
    return true;
}

static bool postgres_execute(ks_connection *connection, ks_statement *statement, const ks_sql *sql,
                             ks_rows *rows, GArray *columns, GError **error)
{
    send_statement(connection, statement, sql);
    g_autoptr(PGresult) result =
        await_result(connection, rows, error) ? take_result(connection, error) : NULL;
    if (!result || !ks_rows_have_room(rows, PQresultMemorySize(result), error))
        return false;

    int width = PQnfields(result);
    rows->width = width;
    for (int row = 0, count = PQntuples(result); row < count; row++) {
        ks_value *cells = ks_rows_add(rows);
        for (int column = 0; column < width; column++)
            read_cell(result, row, column, rows, &cells[column]);
    }
    for (int column = 0; columns && column < width; column++)
        if (!describe_column(connection, result, column, columns, error))
            return false;
    return true;
}

static void *send_cancel(void *cancel)
{
    char ignored[256];
    PQcancel(cancel, ignored, sizeof ignored);
    PQfreeCancel(cancel);
    return NULL;
}

static void postgres_interrupt(ks_connection *connection, unsigned attempt)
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

const ks_driver ks_postgres_driver = {
    .connect = postgres_connect,
    .disconnect = postgres_disconnect,
    .prepare = postgres_prepare,
    .release = postgres_release,
    .execute = postgres_execute,
    .interrupt = postgres_interrupt,
};
