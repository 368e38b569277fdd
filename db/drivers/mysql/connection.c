#include "db/drivers/mysql/connection.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "db/drivers/mysql/url.h"
#include "db/url/options.h"

enum {
    NO_SUCH_INDEX = 1176,       /* Its name differs between versions of the headers. */
    MYSQL_QUERY_TIMEOUT = 3024, /* MariaDB's headers lack these three numbers of MySQL's. */
    MYSQL_CANNOT_CONVERT_STRING = 3854,
    MYSQL_IMPOSSIBLE_CONVERSION = 3988,
};

static ks_db_error classify(unsigned number)
{
    switch (number) {
    case NO_SUCH_INDEX:
    case ER_BAD_FIELD_ERROR:
    case ER_NO_SUCH_TABLE:
    case ER_NEED_REPREPARE:
    case ER_TABLE_DEF_CHANGED:
    case CR_NEW_STMT_METADATA:
        return KS_DB_ERROR_SCHEMA;
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_LOCK_DEADLOCK:
        return KS_DB_ERROR_LOCKED;
    case ER_STATEMENT_TIMEOUT:
    case MYSQL_QUERY_TIMEOUT:
        return KS_DB_ERROR_TIMEOUT;
    case ER_WRONG_VALUE:
    case ER_TRUNCATED_WRONG_VALUE:
    case ER_CANT_AGGREGATE_2COLLATIONS: /* The column's character set cannot hold the text. */
    case ER_CANT_AGGREGATE_3COLLATIONS:
    case ER_CANT_AGGREGATE_NCOLLATIONS:
    case MYSQL_CANNOT_CONVERT_STRING:
    case MYSQL_IMPOSSIBLE_CONVERSION:
        return KS_DB_ERROR_VALUE;
    case ER_SERVER_SHUTDOWN:
    case ER_QUERY_INTERRUPTED:
    case ER_CONNECTION_KILLED:
        return KS_DB_ERROR_DOWN;
    default:
        return number >= CR_MIN_ERROR && number <= CR_MAX_ERROR ? KS_DB_ERROR_DOWN
                                                                : KS_DB_ERROR_QUERY;
    }
}

bool ks_mysql_fail_with(unsigned number, const char *message, GError **error)
{
    /* Only the parser of a full-text search in boolean mode words its errors like this. */
    bool is_search = number == ER_PARSE_ERROR && g_str_has_prefix(message, "syntax error");
    g_set_error(error, KS_DB_ERROR, is_search ? KS_DB_ERROR_VALUE : classify(number), "mysql: %s",
                message);
    return false;
}

bool ks_mysql_fail(MYSQL *mysql, GError **error)
{
    return ks_mysql_fail_with(mysql_errno(mysql), mysql_error(mysql), error);
}

bool ks_mysql_fail_placeholders(GError **error)
{
    return ks_mysql_fail_with(ER_PARSE_ERROR, "write :name in place of ?", error);
}

void ks_mysql_disconnect(ks_connection *connection)
{
    mysql_close(connection->mysql);
    if (connection->socket >= 0)
        close(connection->socket);
    g_byte_array_unref(connection->buffers);
    g_free(connection->identity);
    g_free(connection);
}

/*
 * Each of these changes a value on its way to or from a table, or reads keysetd's SQL differently.
 * The other modes stay, because a list's SQL is written for its server.
 */
#define UNWANTED_MODES                                                                             \
    "NO_BACKSLASH_ESCAPES PAD_CHAR_TO_FULL_LENGTH EMPTY_STRING_IS_NULL NO_ZERO_DATE "              \
    "NO_ZERO_IN_DATE TRADITIONAL HIGH_NOT_PRECEDENCE ORACLE MAXDB"

/*
 * The zone is UTC because no hour happens twice there. max_sort_length is raised because a sort
 * compares only that many bytes while `>` compares all, which would lose rows between pages. A date
 * such as February 30 is allowed because a table may hold one, and so may a cursor.
 */
static bool make_exact(MYSQL *mysql, const ks_url *url)
{
    /* The server's init_connect may have changed the character set since the login. */
    g_autofree char *found = ks_mysql_query_value(
        mysql, "SELECT CAST(CONCAT(@@collation_connection, ',', @@sql_mode) AS BINARY) LIMIT 1");
    g_auto(GStrv) words = g_strsplit(found ? found : "", ",", -1);
    if (!words[0])
        return false;
    const char *collation = ks_url_get(url, "collation");
    if (!collation)
        collation = g_str_has_prefix(words[0], "utf8mb4_") ? words[0] : "utf8mb4_general_ci";

    g_autoptr(GString) modes = g_string_new("ALLOW_INVALID_DATES");
    for (char **mode = words + 1; *mode; mode++)
        if (**mode && !ks_url_is_among(*mode, UNWANTED_MODES))
            g_string_append_printf(modes, ",%s", *mode);

    g_autofree char *names = g_strconcat("SET NAMES utf8mb4 COLLATE ", collation, NULL);
    g_autofree char *settings =
        g_strdup_printf("SET sql_mode = '%s', time_zone = '+00:00', max_sort_length = 32768,"
                        " sql_select_limit = 18446744073709551615, sql_auto_is_null = 0",
                        modes->str);
    return mysql_query(mysql, names) == 0 && mysql_query(mysql, settings) == 0 &&
           mysql_autocommit(mysql, true) == 0;
}

