#include "db/drivers/odbc.h"

#include <pthread.h>
#include <sql.h>
#include <sqlext.h>
#include <stdlib.h>
#include <string.h>

#include "db/url/options.h"
#include "db/url/tls.h"

#define DM8_PORT "5236"

struct ks_connection {
    SQLHENV environment;
    SQLHDBC dbc;
    SQLULEN timeout_seconds;
    pthread_mutex_t lock; /* Keeps `running` alive while another thread cancels it. */
    SQLHSTMT running;
};

static ks_db_error classify(const char *state)
{
    if (g_str_has_prefix(state, "08") || g_str_has_prefix(state, "57P0"))
        return KS_DB_ERROR_DOWN;
    if (g_str_has_prefix(state, "HYT") || g_str_equal(state, "57014"))
        return KS_DB_ERROR_TIMEOUT;
    if (g_str_has_prefix(state, "42S") || g_str_equal(state, "42P01") ||
        g_str_equal(state, "42703"))
        return KS_DB_ERROR_SCHEMA;
    return g_str_has_prefix(state, "22") ? KS_DB_ERROR_VALUE : KS_DB_ERROR_QUERY;
}

static bool is_dead(const ks_connection *connection)
{
    SQLUINTEGER dead = SQL_CD_TRUE;
    SQLGetConnectAttr(connection->dbc, SQL_ATTR_CONNECTION_DEAD, &dead, 0, NULL);
    return dead == SQL_CD_TRUE;
}

/* `statement` is NULL for a call on the connection. */
static bool succeeded(const ks_connection *connection, SQLHSTMT statement, SQLRETURN status,
                      GError **error)
{
    if (SQL_SUCCEEDED(status) || status == SQL_NO_DATA)
        return true;
    SQLCHAR state[6] = "", message[512] = "no diagnostic";
    SQLINTEGER native;
    SQLSMALLINT length;
    SQLGetDiagRec(statement ? SQL_HANDLE_STMT : SQL_HANDLE_DBC,
                  statement ? statement : connection->dbc, 1, state, &native, message,
                  sizeof message, &length);
    ks_db_error code =
        statement && !is_dead(connection) ? classify((char *)state) : KS_DB_ERROR_DOWN;
    g_set_error(error, KS_DB_ERROR, code, "odbc: %s", g_strdelimit((char *)message, "\n", ' '));
    return false;
}

static void add_attribute(GString *text, const char *name, const char *value)
{
    if (!value || !value[0])
        return;
    g_autoptr(GString) escaped = g_string_new(value);
    bool needs_braces = strpbrk(value, ";{}= ") != NULL;
    g_string_replace(escaped, "}", "}}", 0);
    g_string_append_printf(text, needs_braces ? "%s={%s};" : "%s=%s;", name, escaped->str);
}

/* An ODBC driver ignores an attribute that it does not know, so TLS cannot be left to it. */
static bool odbc_read_url(ks_url *url, GError **error)
{
    if (!ks_url_take_tls(url, NULL, false, error))
        return false;
    if (ks_url_tls_mode(url) >= KS_TLS_REQUIRE || ks_url_get(url, "sslkey"))
        return ks_url_fail(url, error,
                           "the ODBC driver would ignore the URL's sslmode or other TLS options; "
                           "use the driver's own attributes");
    if (strchr(url->hosts, ','))
        return ks_url_fail(url, error, "the URL can name only one host");

    const char *schema = ks_url_take(url, "schema currentschema");
    if (schema && url->location[0] && !g_str_equal(schema, url->location))
        return ks_url_fail(url, error, "the URL's schema differs from its path; remove one");
    ks_url_set(url, "schema", schema ? schema : url->location);
    ks_url_set(url, "driver", "DM8 ODBC DRIVER");
    ks_url_take_setting(url, "driver", "driver");
    return true;
}

char *ks_odbc_connection_string(const ks_url *url)
{
    GString *text = g_string_new(NULL);
    add_attribute(text, "DRIVER", ks_url_get(url, "driver"));
    add_attribute(text, "SERVER", url->hosts);
    add_attribute(text, "TCP_PORT", url->ports[0] ? url->ports : DM8_PORT);
    add_attribute(text, "UID", url->user);
    add_attribute(text, "PWD", url->password);
    add_attribute(text, "SCHEMA", ks_url_get(url, "schema"));
    add_attribute(text, "CHARACTER_CODE", "PG_UTF8"); /* The default would be GB18030. */
    for (size_t i = 0; i < url->options->len; i++) {
        const ks_url_option *option = ks_url_option_at(url, i);
        if (!option->is_taken)
            add_attribute(text, option->name, option->value);
    }
    return g_string_free(text, FALSE);
}

/* ODBC passes small integers in pointers. */
static SQLPOINTER attribute(SQLULEN number)
{
    return GSIZE_TO_POINTER(number);
}

