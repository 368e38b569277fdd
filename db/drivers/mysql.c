#include "db/drivers/mysql.h"

#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define SORT_BUFFER "sort_buffer_size = 2097152"

enum {
    BINARY_CHARSET = 63,
    NO_SUCH_INDEX = 1176,       /* Its name differs between versions of the headers. */
    MYSQL_QUERY_TIMEOUT = 3024, /* MariaDB's headers lack this number of MySQL's. */
};

/* Receives one column of the current row. Longer text is fetched separately. */
typedef struct {
    union {
        int64_t integer;
        double real;
        float single;
        MYSQL_TIME time;
        char text[512];
    };
    unsigned long length;
    my_bool is_null;
    ks_type type;
} cell_buffer;

struct ks_connection {
    MYSQL *mysql;
    int socket;
    GArray *buffers;
    char *identity; /* A condition that finds its row in the process list, or NULL. */
};

static MYSQL_STMT *handle_of(ks_statement *statement)
{
    return (MYSQL_STMT *)statement;
}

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

static bool fail(MYSQL_STMT *handle, GError **error)
{
    /* An error that arrives in place of a row is noted only on the connection. */
    unsigned statement_errno = mysql_stmt_errno(handle);
    g_set_error(error, KS_DB_ERROR,
                classify(statement_errno ? statement_errno : mysql_errno(handle->mysql)),
                "mysql: %s",
                statement_errno ? mysql_stmt_error(handle) : mysql_error(handle->mysql));
    return false;
}

static void mysql_disconnect(ks_connection *connection)
{
    mysql_close(connection->mysql);
    if (connection->socket >= 0)
        close(connection->socket);
    g_array_unref(connection->buffers);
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
        "SET time_zone = '+00:00', max_sort_length = 32768, eq_range_index_dive_limit = 10, " SORT_BUFFER);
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

/* Returns the first value of the result, or NULL if there is none or the query fails. */
static char *query_value(MYSQL *mysql, const char *query)
{
    MYSQL_RES *result = mysql_query(mysql, query) == 0 ? mysql_store_result(mysql) : NULL;
    MYSQL_ROW row = result ? mysql_fetch_row(result) : NULL;
    char *value = g_strdup(row ? row[0] : NULL);
    mysql_free_result(result);
    return value;
}

static ks_connection *mysql_connect(const ks_url *url, const ks_db_options *options, GError **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);

    ks_connection *connection = g_new(ks_connection, 1);
    *connection =
        (ks_connection){mysql_init(NULL), -1, g_array_new(FALSE, FALSE, sizeof(cell_buffer)), NULL};
    if (!log_in(connection->mysql, url, options, error)) {
        mysql_disconnect(connection);
        return NULL;
    }
    /*
     * interrupt() needs its own descriptor, since the library closes one when the server hangs up.
     */
    connection->socket = dup(mysql_get_socket(connection->mysql));
    /*
     * After a restart, or on another member of a cluster, the id alone could be another client's.
     */
    connection->identity = query_value(
        connection->mysql,
        "SELECT CONCAT('id = ', id, ' AND user = ', QUOTE(user), ' AND host = ', QUOTE(host))"
        " FROM information_schema.processlist WHERE id = CONNECTION_ID()");
    return connection;
}

static ks_statement *mysql_prepare(ks_connection *connection, const char *text, GError **error)
{
    MYSQL_STMT *handle = mysql_stmt_init(connection->mysql);
    if (mysql_stmt_prepare(handle, text, strlen(text)) == 0)
        return (ks_statement *)handle;
    fail(handle, error);
    mysql_stmt_close(handle);
    return NULL;
}

static void mysql_release(G_GNUC_UNUSED ks_connection *connection, ks_statement *statement,
                          G_GNUC_UNUSED bool is_last)
{
    mysql_stmt_close(handle_of(statement));
}

