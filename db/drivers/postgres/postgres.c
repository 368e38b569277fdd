#include "db/drivers/postgres/postgres.h"

#include "db/drivers/postgres/commands.h"
#include "db/drivers/postgres/describe.h"
#include "db/drivers/postgres/generic_plan.h"
#include "db/drivers/postgres/results.h"
#include "db/drivers/postgres/url.h"

/* ANALYZE makes the server replace a generic plan, and nothing tells the client. */
enum { JUDGEMENT_INTERVAL = 10 * G_USEC_PER_SEC };

/* Older servers cannot be told which kind of plan to use. */
enum { VERSION_WITH_PLAN_CACHE_MODE = 120000 };

/* The server is told only when the statement is first run, because that needs more than its text.
 */
static ks_statement *postgres_prepare(G_GNUC_UNUSED ks_connection *connection,
                                      G_GNUC_UNUSED const char *text, G_GNUC_UNUSED GError **error)
{
    return g_new0(ks_statement, 1);
}

static bool name_statement(ks_connection *connection, ks_statement *statement, const ks_sql *sql,
                           GError **error)
{
    if (connection->is_pooled || statement->name[0])
        return true;
    char name[sizeof statement->name];
    g_snprintf(name, sizeof name, "s%" G_GUINT64_FORMAT, connection->prepared_count++);
    /* A statement without values never gets a custom plan, so it is given one that it ignores. */
    static const Oid boolean = 16;
    bool needs_spare = sql->plan_may_vary && sql->values->len == 0;
    ks_postgres_start(connection, sql->text->str, false);
    PQsendPrepare(connection->conn, name, sql->text->str, needs_spare, &boolean);
    g_autoptr(PGresult) done = ks_postgres_finish(connection, NULL, error);
    if (!done)
        return false;
    g_strlcpy(statement->name, name, sizeof name);
    statement->n_values = (int)sql->values->len + needs_spare;
    return true;
}

static bool postgres_set_preamble(ks_connection *connection, ks_statement *statement,
                                  const ks_sql *sql, GError **error)
{
    connection->preamble = NULL;
    if (statement && !name_statement(connection, statement, sql, error))
        return false;
    connection->preamble = statement;
    connection->preamble_sql = sql;
    return true;
}

static void postgres_release(ks_connection *connection, ks_statement *statement, bool is_last)
{
    if (!is_last && statement->name[0]) {
        g_autofree char *command = g_strconcat("DEALLOCATE ", statement->name, NULL);
        PQclear(PQexec(connection->conn, command));
    }
    g_free(statement);
}

static bool choose_plan(ks_connection *connection, ks_statement *statement, const ks_sql *sql,
                        GError **error)
{
    if (!sql->plan_may_vary || !statement->name[0] ||
        PQserverVersion(connection->conn) < VERSION_WITH_PLAN_CACHE_MODE)
        return true;
    int64_t now = g_get_monotonic_time();
    if (statement->judged_at && now - statement->judged_at < JUDGEMENT_INTERVAL)
        return true;
    statement->judged_at = now;
    return ks_postgres_judge_generic_plan(connection, statement, sql, error);
}

static bool send_statement(ks_connection *connection, ks_statement *statement, const ks_sql *sql,
                           GError **error)
{
    if (!name_statement(connection, statement, sql, error) ||
        !choose_plan(connection, statement, sql, error))
        return false;
    ks_postgres_start(connection, sql->text->str,
                      connection->is_pooled || statement->needs_custom_plan);
    if (statement->needs_custom_plan)
        ks_postgres_force_plans(connection, "custom");
    ks_postgres_send(connection, statement, sql);
    return true;
}

/*
 * Each statement is a transaction of its own, just as if it were sent alone. A statement behind a
 * pooler has no name, so it is never sent ahead.
 */
static bool postgres_send_ahead(ks_connection *connection, ks_statement *const *statements,
                                const ks_sql *sqls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!statements[i]->name[0] || sqls[i].plan_may_vary)
            return false;
    for (size_t i = 0; i < count; i++) {
        ks_postgres_start(connection, sqls[i].text->str, true);
        ks_postgres_send(connection, statements[i], &sqls[i]);
        PQpipelineSync(connection->conn);
    }
    connection->n_sent_ahead = count;
    return true;
}

static bool postgres_execute(ks_connection *connection, ks_statement *statement, const ks_sql *sql,
                             ks_rows *rows, GArray *columns, GError **error)
{
    if (connection->n_sent_ahead == 0 && !send_statement(connection, statement, sql, error))
        return false;
    uint64_t text_hash = rows->signature;
    connection->is_streaming = rows->account && ks_postgres_should_stream(text_hash);
    g_autoptr(PGresult) result = ks_postgres_finish(connection, rows, error);
    connection->is_streaming = false;
    ks_postgres_note_size(text_hash, rows);
    if (!result || !ks_postgres_read_rows(result, rows, error))
        return false;

    for (int column = 0; columns && column < PQnfields(result); column++)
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
    .set_preamble = postgres_set_preamble,
    .execute = postgres_execute,
    .send_ahead = postgres_send_ahead,
    .describe_values = ks_postgres_describe_values,
    .interrupt = ks_postgres_interrupt,
};