static void odbc_disconnect(ks_connection *connection)
{
    SQLDisconnect(connection->dbc);
    SQLFreeHandle(SQL_HANDLE_DBC, connection->dbc);
    SQLFreeHandle(SQL_HANDLE_ENV, connection->environment);
    pthread_mutex_destroy(&connection->lock);
    g_free(connection);
}

static ks_connection *odbc_connect(const ks_url *url, const ks_db_options *options, GError **error)
{
    g_autofree char *text = ks_odbc_connection_string(url);
    ks_connection *connection = g_new0(ks_connection, 1);
    connection->timeout_seconds = (options->timeout + G_USEC_PER_SEC - 1) / G_USEC_PER_SEC;
    pthread_mutex_init(&connection->lock, NULL);
    SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &connection->environment);
    SQLSetEnvAttr(connection->environment, SQL_ATTR_ODBC_VERSION, attribute(SQL_OV_ODBC3), 0);
    SQLAllocHandle(SQL_HANDLE_DBC, connection->environment, &connection->dbc);
    SQLSetConnectAttr(connection->dbc, SQL_ATTR_LOGIN_TIMEOUT, attribute(KS_CONNECT_SECONDS), 0);
    if (!options->writable)
        SQLSetConnectAttr(connection->dbc, SQL_ATTR_ACCESS_MODE, attribute(SQL_MODE_READ_ONLY), 0);

    SQLRETURN status = SQLDriverConnect(connection->dbc, NULL, (SQLCHAR *)text, SQL_NTS, NULL, 0,
                                        NULL, SQL_DRIVER_NOPROMPT);
    if (succeeded(connection, NULL, status, error))
        return connection;
    odbc_disconnect(connection);
    return NULL;
}

static ks_statement *odbc_prepare(ks_connection *connection, const char *text, GError **error)
{
    SQLHSTMT handle;
    if (!succeeded(connection, NULL, SQLAllocHandle(SQL_HANDLE_STMT, connection->dbc, &handle),
                   error))
        return NULL;
    SQLSetStmtAttr(handle, SQL_ATTR_QUERY_TIMEOUT, attribute(connection->timeout_seconds), 0);
    if (succeeded(connection, handle, SQLPrepare(handle, (SQLCHAR *)text, SQL_NTS), error))
        return handle;
    SQLFreeHandle(SQL_HANDLE_STMT, handle);
    return NULL;
}

static void odbc_release(G_GNUC_UNUSED ks_connection *connection, ks_statement *statement,
                         G_GNUC_UNUSED bool is_last)
{
    SQLFreeHandle(SQL_HANDLE_STMT, statement);
}

static ks_type type_of(SQLSMALLINT type)
{
    switch (type) {
    case SQL_TINYINT:
    case SQL_SMALLINT:
    case SQL_INTEGER:
    case SQL_BIGINT:
        return KS_INT;
    case SQL_DECIMAL:
    case SQL_NUMERIC:
        return KS_DECIMAL;
    case SQL_REAL:
        return KS_FLOAT;
    case SQL_FLOAT:
    case SQL_DOUBLE:
        return KS_DOUBLE;
    case SQL_BIT:
        return KS_BOOL;
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY:
        return KS_BYTES;
    case SQL_TYPE_DATE:
        return KS_DATE;
    case SQL_TYPE_TIME:
        return KS_TIME;
    case SQL_TYPE_TIMESTAMP:
        return KS_TIMESTAMP;
    case SQL_GUID:
        return KS_UUID;
    default:
        return KS_TEXT;
    }
}

/* Everything but bytes travels as text, which the driver or the server converts. */
static SQLRETURN bind_value(SQLHSTMT handle, size_t index, const ks_value *value, SQLLEN *length)
{
    static const SQLSMALLINT types[KS_TYPE_COUNT] = {
        [KS_INT] = SQL_BIGINT,
        [KS_BYTES] = SQL_VARBINARY,
    };
    *length = ks_value_is_null(value) ? SQL_NULL_DATA : (SQLLEN)value->length;
    return SQLBindParameter(
        handle, index + 1, SQL_PARAM_INPUT, value->type == KS_BYTES ? SQL_C_BINARY : SQL_C_CHAR,
        types[value->type] ? types[value->type] : SQL_VARCHAR, MAX(value->length, 1), 0,
        (SQLPOINTER)value->text, value->length, length);
}

