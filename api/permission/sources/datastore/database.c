#include "api/permission/sources/datastore/database.h"

#include "api/permission/sources/datastore/protobuf.h"

/* OpenFGA 1.8.0 has version 5 on both, and 1.18.1 has the newest of each. */
static const ks_datastore_schema schemas[] = {
    {
        .dialect = "postgres",
        .oldest_version = 5,
        .newest_version = 6,
        .is_standby = "CASE WHEN pg_is_in_recovery() THEN 1 ELSE 0 END",
        .commit_marker = "CAST(txid_current_snapshot() AS text)",
        /* A pooler drops the session's settings, and the planner might then sort for each batch. */
        .begin_snapshot = {"BEGIN ISOLATION LEVEL REPEATABLE READ", "SET LOCAL enable_sort = off"},
    },
    {
        .dialect = "mysql",
        .oldest_version = 5,
        .newest_version = 8,
        .is_standby = "@@global.read_only",
        .commit_marker = "NULL",
        .begin_snapshot = {"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
                           "SET autocommit = 0"},
    },
};

ks_datastore *ks_datastore_open(ks_openfga_server *server, bool is_snapshot, GError **error)
{
    const ks_openfga_config *config = server->endpoint.config;
    ks_db_options options = {
        .pool_size = 1, .timeout = config->timeout, .keeps_state = is_snapshot, .only_seeks = true};
    g_autoptr(GError) failure = NULL;
    g_autoptr(ks_db) db = ks_db_open(config->datastore, &options, &failure);
    for (size_t i = 0; db && i < G_N_ELEMENTS(schemas); i++) {
        if (!g_str_equal(schemas[i].dialect, ks_db_dialect(db)->name))
            continue;
        g_autoptr(ks_datastore) datastore = g_new(ks_datastore, 1);
        *datastore =
            (ks_datastore){server,
                           &schemas[i],
                           {.db = g_steal_pointer(&db), .request_context = &server->statements},
                           g_get_monotonic_time()};
        for (const char *const *sql = schemas[i].begin_snapshot; is_snapshot && *sql; sql++) {
            g_autoptr(ks_rows) none = ks_datastore_select(datastore, *sql, NULL, error);
            if (!none)
                return NULL;
        }
        return g_steal_pointer(&datastore);
    }
    ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID,
                       "openfga.datastore must look like postgres://USER:PASSWORD@HOST:PORT/NAME "
                       "or mysql://USER:PASSWORD@HOST:PORT/NAME%s%s",
                       failure ? "; " : "", failure ? failure->message : "");
    return NULL;
}

void ks_datastore_close(ks_datastore *datastore)
{
    ks_session_end(&datastore->session);
    ks_db_close(datastore->session.db);
    g_free(datastore);
}

static ks_session *session_for_statement(ks_datastore *datastore)
{
    datastore->session.deadline =
        g_get_monotonic_time() + datastore->server->endpoint.config->timeout;
    return &datastore->session;
}

static ks_rows *checked(ks_datastore *datastore, ks_rows *rows, const GError *failure,
                        GError **error)
{
    if (failure) {
        datastore->server->endpoint.failures++;
        ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE, "openfga.datastore: %s",
                           failure->message);
    }
    return rows;
}

ks_rows *ks_datastore_query(ks_datastore *datastore, const ks_sql *sql, GError **error)
{
    g_autoptr(GError) failure = NULL;
    ks_rows *rows = ks_session_query(session_for_statement(datastore), sql, &failure);
    return checked(datastore, rows, failure, error);
}

ks_rows *ks_datastore_select(ks_datastore *datastore, const char *fragment, const ks_params *params,
                             GError **error)
{
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, ks_db_dialect(datastore->session.db));
    ks_sql_expand(&sql, fragment, params);
    return ks_datastore_query(datastore, &sql, error);
}

bool ks_datastore_accept(const ks_datastore *datastore, const ks_value *version,
                         const ks_value *is_standby, GError **error)
{
    const ks_datastore_schema *schema = datastore->schema;
    if (ks_value_int(version) < schema->oldest_version ||
        ks_value_int(version) > schema->newest_version)
        return ks_permission_fail(
            error, KS_PERMISSION_ERROR_UNAVAILABLE,
            "openfga.datastore: OpenFGA's schema has version %" G_GINT64_FORMAT
            ", and keysetd knows "
            "versions %d to %d; upgrade the older of the two, or remove datastore to use the API",
            ks_value_int(version), schema->oldest_version, schema->newest_version);
    return !ks_value_int(is_standby) ||
           ks_permission_fail(
               error, KS_PERMISSION_ERROR_UNAVAILABLE,
               "openfga.datastore: this server is a standby or is read-only, so it may "
               "lack a revocation; name the server that OpenFGA writes to");
}

bool ks_datastore_verify(ks_datastore *datastore, bool *is_outage, GError **error)
{
    /* The other tables are named so that a missing privilege shows at once. */
    g_autofree char *sql = g_strconcat(
        "SELECT " KS_DATASTORE_VERSION_SQL ", ", datastore->schema->is_standby,
        ", (SELECT COUNT(*) FROM tuple, changelog, authorization_model, store WHERE 1 = 0)", NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(ks_rows) rows =
        ks_session_select(session_for_statement(datastore), sql, NULL, &failure);
    if (is_outage)
        *is_outage = ks_db_is_unavailable(failure) && failure->code != KS_DB_ERROR_URL;
    if (failure && !ks_db_is_unavailable(failure))
        g_prefix_error(&failure, "it must be OpenFGA's database, with SELECT on tuple, changelog, "
                                 "authorization_model, store and goose_db_version: ");
    return checked(datastore, rows, failure, error) &&
           ks_datastore_accept(datastore, &ks_rows_at(rows, 0)[0], &ks_rows_at(rows, 0)[1], error);
}

/* A context that cannot be decoded becomes `false`, so that only OpenFGA judges its tuple. */
static json_t *read_condition(const ks_value *name, const ks_value *context)
{
    json_t *values = ks_protobuf_struct_to_json(context->text, context->length);
    return json_pack("{soso}", "name", json_string_nocheck(name->text), "context",
                     values ? values : json_false());
}

ks_tuple_text ks_datastore_tuple(ks_row columns, GString *buffer)
{
    enum { OBJECT_TYPE, OBJECT_ID, RELATION, USER, CONDITION, CONTEXT };
    g_string_assign(buffer, columns[OBJECT_TYPE].text);
    g_string_append(g_string_append_c(buffer, ':'), columns[OBJECT_ID].text);
    return (ks_tuple_text){
        .user = columns[USER].text,
        .relation = columns[RELATION].text,
        .object = buffer->str,
        .condition = columns[CONDITION].length
                         ? read_condition(&columns[CONDITION], &columns[CONTEXT])
                         : NULL,
    };
}
