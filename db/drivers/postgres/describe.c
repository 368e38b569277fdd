#include "db/drivers/postgres/describe.h"

enum { BPCHAR = 1042 };

ks_type ks_postgres_type(Oid oid)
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

/* `table` is InvalidOid for anything but a table's column. */
typedef struct {
    const char *name;
    Oid type;
    Oid table;
    int column_number;
} column_origin;

static bool describe(ks_connection *connection, const column_origin *origin, GArray *columns,
                     GError **error)
{
    g_autofree char *query = g_strdup_printf(
        "SELECT (SELECT attnotnull FROM pg_attribute WHERE attrelid = %u AND attnum = %d),"
        " typcategory, enumlabel FROM pg_type t LEFT JOIN pg_enum ON enumtypid = t.oid"
        " WHERE t.oid = %u ORDER BY enumsortorder",
        origin->table, origin->column_number, origin->type);
    g_autoptr(PGresult) answer =
        ks_postgres_check(connection, PQexec(connection->conn, query), error);
    if (!answer)
        return false;
    ks_column column = {
        .name = g_strdup(origin->name),
        .type = ks_postgres_type(origin->type),
        .not_null = PQgetvalue(answer, 0, 0)[0] == 't',
        .is_array = PQgetvalue(answer, 0, 1)[0] == 'A',
        .ignores_padding = origin->type == BPCHAR,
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

bool ks_postgres_describe_column(ks_connection *connection, const PGresult *result, int index,
                                 GArray *columns, GError **error)
{
    column_origin origin = {PQfname(result, index), PQftype(result, index), PQftable(result, index),
                            PQftablecol(result, index)};
    return describe(connection, &origin, columns, error);
}

/* Returns the result of a pipeline's next command, and skips the NULL that follows it. */
static PGresult *next_result(PGconn *conn)
{
    PGresult *result = PQgetResult(conn);
    PQclear(PQgetResult(conn));
    return result;
}

bool ks_postgres_describe_values(ks_connection *connection, const char *text, GArray *columns,
                                 GError **error)
{
    /* In one pipeline, both commands reach the same server connection even through a pooler. */
    PGconn *conn = connection->conn;
    PQenterPipelineMode(conn);
    PQsendPrepare(conn, "", text, 0, NULL);
    PQsendDescribePrepared(conn, "");
    PQpipelineSync(conn);
    g_autoptr(PGresult) prepared = ks_postgres_check(connection, next_result(conn), error);
    g_autoptr(PGresult) result =
        ks_postgres_check(connection, next_result(conn), prepared ? error : NULL);
    PQclear(PQgetResult(conn));
    PQexitPipelineMode(conn);

    for (int i = 0; result && i < PQnparams(result); i++)
        if (!describe(connection, &(column_origin){.type = PQparamtype(result, i)}, columns, error))
            return false;
    return prepared && result;
}
