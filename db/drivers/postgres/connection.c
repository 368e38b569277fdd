#include "db/drivers/postgres/connection.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "db/drivers/postgres/url.h"
#include "db/url/options.h"

/* A server that has ignored a cancel request for this many interrupts is hung. */
enum { CANCEL_ATTEMPTS = 5 };

/*
 * tsquery, ltree, jsonpath and hstore refuse a text with the code of a syntax error. A fault in the
 * SQL itself has a position, or is a second statement.
 */
static bool is_syntax_of_value(const PGresult *result, const char *state)
{
    return g_str_equal(state, "42601") && !PQresultErrorField(result, PG_DIAG_STATEMENT_POSITION) &&
           !PQresultErrorField(result, PG_DIAG_INTERNAL_POSITION) &&
           g_strcmp0(PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION), "exec_parse_message");
}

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
        {"5400", KS_DB_ERROR_VALUE},   /* A vector, an array or a searched text is too large. */
    };
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (PQstatus(connection->conn) != CONNECTION_OK || !state)
        return KS_DB_ERROR_DOWN;
    if (is_syntax_of_value(result, state))
        return KS_DB_ERROR_VALUE;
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
    g_free(connection->settings);
    g_free(connection);
}

static void ignore_notice(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *message)
{
}

/* Under any other values, a cursor could lose digits or a condition could match other rows. */
static const char *const exact_settings[][2] = {
    {"TimeZone", "UTC"},
    {"DateStyle", "ISO"},
    {"IntervalStyle", "postgres"},
    {"extra_float_digits", "1"},
    {"bytea_output", "hex"},
    {"standard_conforming_strings", "on"},
    {"array_nulls", "on"},
    {"transform_null_equals", "off"},
    {"quote_all_identifiers", "off"},
    {"gin_fuzzy_search_limit", "0"},
};

/* A `value` of NULL stands for the default. Behind a pooler, it lasts for one transaction. */
static void add_setting(const ks_connection *connection, GString *query, const char *name,
                        const char *value)
{
    char *literal = value ? PQescapeLiteral(connection->conn, value, strlen(value)) : NULL;
    g_string_append_printf(query, "%sset_config('%s', %s, %s)", query->len ? ", " : "", name,
                           value ? literal : "NULL", connection->is_pooled ? "true" : "false");
    PQfreemem(literal);
}

/*
 * One plan serves all of a prepared statement's values. If random pages cost more, the planner
 * prefers an index that follows the table's own order, and reads all of it for a rare value.
 */
static void add_direct_settings(const ks_connection *connection, GString *query,
                                const ks_db_options *options)
{
    char number[KS_SCALAR_SIZE];
    add_setting(connection, query, "random_page_cost", "1");
    add_setting(connection, query, "seq_page_cost", "1");
    add_setting(connection, query, "default_transaction_read_only",
                options->writable ? "off" : "on");
    ks_format_int(number, options->writable ? KS_LOCK_WAIT_SECONDS * 1000 : 0);
    add_setting(connection, query, "lock_timeout", number);
    if (options->only_seeks) {
        add_setting(connection, query, "plan_cache_mode", "force_generic_plan");
        add_setting(connection, query, "enable_sort", "off");
        add_setting(connection, query, "enable_seqscan", "off");
    }
}

static char *write_settings(const ks_connection *connection, const ks_url *url,
                            const ks_db_options *options)
{
    GString *query = g_string_new(NULL);
    /* Another client of the pooler may have left its own path, which could lead to other tables. */
    if (connection->is_pooled)
        add_setting(connection, query, "search_path", NULL);
    for (guint i = 0; i < url->session_settings->len; i += 2)
        add_setting(connection, query, url->session_settings->pdata[i],
                    url->session_settings->pdata[i + 1]);
    for (size_t i = 0; i < G_N_ELEMENTS(exact_settings); i++)
        add_setting(connection, query, exact_settings[i][0], exact_settings[i][1]);

    char milliseconds[KS_SCALAR_SIZE];
    ks_format_int(milliseconds, options->timeout / 1000);
    add_setting(connection, query, "statement_timeout", milliseconds);
    add_setting(connection, query, "jit", "off");
    if (connection->is_pooled)
        add_setting(connection, query, "transaction_read_only", "on");
    else
        add_direct_settings(connection, query, options);
    /* A result with no rows and no columns is the cheapest to send. */
    g_string_append(g_string_prepend(query, "SELECT WHERE ARRAY["), "] IS NULL");
    return g_string_free(query, FALSE);
}