static ks_type type_of(const MYSQL_FIELD *field)
{
    switch (field->type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_YEAR:
    case MYSQL_TYPE_BIT:
        return KS_INT;
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
        return KS_DECIMAL;
    case MYSQL_TYPE_FLOAT:
        return KS_FLOAT;
    case MYSQL_TYPE_DOUBLE:
        return KS_DOUBLE;
    case MYSQL_TYPE_DATE:
        return KS_DATE;
    case MYSQL_TYPE_TIME:
        return KS_TIME;
    case MYSQL_TYPE_DATETIME:
        return KS_TIMESTAMP;
    case MYSQL_TYPE_TIMESTAMP:
        return KS_TIMESTAMPTZ;
    case MYSQL_TYPE_JSON:
        return KS_JSON;
    default:
        return field->charsetnr == BINARY_CHARSET ? KS_BYTES : KS_TEXT;
    }
}

static bool has_attribute(const MYSQL_FIELD *field, enum mariadb_field_attr_t name,
                          const char *value)
{
    MARIADB_CONST_STRING found;
    return mariadb_field_attr(&found, field, name) == 0 && found.length == strlen(value) &&
           memcmp(found.str, value, found.length) == 0;
}

static char *escape(MYSQL *mysql, const char *name)
{
    char *text = g_malloc(2 * strlen(name) + 1);
    mysql_real_escape_string(mysql, text, name, strlen(name));
    return text;
}

/* Only the catalog has an enum's labels, as in enum('a','it''s'). Returns NULL if that fails. */
static GStrv read_labels(MYSQL *mysql, const MYSQL_FIELD *field)
{
    g_autofree char *schema = escape(mysql, field->db), *table = escape(mysql, field->org_table),
                    *name = escape(mysql, field->org_name);
    g_autofree char *query =
        g_strdup_printf("SELECT column_type FROM information_schema.columns"
                        " WHERE table_schema = '%s' AND table_name = '%s' AND column_name = '%s'",
                        schema, table, name);
    g_autofree char *type = query_value(mysql, query);
    g_auto(GStrv) parts = g_regex_split_simple("'((?:[^']|'')*)'", type ? type : "", 0, 0);

    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();
    for (guint i = 1; i < g_strv_length(parts); i += 2) {
        g_autoptr(GString) label = g_string_new(parts[i]);
        g_string_replace(label, "''", "'", 0);
        g_string_replace(label, "\\\\", "\\", 0);
        g_strv_builder_add(labels, label->str);
    }
    return type ? g_strv_builder_end(labels) : NULL;
}

static ks_column describe_column(MYSQL *mysql, const MYSQL_FIELD *field)
{
    ks_column column = {
        .name = g_strdup(field->name),
        .type = type_of(field),
        .not_null = field->flags & NOT_NULL_FLAG,
        .is_set = field->flags & SET_FLAG,
        .scale = field->decimals,
        .max_length = field->length / (field->charsetnr == BINARY_CHARSET ? 1 : 4),
    };
    if (field->flags & ENUM_FLAG) {
        column.labels = read_labels(mysql, field);
        column.is_set = !column.labels;
    }
    if ((field->type == MYSQL_TYPE_TINY || field->type == MYSQL_TYPE_BIT) && field->length == 1)
        column.type = KS_BOOL;
    else if (has_attribute(field, MARIADB_FIELD_ATTR_FORMAT_NAME, "json"))
        column.type = KS_JSON;
    else if (has_attribute(field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME, "uuid"))
        column.type = KS_UUID;
    return column;
}

typedef union {
    uint64_t integer;
    double real;
} bound_number;

static MYSQL_BIND bind_value(const ks_value *value, bound_number *storage)
{
    MYSQL_BIND bind = {.buffer = (void *)value->text, .buffer_length = value->length};
    switch (value->type) {
    case KS_NULL:
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_NULL};
    case KS_INT:
    case KS_BOOL:
        storage->integer = strtoull(value->text, NULL, 10);
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_LONGLONG,
                            .buffer = storage,
                            .is_unsigned = value->text[0] != '-' && storage->integer > INT64_MAX};
    case KS_FLOAT: /* The server widens a float to a double before it compares. */
    case KS_DOUBLE:
        storage->real =
            value->type == KS_FLOAT ? strtof(value->text, NULL) : strtod(value->text, NULL);
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_DOUBLE, .buffer = storage};
    case KS_DECIMAL:
        bind.buffer_type = MYSQL_TYPE_NEWDECIMAL;
        return bind;
    case KS_BYTES:
        bind.buffer_type = MYSQL_TYPE_BLOB;
        return bind;
    default:
        bind.buffer_type = MYSQL_TYPE_STRING;
        return bind;
    }
}

