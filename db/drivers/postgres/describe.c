#include "db/drivers/postgres/describe.h"

#include "db/drivers/postgres/commands.h"

enum { TEXT = 25, BPCHAR = 1042, VARCHAR = 1043 };

/*
 * A column's NOT NULL does not cover older rows while it is NOT VALID. It does not bind a foreign
 * table, and an inheriting child may drop it. A partition cannot, unless it is foreign.
 */
#define NOT_NULL_STATE                                                                             \
    "(WITH RECURSIVE family AS (SELECT %u::oid AS member"                                          \
    "  UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = member),"                 \
    " members AS (SELECT * FROM family JOIN pg_class ON oid = member)"                             \
    " SELECT CASE WHEN EXISTS (SELECT FROM members WHERE relkind = 'f') THEN 'assumed'"            \
    "  WHEN NOT EXISTS (SELECT FROM members WHERE member <> attrelid AND NOT relispartition)"      \
    "  AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'n'"      \
    "   AND NOT convalidated AND attnum = conkey[1]) THEN 'enforced' END"                          \
    " FROM pg_attribute WHERE attrelid = %u AND attnum = %d AND attnotnull)"

/*
 * ORDER BY uses the type's default operator class, wherever that is. A bare `<` is looked up on the
 * search path instead, and may find the operator of another type, such as text's for citext.
 */
static const char operators_query[] =
    "SELECT format(' OPERATOR(%s.%s) ', oprnamespace::regnamespace, oprname),"
    " pg_operator_is_visible(o.oid) AND oprname = ('{<,<=,=,>=,>}'::name[])[amopstrategy]"
    " FROM pg_opclass JOIN pg_am am ON am.oid = opcmethod JOIN pg_amop ON amopfamily = opcfamily"
    " AND amoplefttype = opcintype AND amoprighttype = opcintype"
    " JOIN pg_operator o ON o.oid = amopopr"
    " WHERE amname = 'btree' AND opcdefault AND opcintype = $1 ORDER BY amopstrategy";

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
    int modifier; /* What stands in brackets after the type's name, or -1. */
} column_origin;

static unsigned scale_of(ks_type type, int modifier)
{
    enum { MAX_TIME_DIGITS = 6, MAX_DECIMAL_DIGITS = 16383, HEADER = 4, SCALE_BITS = 0x7ff };
    if (type == KS_TIME || type == KS_TIMESTAMP || type == KS_TIMESTAMPTZ)
        return modifier < 0 ? MAX_TIME_DIGITS : modifier;
    if (type != KS_DECIMAL)
        return 0;
    /* The upper half of the scale's range stands for negative scales. */
    unsigned scale = (modifier - HEADER) & SCALE_BITS;
    return modifier < 0 ? MAX_DECIMAL_DIGITS : scale > SCALE_BITS / 2 ? 0 : scale;
}

static bool read_operators(ks_connection *connection, Oid type, ks_column *column, GError **error)
{
    enum { N_OPERATORS = 5 };
    char number[KS_SCALAR_SIZE];
    ks_format_uint(number, type);
    ks_postgres_start(connection, operators_query, false);
    PQsendQueryParams(connection->conn, operators_query, 1, NULL, (const char *[]){number}, NULL,
                      NULL, 0);
    g_autoptr(PGresult) answer = ks_postgres_finish(connection, NULL, error);
    if (!answer || PQntuples(answer) != N_OPERATORS)
        return answer != NULL;

    bool are_usual = true;
    for (int i = 0; i < N_OPERATORS; i++)
        are_usual &= PQgetvalue(answer, i, 1)[0] == 't';
    column->operators = are_usual ? NULL : g_new0(char *, N_OPERATORS + 1);
    for (int i = 0; !are_usual && i < N_OPERATORS; i++)
        column->operators[i] = g_strdup(PQgetvalue(answer, i, 0));
    return true;
}

