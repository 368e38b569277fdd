#include "db/drivers/mysql/mysql.h"

#include <mysqld_error.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "db/drivers/mysql/describe.h"
#include "db/drivers/mysql/unprepared.h"
#include "db/drivers/mysql/url.h"

/* A statement that the server had no room to prepare is tried again after this long. */
enum { PREPARE_INTERVAL = 10 * G_USEC_PER_SEC };

enum {
    PACKET_OVERHEAD = 64 << 10,
    /* Only this value of NET.error tells a refused packet from a lost connection. */
    PACKET_REFUSED = 1,
};

struct ks_statement {
    MYSQL_STMT *handle; /* NULL while it runs unprepared. */
    int64_t next_attempt;
    bool may_have_lost_sort_terms;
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
    const MYSQL_FIELD *field;
} cell_buffer;

static bool fail(MYSQL_STMT *handle, GError **error)
{
    /* An error that arrives in place of a row is noted only on the connection. */
    return mysql_stmt_errno(handle)
               ? ks_mysql_fail_with(mysql_stmt_errno(handle), mysql_stmt_error(handle), error)
               : ks_mysql_fail(handle->mysql, error);
}

/* It is no failure if the statement stays unprepared for lack of room. */
static bool try_to_prepare(ks_connection *connection, ks_statement *statement, const char *text,
                           GError **error)
{
    if (statement->handle || connection->statement_quota == 0 ||
        g_get_monotonic_time() < statement->next_attempt)
        return true;
    MYSQL_STMT *handle = mysql_stmt_init(connection->mysql);
    if (mysql_stmt_prepare(handle, text, strlen(text)) == 0) {
        statement->handle = handle;
        connection->statement_quota--;
        return true;
    }
    statement->next_attempt = g_get_monotonic_time() + PREPARE_INTERVAL;
    bool can_run =
        mysql_stmt_errno(handle) == ER_MAX_PREPARED_STMT_COUNT_REACHED || fail(handle, error);
    mysql_stmt_close(handle);
    return can_run;
}

/* The server's room for statements comes and goes, so each execution decides whether to prepare. */
static ks_statement *mysql_prepare(G_GNUC_UNUSED ks_connection *connection,
                                   G_GNUC_UNUSED const char *text, G_GNUC_UNUSED GError **error)
{
    return g_new0(ks_statement, 1);
}

static void unprepare(ks_connection *connection, ks_statement *statement)
{
    if (statement->handle) {
        mysql_stmt_close(g_steal_pointer(&statement->handle));
        connection->statement_quota++;
    }
}

static void mysql_release(ks_connection *connection, ks_statement *statement,
                          G_GNUC_UNUSED bool is_last)
{
    unprepare(connection, statement);
    g_free(statement);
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
    buffer->type = ks_mysql_type(field);
    buffer->field = field;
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
    if (buffer->type == KS_INT && bind->buffer_type == MYSQL_TYPE_BLOB)
        return ks_mysql_format_bits(text, buffer->field, buffer->text, buffer->length);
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
        char *text = ks_rows_allocate(rows, cell, buffer->type, length);
        MYSQL_BIND full_value = {
            .buffer_type = MYSQL_TYPE_BLOB, .buffer = text, .buffer_length = length};
        if (mysql_stmt_fetch_column(handle, &full_value, column, 0) != 0)
            return fail(handle, error);
    }
    return true;
}

static bool read_rows(ks_connection *connection, MYSQL_STMT *handle, ks_rows *rows, GError **error)
{
    const MYSQL_FIELD *fields = mariadb_stmt_fetch_fields(handle);
    g_autofree MYSQL_BIND *binds = g_new(MYSQL_BIND, rows->width);
    g_byte_array_set_size(connection->buffers, rows->width * sizeof(cell_buffer));
    cell_buffer *buffers = (cell_buffer *)connection->buffers->data;
    for (size_t i = 0; i < rows->width; i++)
        binds[i] = bind_buffer(&fields[i], &buffers[i]);
    if (mysql_stmt_bind_result(handle, binds))
        return fail(handle, error);

    for (int status; (status = mysql_stmt_fetch(handle)) != MYSQL_NO_DATA;) {
        if (status != 0 && status != MYSQL_DATA_TRUNCATED)
            return fail(handle, error);
        ks_value *cells = ks_rows_add(rows);
        for (size_t i = 0; i < rows->width; i++)
            if (!read_cell(handle, &binds[i], i, rows, &cells[i], error))
                return false;
        if (!ks_rows_have_room(rows, 0, error))
            return false;
    }
    return true;
}