static MYSQL_BIND bind_buffer(const MYSQL_FIELD *field, cell_buffer *buffer)
{
    static const enum enum_field_types wanted[KS_TYPE_COUNT] = {
        [KS_INT] = MYSQL_TYPE_LONGLONG,
        [KS_FLOAT] = MYSQL_TYPE_FLOAT,
        [KS_DOUBLE] = MYSQL_TYPE_DOUBLE,
        [KS_DATE] = MYSQL_TYPE_DATE,
        [KS_TIME] = MYSQL_TYPE_TIME,
        [KS_TIMESTAMP] = MYSQL_TYPE_DATETIME,
        [KS_TIMESTAMPTZ] = MYSQL_TYPE_DATETIME,
    };
    buffer->type = type_of(field);
    bool as_text = !wanted[buffer->type] || field->type == MYSQL_TYPE_BIT;
    return (MYSQL_BIND){
        .buffer_type = as_text ? MYSQL_TYPE_BLOB : wanted[buffer->type],
        .buffer = buffer->text,
        .buffer_length = sizeof buffer->text,
        .length = &buffer->length,
        .is_null = &buffer->is_null,
        .is_unsigned = (field->flags & UNSIGNED_FLAG) != 0,
    };
}

static size_t format_scalar(char text[KS_SCALAR_SIZE], const MYSQL_BIND *bind,
                            const cell_buffer *buffer)
{
    if (buffer->type == KS_FLOAT || buffer->type == KS_DOUBLE)
        return ks_format_real(text, buffer->type == KS_FLOAT ? buffer->single : buffer->real,
                              buffer->type);
    if (buffer->type == KS_INT && bind->buffer_type == MYSQL_TYPE_BLOB) {
        uint64_t bits = 0;
        for (size_t i = 0; i < buffer->length; i++)
            bits = bits << 8 | (guchar)buffer->text[i];
        return ks_format_uint(text, bits);
    }
    if (buffer->type == KS_INT)
        return bind->is_unsigned ? ks_format_uint(text, buffer->integer)
                                 : ks_format_int(text, buffer->integer);

    const MYSQL_TIME *time = &buffer->time;
    ks_time_fields fields = {time->year,   time->month,  time->day,         time->hour,
                             time->minute, time->second, time->second_part, 6};
    char unsigned_text[KS_SCALAR_SIZE];
    if (!time->neg)
        return ks_format_time(text, &fields, buffer->type);
    ks_format_time(unsigned_text, &fields, buffer->type);
    return g_snprintf(text, KS_SCALAR_SIZE, "-%s", unsigned_text);
}

static bool read_cell(MYSQL_STMT *handle, const MYSQL_BIND *bind, unsigned column, ks_rows *rows,
                      ks_value *cell, GError **error)
{
    const cell_buffer *buffer = bind->buffer;
    if (buffer->is_null) {
        *cell = KS_NULL_VALUE;
    } else if (bind->buffer_type != MYSQL_TYPE_BLOB || buffer->type == KS_INT) {
        char text[KS_SCALAR_SIZE];
        ks_rows_set(rows, cell, buffer->type, text, format_scalar(text, bind, buffer));
    } else if (buffer->length <= sizeof buffer->text) {
        ks_rows_set(rows, cell, buffer->type, buffer->text, buffer->length);
    } else {
        size_t length = buffer->length;
        if (!ks_rows_have_room(rows, length, error))
            return false;
        g_autofree char *text = g_malloc(length);
        MYSQL_BIND full_value = {
            .buffer_type = MYSQL_TYPE_BLOB, .buffer = text, .buffer_length = length};
        if (mysql_stmt_fetch_column(handle, &full_value, column, 0) != 0)
            return fail(handle, error);
        ks_rows_set(rows, cell, buffer->type, text, length);
    }
    return true;
}