/* A server may announce another's version, so both names of the setting are tried. */
static void limit_statement_time(MYSQL *mysql, int64_t timeout)
{
    g_autofree char *mariadb = g_strdup_printf("SET max_statement_time = %.3f", timeout / 1e6);
    g_autofree char *other = g_strdup_printf("SET max_execution_time = %.0f", timeout / 1e3);
    bool says_mariadb = mariadb_connection(mysql);
    if (mysql_query(mysql, says_mariadb ? mariadb : other) != 0)
        mysql_query(mysql, says_mariadb ? other : mariadb);
}

/*
 * With these, MariaDB takes `jose` for `José` even in an exact comparison. Each is set alone,
 * because a server that lacks one refuses the statement.
 */
static void turn_off_inexact_shortcuts(MYSQL *mysql)
{
    mysql_query(mysql, "SET optimizer_switch = 'subquery_cache=off'");
    mysql_query(mysql, "SET optimizer_switch = 'condition_pushdown_from_having=off'");
}

/*
 * No answer depends on these, and some servers that speak MySQL's protocol refuse them. Index dives
 * are limited because estimating each value of a list is slower than reading it.
 */
static void add_optional_settings(MYSQL *mysql, const ks_db_options *options)
{
    mysql_query(mysql,
                "SET eq_range_index_dive_limit = 10, sql_big_selects = 1, " KS_MYSQL_SORT_BUFFER);
    limit_statement_time(mysql, options->timeout);
    if (!options->writable)
        mysql_query(mysql, "SET SESSION TRANSACTION READ ONLY");
}

static bool configure_session(MYSQL *mysql, const ks_url *url, const ks_db_options *options,
                              GError **error)
{
    g_autofree char *lock_wait =
        g_strdup_printf("SET lock_wait_timeout = %d", KS_LOCK_WAIT_SECONDS);
    if (make_exact(mysql, url) && (!options->writable || mysql_query(mysql, lock_wait) == 0)) {
        turn_off_inexact_shortcuts(mysql);
        add_optional_settings(mysql, options);
        return true;
    }
    g_set_error(error, KS_DB_ERROR,
                mysql_errno(mysql) == ER_UNKNOWN_COLLATION ? KS_DB_ERROR_URL : KS_DB_ERROR_DOWN,
                "mysql: %s", mysql_error(mysql));
    return false;
}

static void start_library(void)
{
    mysql_library_init(0, NULL, NULL);
}

char *ks_mysql_query_value(MYSQL *mysql, const char *query)
{
    MYSQL_RES *result = mysql_query(mysql, query) == 0 ? mysql_store_result(mysql) : NULL;
    MYSQL_ROW row = result ? mysql_fetch_row(result) : NULL;
    char *value = g_strdup(row ? row[0] : NULL);
    mysql_free_result(result);
    return value;
}

/* All of the server's clients share one limit, so the pool leaves half of it to the others. */
static uint64_t read_statement_quota(MYSQL *mysql, const ks_db_options *options)
{
    g_autofree char *text = ks_mysql_query_value(mysql, "SELECT @@max_prepared_stmt_count");
    guint64 limit;
    bool has_limit = text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &limit, NULL);
    return has_limit ? limit / 2 / options->pool_size : UINT64_MAX;
}

ks_connection *ks_mysql_connect(const ks_url *url, const ks_db_options *options, GError **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);

    ks_connection *connection = g_new(ks_connection, 1);
    *connection =
        (ks_connection){.mysql = mysql_init(NULL), .socket = -1, .buffers = g_byte_array_new()};
    if (!ks_mysql_open_url(connection->mysql, url, error) ||
        (connection->socket = ks_copy_socket(mysql_get_socket(connection->mysql), error)) < 0 ||
        !configure_session(connection->mysql, url, options, error)) {
        ks_mysql_disconnect(connection);
        return NULL;
    }
    /*
     * After a restart, or on another member of a cluster, the id alone could be another client's.
     */
    connection->identity = ks_mysql_query_value(
        connection->mysql,
        "SELECT CONCAT('id = ', id, ' AND user = ', QUOTE(user), ' AND host = ', QUOTE(host))"
        " FROM information_schema.processlist WHERE id = CONNECTION_ID()");
    connection->statement_quota = read_statement_quota(connection->mysql, options);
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