/* Reads a value of any length in pieces. `is_null` is set if there is none. */
static bool read_text(ks_connection *connection, SQLHSTMT handle, size_t column, ks_type type,
                      ks_rows *rows, GString *text, bool *is_null, GError **error)
{
    char piece[8192];
    SQLLEN room = type == KS_BYTES ? sizeof piece : sizeof piece - 1;
    SQLLEN left;
    g_string_truncate(text, 0);
    do {
        SQLRETURN status =
            SQLGetData(handle, column + 1, type == KS_BYTES ? SQL_C_BINARY : SQL_C_CHAR, piece,
                       sizeof piece, &left);
        *is_null = SQL_SUCCEEDED(status) && left == SQL_NULL_DATA;
        if (!SQL_SUCCEEDED(status) || *is_null)
            return succeeded(connection, handle, status, error);
        left = left == SQL_NO_TOTAL ? room + 1 : left;
        g_string_append_len(text, piece, MIN(left, room));
        /* The ODBC driver holds the value too. */
        if (!ks_rows_may_buffer(rows, 2 * text->len, error) ||
            !ks_rows_have_room(rows, text->len, error))
            return false;
    } while (left > room);
    return true;
}

/* DM8 prints every digit of a fraction that the column declares. */
static void trim_fraction(GString *text)
{
    if (!strchr(text->str, '.') || strchr(text->str, '+'))
        return;
    while (text->str[text->len - 1] == '0')
        g_string_truncate(text, text->len - 1);
    if (text->str[text->len - 1] == '.')
        g_string_truncate(text, text->len - 1);
}

static bool read_rows(ks_connection *connection, SQLHSTMT handle, const ks_column *columns,
                      ks_rows *rows, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (SQLRETURN status; (status = SQLFetch(handle)) != SQL_NO_DATA;) {
        if (!succeeded(connection, handle, status, error))
            return false;
        ks_value *cells = ks_rows_add(rows);
        for (size_t i = 0; i < rows->width; i++) {
            bool is_null;
            ks_type type = columns[i].type;
            if (!read_text(connection, handle, i, type, rows, text, &is_null, error))
                return false;
            if (type == KS_TIMESTAMP)
                trim_fraction(text);
            else if (type == KS_UUID) /* ODBC prints a UUID in capitals. */
                g_string_ascii_down(text);
            ks_rows_set(rows, &cells[i], is_null ? KS_NULL : type, text->str, text->len);
        }
    }
    return true;
}

static bool read_result(ks_connection *connection, SQLHSTMT handle, ks_rows *rows,
                        GArray *described, GError **error)
{
    SQLSMALLINT width = 0;
    if (!succeeded(connection, handle, SQLNumResultCols(handle, &width), error))
        return false;
    rows->width = width;

    g_autofree ks_column *columns = g_new0(ks_column, width);
    for (SQLSMALLINT i = 0; i < width; i++) {
        SQLSMALLINT type, nullable;
        SQLCHAR name[256];
        SQLRETURN status =
            SQLDescribeCol(handle, i + 1, name, sizeof name, NULL, &type, NULL, NULL, &nullable);
        if (!succeeded(connection, handle, status, error))
            return false;
        columns[i] = (ks_column){.type = type_of(type), .not_null = nullable == SQL_NO_NULLS};
        SQLSMALLINT facts[] = {type, nullable};
        rows->signature = ks_hash_add(rows->signature, facts, sizeof facts);
        if (described) {
            columns[i].name = g_strdup((char *)name);
            g_array_append_val(described, columns[i]);
        }
    }
    return width == 0 || read_rows(connection, handle, columns, rows, error);
}

static void set_running(ks_connection *connection, SQLHSTMT handle)
{
    pthread_mutex_lock(&connection->lock);
    connection->running = handle;
    pthread_mutex_unlock(&connection->lock);
}

static bool odbc_execute(ks_connection *connection, ks_statement *statement, const ks_sql *sql,
                         ks_rows *rows, GArray *columns, GError **error)
{
    SQLHSTMT handle = statement;
    g_autofree SQLLEN *lengths = g_new(SQLLEN, sql->values->len);
    for (size_t i = 0; i < sql->values->len; i++) {
        const ks_value *value = &g_array_index(sql->values, ks_value, i);
        if (!succeeded(connection, handle, bind_value(handle, i, value, &lengths[i]), error))
            return false;
    }
    set_running(connection, handle);
    bool done = succeeded(connection, handle, SQLExecute(handle), error) &&
                read_result(connection, handle, rows, columns, error);
    set_running(connection, NULL);
    SQLFreeStmt(handle, SQL_CLOSE);
    return done;
}

static void odbc_interrupt(ks_connection *connection, unsigned attempt)
{
    pthread_mutex_lock(&connection->lock);
    if (connection->running && attempt == 0)
        SQLCancel(connection->running);
    pthread_mutex_unlock(&connection->lock);
}

const ks_driver ks_odbc_driver = {
    .read_url = odbc_read_url,
    .connect = odbc_connect,
    .disconnect = odbc_disconnect,
    .prepare = odbc_prepare,
    .release = odbc_release,
    .execute = odbc_execute,
    .interrupt = odbc_interrupt,
};