static bool read_rows(ks_connection *connection, MYSQL_STMT *handle, ks_rows *rows, GError **error)
{
    const MYSQL_FIELD *fields = mariadb_stmt_fetch_fields(handle);
    g_autofree MYSQL_BIND *binds = g_new(MYSQL_BIND, rows->width);
    g_array_set_size(connection->buffers, rows->width);
    for (size_t i = 0; i < rows->width; i++)
        binds[i] = bind_buffer(&fields[i], &g_array_index(connection->buffers, cell_buffer, i));
    if (mysql_stmt_bind_result(handle, binds))
        return fail(handle, error);

    for (int status; (status = mysql_stmt_fetch(handle)) != MYSQL_NO_DATA;) {
        if (status != 0 && status != MYSQL_DATA_TRUNCATED)
            return fail(handle, error);
        ks_value *cells = ks_rows_add(rows);
        for (size_t i = 0; i < rows->width; i++)
            if (!read_cell(handle, &binds[i], i, rows, &cells[i], error))
                return false;
    }
    return true;
}

static bool execute_and_read(ks_connection *connection, MYSQL_STMT *handle, ks_rows *rows,
                             GError **error)
{
    if (mysql_stmt_execute(handle) != 0)
        return fail(handle, error);
    rows->width = mysql_stmt_field_count(handle);
    return !rows->width || read_rows(connection, handle, rows, error);
}

/* MySQL keeps JSON values in its sort buffer, and fails if one is too large for it. */
static bool rerun_with_larger_sort_buffer(ks_connection *connection, MYSQL_STMT *handle,
                                          ks_rows *rows, GError **error)
{
    if (mysql_errno(connection->mysql) != ER_OUT_OF_SORTMEMORY || rows->count ||
        mysql_query(connection->mysql, "SET sort_buffer_size = 268435456") != 0)
        return false;
    g_clear_error(error);
    bool done = execute_and_read(connection, handle, rows, error);
    mysql_query(connection->mysql, "SET " SORT_BUFFER);
    return done;
}

static bool mysql_execute(ks_connection *connection, ks_statement *statement, const ks_sql *sql,
                          ks_rows *rows, GArray *columns, GError **error)
{
    MYSQL_STMT *handle = handle_of(statement);
    size_t count = sql->values->len;
    if (mysql_stmt_param_count(handle) != count) {
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_QUERY, "mysql: write :name in place of ?");
        return false;
    }
    g_autofree MYSQL_BIND *binds = g_new(MYSQL_BIND, count);
    g_autofree bound_number *numbers = g_new(bound_number, count);
    for (size_t i = 0; i < count; i++)
        binds[i] = bind_value(&g_array_index(sql->values, ks_value, i), &numbers[i]);
    if (count && mysql_stmt_bind_param(handle, binds))
        return fail(handle, error);
    if (!execute_and_read(connection, handle, rows, error) &&
        !rerun_with_larger_sort_buffer(connection, handle, rows, error))
        return false;
    for (size_t i = 0; columns && i < rows->width; i++) {
        ks_column column =
            describe_column(connection->mysql, &mariadb_stmt_fetch_fields(handle)[i]);
        g_array_append_val(columns, column);
    }
    return true;
}

static void mysql_interrupt(ks_connection *connection, G_GNUC_UNUSED unsigned attempt)
{
    shutdown(connection->socket, SHUT_RDWR);
}

static void mysql_kill_abandoned(ks_connection *connection, const ks_connection *abandoned)
{
    g_autofree char *query =
        g_strconcat("SELECT CONCAT('KILL ', id) FROM information_schema.processlist WHERE ",
                    abandoned->identity ? abandoned->identity : "FALSE", NULL);
    g_autofree char *command = query_value(connection->mysql, query);
    if (command)
        mysql_query(connection->mysql, command);
}

const ks_driver ks_mysql_driver = {
    .connect = mysql_connect,
    .disconnect = mysql_disconnect,
    .prepare = mysql_prepare,
    .release = mysql_release,
    .execute = mysql_execute,
    .interrupt = mysql_interrupt,
    .kill_abandoned = mysql_kill_abandoned,
};
