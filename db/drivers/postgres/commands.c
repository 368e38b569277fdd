#include "db/drivers/postgres/commands.h"

#include <sys/socket.h>

#include "db/drivers/postgres/results.h"

void ks_postgres_send(ks_connection *connection, const ks_statement *statement, const ks_sql *sql)
{
    int count = MAX((int)sql->values->len, statement->n_values);
    g_autofree const char **texts = g_new0(const char *, count);
    g_autofree int *lengths = g_new0(int, count);
    g_autofree int *is_binary = g_new0(int, count);
    for (guint i = 0; i < sql->values->len; i++) {
        const ks_value *value = &g_array_index(sql->values, ks_value, i);
        texts[i] = ks_value_is_null(value) ? NULL : value->text;
        lengths[i] = (int)value->length;
        is_binary[i] = value->type == KS_BYTES;
    }
    if (statement == connection->preamble && connection->is_pooled) {
        connection->n_commands += PQsendQueryParams(connection->conn, sql->text->str, count, NULL,
                                                    texts, lengths, is_binary, 0);
        return;
    }
    if (connection->is_pooled)
        connection->n_commands += PQsendPrepare(connection->conn, "", sql->text->str, count, NULL);
    /* The types that the server infers for the values show a change to the filtered columns. */
    if (connection->is_pooled && count > 0)
        connection->n_commands += PQsendDescribePrepared(connection->conn, "");
    connection->n_commands +=
        PQsendQueryPrepared(connection->conn, statement->name, count, texts, lengths, is_binary, 0);
}

void ks_postgres_start(ks_connection *connection, const char *text, bool is_pipeline)
{
    /* No query may precede the choice of an isolation level, or the end of a failed transaction. */
    bool may_precede = !g_str_has_prefix(text, "BEGIN") &&
                       PQtransactionStatus(connection->conn) != PQTRANS_INERROR;
    bool needs_settings = may_precede && connection->is_pooled;
    bool needs_preamble = may_precede && connection->preamble;
    connection->n_commands = 0;
    if (needs_settings || needs_preamble || is_pipeline)
        PQenterPipelineMode(connection->conn);
    if (needs_settings)
        connection->n_commands +=
            PQsendQueryParams(connection->conn, connection->settings, 0, NULL, NULL, NULL, NULL, 0);
    if (needs_preamble)
        ks_postgres_send(connection, connection->preamble, connection->preamble_sql);
    connection->preamble_at = needs_preamble ? needs_settings : -1;
}

static void sign_types(const PGresult *result, ks_rows *rows)
{
    for (int i = 0; i < PQnparams(result); i++)
        rows->signature = ks_hash_add(rows->signature, &(Oid){PQparamtype(result, i)}, sizeof(Oid));
    for (int i = 0; i < PQnfields(result); i++) {
        const uint32_t type[] = {PQftype(result, i), PQfmod(result, i)};
        rows->signature = ks_hash_add(rows->signature, type, sizeof type);
    }
}

/* The two states mean that the role may no longer be taken, and that it is gone. */
static bool is_veto(const PGresult *preamble)
{
    const char *state = PQresultErrorField(preamble, PG_DIAG_SQLSTATE);
    return PQntuples(preamble) > 0 || !g_strcmp0(state, "42501") || !g_strcmp0(state, "22023");
}

PGresult *ks_postgres_finish(ks_connection *connection, ks_rows *rows, GError **error)
{
    PGconn *conn = connection->conn;
    bool is_pipeline = PQpipelineStatus(conn) != PQ_PIPELINE_OFF, fits = true, is_vetoed = false;
    if (connection->n_sent_ahead > 0)
        connection->n_sent_ahead--;
    else if (is_pipeline)
        PQpipelineSync(conn);

    g_autoptr(PGresult) kept = NULL;
    /* A NULL ends each command's results. A pipeline that has lost its server gives only NULLs. */
    for (int nulls = 0, place = 0; nulls < (is_pipeline ? 2 : 1);) {
        if (connection->is_streaming && place == connection->n_commands - 1)
            PQsetSingleRowMode(conn);
        fits = fits && (!rows || ks_postgres_await_result(connection, rows, error));
        if (!fits)
            shutdown(connection->socket, SHUT_RDWR);
        g_autoptr(PGresult) next = PQgetResult(conn);
        nulls = next ? 0 : nulls + 1;
        if (PQresultStatus(next) == PGRES_SINGLE_TUPLE) {
            fits = fits && ks_postgres_read_rows(next, rows, error);
            continue;
        }
        if (PQresultStatus(next) == PGRES_PIPELINE_SYNC)
            break;
        if (next && place++ == connection->preamble_at)
            is_vetoed = is_veto(next);
        if (rows && connection->is_pooled)
            sign_types(next, rows);
        if (next && (!kept || PQresultStatus(kept) != PGRES_FATAL_ERROR)) {
            PQclear(kept);
            kept = g_steal_pointer(&next);
        }
    }
    /* In a pipeline that was cut short, the last result may be that of the settings. */
    bool is_complete = !is_pipeline || (PQstatus(conn) == CONNECTION_OK &&
                                        (connection->n_sent_ahead > 0 || PQexitPipelineMode(conn)));
    if (!is_complete && PQresultStatus(kept) != PGRES_FATAL_ERROR)
        g_clear_pointer(&kept, PQclear);
    if (fits && is_vetoed) {
        g_set_error(
            error, KS_DB_ERROR, KS_DB_ERROR_SCHEMA,
            "postgres: the role, a table or a view has changed, so that its policies may not apply");
        return NULL;
    }
    return fits ? ks_postgres_check(connection, g_steal_pointer(&kept), error) : NULL;
}