/* The last columns of the answer are the item's type, category and size, and the dimensions. */
static ks_array_type read_array_type(const PGresult *answer)
{
    enum { CATEGORY = 1, NAME = 3, ITEM = 5, ITEM_CATEGORY, ITEM_BYTES, DIMENSIONS };
    const char *name = PQgetvalue(answer, 0, NAME);
    if (g_str_equal(name, "vector") || g_str_equal(name, "halfvec"))
        return (ks_array_type){.dimensions = 1, .item_type = KS_FLOAT, .is_vector = true};
    if (PQgetvalue(answer, 0, CATEGORY)[0] != 'A')
        return (ks_array_type){0};

    ks_type type = ks_postgres_type(g_ascii_strtoull(PQgetvalue(answer, 0, ITEM), NULL, 10));
    char category = PQgetvalue(answer, 0, ITEM_CATEGORY)[0];
    unsigned dimensions = g_ascii_strtoull(PQgetvalue(answer, 0, DIMENSIONS), NULL, 10);
    return (ks_array_type){
        .dimensions = MAX(dimensions, 1),
        .item_type = type != KS_TEXT || category == 'S' || category == 'E' ? type : KS_NULL,
        .item_bits = type == KS_INT ? 8 * (PQgetvalue(answer, 0, ITEM_BYTES)[0] - '0') : 0,
    };
}

static bool describe(ks_connection *connection, const column_origin *origin, GArray *columns,
                     GError **error)
{
    g_autofree char *query = g_strdup_printf(
        "SELECT " NOT_NULL_STATE ", t.typcategory, enumlabel, t.typname, t.typtype IN ('c', 'p'),"
        " COALESCE(NULLIF(i.typbasetype, 0), i.oid), i.typcategory, i.typlen,"
        " (SELECT attndims FROM pg_attribute WHERE attrelid = %u AND attnum = %d)"
        " FROM pg_type t LEFT JOIN pg_enum ON enumtypid IN (t.oid, t.typelem)"
        " LEFT JOIN pg_type i ON i.oid = t.typelem WHERE t.oid = %u ORDER BY enumsortorder",
        origin->table, origin->table, origin->column_number, origin->table, origin->column_number,
        origin->type);
    g_autoptr(PGresult) answer =
        ks_postgres_check(connection, PQexec(connection->conn, query), error);
    if (!answer)
        return false;
    ks_column column = {
        .name = g_strdup(origin->name),
        .type = ks_postgres_type(origin->type),
        .not_null = g_str_equal(PQgetvalue(answer, 0, 0), "enforced"),
        .assumes_not_null = g_str_equal(PQgetvalue(answer, 0, 0), "assumed"),
        .array = read_array_type(answer),
        .ignores_padding = origin->type == BPCHAR,
        .is_composite = PQgetvalue(answer, 0, 4)[0] == 't',
    };
    /* The likes of regclass are printed as names, but have only the operators of oid. */
    if (PQgetvalue(answer, 0, 1)[0] == 'N' && g_str_has_prefix(PQgetvalue(answer, 0, 3), "reg"))
        column.exact_suffix = "::oid";
    column.array.length = column.array.is_vector ? MAX(origin->modifier, 0) : 0;
    column.scale = scale_of(column.type, origin->modifier);
    if (column.type == KS_TEXT && origin->type != TEXT && origin->type != VARCHAR)
        column.own_order = g_strdup(PQgetvalue(answer, 0, 3));
    column.is_other_type = column.type == KS_TEXT && PQgetvalue(answer, 0, 1)[0] != 'S';
    if (!PQgetisnull(answer, 0, 2)) {
        GStrv labels = g_new0(char *, PQntuples(answer) + 1);
        for (int i = 0; i < PQntuples(answer); i++)
            labels[i] = g_strdup(PQgetvalue(answer, i, 2));
        *(column.array.dimensions ? &column.array.item_labels : &column.labels) = labels;
    }
    bool done = !column.own_order || read_operators(connection, origin->type, &column, error);
    g_array_append_val(columns, column);
    return done;
}

bool ks_postgres_describe_column(ks_connection *connection, const PGresult *result, int index,
                                 GArray *columns, GError **error)
{
    column_origin origin = {PQfname(result, index), PQftype(result, index), PQftable(result, index),
                            PQftablecol(result, index), PQfmod(result, index)};
    return describe(connection, &origin, columns, error);
}

bool ks_postgres_describe_values(ks_connection *connection, const char *text, GArray *columns,
                                 GError **error)
{
    /* In one pipeline, both commands reach the same server connection even through a pooler. */
    ks_postgres_start(connection, text, true);
    PQsendPrepare(connection->conn, "", text, 0, NULL);
    PQsendDescribePrepared(connection->conn, "");
    g_autoptr(PGresult) result = ks_postgres_finish(connection, NULL, error);

    for (int i = 0; result && i < PQnparams(result); i++)
        if (!describe(connection, &(column_origin){.type = PQparamtype(result, i)}, columns, error))
            return false;
    return result != NULL;
}