static PGresult *query_in_time(ks_connection *connection, const char *query, GError **error)
{
    PQsendQuery(connection->conn, query);
    /* A paused pooler lets a client in, and then keeps it waiting. */
    struct pollfd answer = {.fd = PQsocket(connection->conn), .events = POLLIN};
    if (poll(&answer, 1, KS_CONNECT_SECONDS * 1000) == 0)
        shutdown(answer.fd, SHUT_RDWR);
    PGresult *last = NULL;
    for (PGresult *next; (next = PQgetResult(connection->conn)); last = next)
        PQclear(last);
    return ks_postgres_check(connection, last, error);
}

/* Returns the id of the server process that runs a statement now, or fails with 0. */
static long read_backend(ks_connection *connection, GError **error)
{
    g_autoptr(PGresult) result = query_in_time(connection, "SELECT pg_backend_pid()", error);
    return result ? strtol(PQgetvalue(result, 0, 0), NULL, 10) : 0;
}

static ks_connection *open_connection(const ks_url *url, GError **error)
{
    ks_connection *connection = g_new(ks_connection, 1);
    *connection = (ks_connection){.conn = ks_postgres_open_url(url), .socket = -1};
    PQsetNoticeProcessor(connection->conn, ignore_notice, NULL);
    if (PQstatus(connection->conn) != CONNECTION_OK)
        ks_postgres_check(connection, NULL, error);
    else if ((connection->socket = ks_copy_socket(PQsocket(connection->conn), error)) >= 0)
        return connection;
    ks_postgres_disconnect(connection);
    return NULL;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_connection, ks_postgres_disconnect)

/*
 * A writer's limit on lock waits must last between statements, so a proxy must keep it on one
 * server process. A pooler of transactions soon gives that process to another client, or changes
 * it.
 */
static bool check_backend_is_kept(ks_connection *connection, long backend, const ks_url *url,
                                  GError **error)
{
    g_autoptr(ks_connection) other = open_connection(url, error);
    if (!other)
        return false;
    /* The turns are uneven, because a pooler may take its server connections in rotation. */
    for (const char *turn = "010011000111"; *turn; turn++) {
        bool is_own = *turn == '0';
        long found = read_backend(is_own ? connection : other, error);
        if (!found)
            return false;
        if ((found == backend) != is_own)
            return ks_url_fail(url, error,
                               "a pooler in transaction mode keeps no limit on lock waits; "
                               "use its session mode, or connect to the database directly");
    }
    return true;
}

static bool configure_session(ks_connection *connection, const ks_url *url,
                              const ks_db_options *options, GError **error)
{
    long backend = read_backend(connection, error);
    if (!backend)
        return false;
    /* A proxy announces a false process id. A reader is safe if it takes any proxy for a pooler. */
    bool is_proxied = backend != PQbackendPID(connection->conn);
    connection->is_pooled = is_proxied && !options->writable;
    if (is_proxied && options->writable && !check_backend_is_kept(connection, backend, url, error))
        return false;

    connection->settings = write_settings(connection, url, options);
    g_autoptr(GError) failure = NULL;
    g_autoptr(PGresult) done = query_in_time(connection, connection->settings, &failure);
    if (done)
        return true;
    if (url->session_settings->len && !ks_db_is_unavailable(failure))
        return ks_url_fail(url, error, "the server refuses a setting in the URL (%s)",
                           failure->message);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

ks_connection *ks_postgres_connect(const ks_url *url, const ks_db_options *options, GError **error)
{
    g_autoptr(ks_connection) connection = open_connection(url, error);
    if (!connection || !configure_session(connection, url, options, error))
        return NULL;
    connection->cancel = PQgetCancel(connection->conn);
    return g_steal_pointer(&connection);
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
