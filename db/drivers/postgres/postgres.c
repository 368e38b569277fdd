#include "db/drivers/postgres/postgres.h"

#include "db/drivers/postgres/commands.h"
#include "db/drivers/postgres/describe.h"
#include "db/drivers/postgres/url.h"

struct ks_statement {
    char name[KS_SCALAR_SIZE]; /* Empty behind a pooler. */
};

static ks_statement *postgres_prepare(ks_connection *connection, const char *text, GError **error)
{
    g_autofree ks_statement *statement = g_new0(ks_statement, 1);
    if (!connection->is_pooled) {
        g_snprintf(statement->name, sizeof statement->name, "s%" G_GUINT64_FORMAT,
                   connection->prepared_count++);
        g_autoptr(PGresult) done = ks_postgres_check(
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

/* Postgres's text format is already that of ks_value, except for booleans and bytes. */
static void read_cell(const PGresult *result, int row, int column, ks_rows *rows, ks_value *cell)
{
    const char *text = PQgetvalue(result, row, column);
    size_t length = PQgetlength(result, row, column);
    ks_type type = ks_postgres_type(PQftype(result, column));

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
    ks_postgres_start(connection, sql->text->str, connection->is_pooled);
    if (connection->is_pooled)
        PQsendPrepare(connection->conn, "", sql->text->str, count, NULL);
    /* The types that the server infers for the values show a change to the filtered columns. */
    if (connection->is_pooled && count > 0)
        PQsendDescribePrepared(connection->conn, "");
    PQsendQueryPrepared(connection->conn, statement->name, count, texts, lengths, is_binary, 0);
}

static bool postgres_execute(ks_connection *connection, ks_statement *statement, const ks_sql *sql,
                             ks_rows *rows, GArray *columns, GError **error)
{
    send_statement(connection, statement, sql);
    g_autoptr(PGresult) result = ks_postgres_finish(connection, rows, error);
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
        if (!ks_postgres_describe_column(connection, result, column, columns, error))
            return false;
    return true;
}

const ks_driver ks_postgres_driver = {
    .read_url = ks_postgres_read_url,
    .connect = ks_postgres_connect,
    .disconnect = ks_postgres_disconnect,
    .prepare = postgres_prepare,
    .release = postgres_release,
    .execute = postgres_execute,
    .describe_values = ks_postgres_describe_values,
    .interrupt = ks_postgres_interrupt,
};