static bool run_prepared(ks_connection *connection, MYSQL_STMT *handle, const ks_sql *sql,
                         ks_rows *rows, GArray *columns, GError **error)
{
    size_t count = sql->values->len;
    if (mysql_stmt_param_count(handle) != count)
        return ks_mysql_fail_placeholders(error);
    g_autofree MYSQL_BIND *binds = g_new(MYSQL_BIND, count);
    g_autofree bound_number *numbers = g_new(bound_number, count);
    for (size_t i = 0; i < count; i++)
        binds[i] = bind_value(&g_array_index(sql->values, ks_value, i), &numbers[i]);
    if ((count && mysql_stmt_bind_param(handle, binds)) || mysql_stmt_execute(handle) != 0)
        return fail(handle, error);

    const MYSQL_FIELD *fields = mariadb_stmt_fetch_fields(handle);
    rows->width = mysql_stmt_field_count(handle);
    ks_mysql_sign_columns(fields, rows);
    if (!ks_mysql_can_read(fields, rows->width, columns ? NULL : error)) {
        mysql_stmt_free_result(handle);
        if (!columns)
            return false;
    } else if (rows->width && !read_rows(connection, handle, rows, error)) {
        return false;
    }
    ks_mysql_describe_columns(connection->mysql, fields, rows->width, columns);
    return true;
}

static bool run_as_it_is(ks_connection *connection, const ks_statement *statement,
                         const ks_sql *sql, ks_rows *rows, GArray *columns, GError **error)
{
    return statement->handle
               ? run_prepared(connection, statement->handle, sql, rows, columns, error)
               : ks_mysql_run_unprepared(connection->mysql, sql, rows, columns, error);
}

/* Connector/C reads a whole row before it tells the size, but it can refuse a long packet. */
static bool run(ks_connection *connection, const ks_statement *statement, const ks_sql *sql,
                ks_rows *rows, GArray *columns, GError **error)
{
    if (!rows->account)
        return run_as_it_is(connection, statement, sql, rows, columns, error);
    NET *net = &connection->mysql->net;
    unsigned long usual_limit = net->max_packet_size;
    size_t row_limit = ks_account_row_limit(rows->account);
    net->max_packet_size = row_limit + PACKET_OVERHEAD;
    net->error = 0;
    g_autoptr(GError) failure = NULL;
    bool done = run_as_it_is(connection, statement, sql, rows, columns, &failure);
    net->max_packet_size = usual_limit;
    if (done)
        return true;
    if (net->error == PACKET_REFUSED) {
        rows->longest_row = row_limit;
        return ks_account_fail_long_row(rows->account, error);
    }
    /* Closing the statement would read the rest of its rows, with no limit and no charge. */
    if (failure->code == KS_DB_ERROR_NO_MEMORY || failure->code == KS_DB_ERROR_TOO_LARGE)
        shutdown(connection->socket, SHUT_RDWR);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool run_with_room_to_sort(ks_connection *connection, const ks_statement *statement,
                                  const ks_sql *sql, ks_rows *rows, GArray *columns, GError **error)
{
    uint64_t signature = rows->signature;
    if (run(connection, statement, sql, rows, columns, error))
        return true;

    /* MySQL keeps JSON values in its sort buffer, and fails if one is too large for it. */
    if (mysql_errno(connection->mysql) != ER_OUT_OF_SORTMEMORY || rows->count ||
        mysql_query(connection->mysql, "SET sort_buffer_size = 268435456") != 0)
        return false;
    g_clear_error(error);
    rows->signature = signature;
    bool done = run(connection, statement, sql, rows, columns, error);
    mysql_query(connection->mysql, "SET " KS_MYSQL_SORT_BUFFER);
    return done;
}

static bool mysql_execute(ks_connection *connection, ks_statement *statement, const ks_sql *sql,
                          ks_rows *rows, GArray *columns, GError **error)
{
    if (sql->is_single_use || statement->may_have_lost_sort_terms)
        unprepare(connection, statement);
    /* MariaDB reads `x IN (1, 1)` as `x = 1`, and then leaves x out of ORDER BY in later runs. */
    statement->may_have_lost_sort_terms = sql->may_list_equal_values;
    return try_to_prepare(connection, statement, sql->text->str, error) &&
           run_with_room_to_sort(connection, statement, sql, rows, columns, error);
}

const ks_driver ks_mysql_driver = {
    .read_url = ks_mysql_read_url,
    .connect = ks_mysql_connect,
    .disconnect = ks_mysql_disconnect,
    .prepare = mysql_prepare,
    .release = mysql_release,
    .execute = mysql_execute,
    .interrupt = ks_mysql_interrupt,
    .kill_abandoned = ks_mysql_kill_abandoned,
};
