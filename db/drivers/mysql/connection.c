#include "db/drivers/mysql/connection.h"

#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

void ks_mysql_disconnect(ks_connection *connection)
{
    mysql_close(connection->mysql);
    if (connection->socket >= 0)
        close(connection->socket);
    g_byte_array_unref(connection->buffers);
    g_free(connection->identity);
    g_free(connection);
}

/* The modes are libpq's, so that one page of the manual serves both. */
static bool configure_tls(MYSQL *mysql, const char *host, GHashTable *options, GError **error)
{
    const char *ca_file = g_hash_table_lookup(options, "sslrootcert");
    const char *mode = g_hash_table_lookup(options, "sslmode");
    if (!mode)
        mode = ca_file ? "verify-full" : ks_host_is_loopback(host) ? "disable" : "prefer";
    if (!g_strv_contains((const char *[]){"disable", "prefer", "verify-full", NULL}, mode)) {
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_URL,
                    "mysql: sslmode must be disable, prefer or verify-full");
        return false;
    }
    my_bool encrypt = !g_str_equal(mode, "disable"), verify = g_str_equal(mode, "verify-full");
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &encrypt);
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
    if (ca_file && encrypt)
        mysql_options(mysql, MYSQL_OPT_SSL_CA, ca_file);
    return true;
}

/* Unknown options are refused, so that a misspelt sslmode cannot silently turn verification off. */
static bool check_options(GHashTable *options, GError **error)
{
    static const char *const known[] = {"charset", "socket", "sslmode", "sslrootcert", NULL};
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, options);
    for (void *name; g_hash_table_iter_next(&iter, &name, NULL);) {
        if (!g_strv_contains(known, name)) {
            g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_URL,
                        "mysql: the URL takes socket, sslmode and sslrootcert, not %s",
                        (const char *)name);
            return false;
        }
    }
    return true;
}

static bool configure_session(MYSQL *mysql, const ks_db_options *options)
{
    /*
     * The zone is UTC because no hour happens twice there. max_sort_length is raised because a sort
     * compares only that many bytes while `>` compares all, which would lose rows between pages.
     * Index dives are limited because estimating each value of a list is slower than reading it.
     */
    g_autoptr(GString) settings = g_string_new(
        "SET time_zone = '+00:00', max_sort_length = 32768, eq_range_index_dive_limit = 10, " KS_MYSQL_SORT_BUFFER);
    if (mariadb_connection(mysql))
        g_string_append_printf(settings, ", max_statement_time = %.3f", options->timeout / 1e6);
    else
        g_string_append_printf(settings, ", max_execution_time = %.0f", options->timeout / 1e3);
    if (options->writable)
        g_string_append_printf(settings, ", lock_wait_timeout = %d", KS_LOCK_WAIT_SECONDS);

    return mysql_query(mysql, settings->str) == 0 &&
           (options->writable || mysql_query(mysql, "SET SESSION TRANSACTION READ ONLY") == 0);
}

static void start_library(void)
{
    mysql_library_init(0, NULL, NULL);
}

static bool log_in(MYSQL *mysql, const ks_url *url, const ks_db_options *settings, GError **error)
{
    g_autoptr(GHashTable) options = NULL;
    g_autoptr(GUri) address = ks_url_address(url, &options, error);
    if (!address || !check_options(options, error) ||
        !configure_tls(mysql, g_uri_get_host(address), options, error))
        return false;

    const char *socket = g_hash_table_lookup(options, "socket"), *path = g_uri_get_path(address);
    unsigned protocol = socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    unsigned seconds = KS_CONNECT_SECONDS, disabled = 0;
    mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &disabled);
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    if (mysql_real_connect(mysql, socket ? "localhost" : g_uri_get_host(address), url->user,
                           url->password, path[0] ? path + 1 : NULL,
                           MAX(g_uri_get_port(address), 0), socket, 0) &&
        mysql_autocommit(mysql, true) == 0 && configure_session(mysql, settings))
        return true;
    g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_DOWN, "mysql: %s", mysql_error(mysql));
    return false;
}

char *ks_mysql_query_value(MYSQL *mysql, const char *query)
{
    MYSQL_RES *result = mysql_query(mysql, query) == 0 ? mysql_store_result(mysql) : NULL;
    MYSQL_ROW row = result ? mysql_fetch_row(result) : NULL;
    char *value = g_strdup(row ? row[0] : NULL);
    mysql_free_result(result);
    return value;
}

ks_connection *ks_mysql_connect(const ks_url *url, const ks_db_options *options, GError **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);

    ks_connection *connection = g_new(ks_connection, 1);
    *connection = (ks_connection){mysql_init(NULL), -1, g_byte_array_new(), NULL};
    if (!log_in(connection->mysql, url, options, error)) {
        ks_mysql_disconnect(connection);
        return NULL;
    }
    /*
     * interrupt() needs its own descriptor, since the library closes one when the server hangs up.
     */
    connection->socket = dup(mysql_get_socket(connection->mysql));
    /*
     * After a restart, or on another member of a cluster, the id alone could be another client's.
     */
    connection->identity = ks_mysql_query_value(
        connection->mysql,
        "SELECT CONCAT('id = ', id, ' AND user = ', QUOTE(user), ' AND host = ', QUOTE(host))"
        " FROM information_schema.processlist WHERE id = CONNECTION_ID()");
    return connection;
}

void ks_mysql_interrupt(ks_connection *connection, G_GNUC_UNUSED unsigned attempt)
{
    shutdown(connection->socket, SHUT_RDWR);
}

void ks_mysql_kill_abandoned(ks_connection *connection, const ks_connection *abandoned)
{
    g_autofree char *query =
        g_strconcat("SELECT CONCAT('KILL ', id) FROM information_schema.processlist WHERE ",
                    abandoned->identity ? abandoned->identity : "FALSE", NULL);
    g_autofree char *command = ks_mysql_query_value(connection->mysql, query);
    if (command)
        mysql_query(connection->mysql, command);
}
