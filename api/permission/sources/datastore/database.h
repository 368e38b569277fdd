/* What keysetd knows about OpenFGA's own database: its kinds, its versions, and how to reach it. */
#pragma once

#include "api/permission/openfga/server.h"
#include "db/db.h"

typedef struct {
    const char *dialect;
    /* These are the values of goose_db_version whose tables keysetd can read. */
    int oldest_version, newest_version;
    /* This SQL gives 1 on a standby, which may lag behind OpenFGA, and otherwise 0. */
    const char *is_standby;
    /* This SQL gives text that changes whenever any transaction commits, or else NULL. */
    const char *commit_marker;
    /* These statements make all later ones on the connection read from one snapshot. */
    const char *begin_snapshot[3];
} ks_datastore_schema;

/* This SQL gives the version of the schema. */
#define KS_DATASTORE_VERSION_SQL "(SELECT MAX(version_id) FROM goose_db_version)"

/* One connection to the database, which is made when it is first needed. It has one thread. */
typedef struct {
    ks_openfga_server *server;
    const ks_datastore_schema *schema;
    ks_session session;
    int64_t opened_at;
} ks_datastore;

/* With `is_snapshot`, a connection that is lost is not replaced, since its snapshot is lost too. */
ks_datastore *ks_datastore_open(ks_openfga_server *server, bool is_snapshot, GError **error);
void ks_datastore_close(ks_datastore *datastore);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_datastore, ks_datastore_close)

/* Both wait for the configured timeout, and fail with KS_PERMISSION_ERROR_UNAVAILABLE. */
ks_rows *ks_datastore_query(ks_datastore *datastore, const ks_sql *sql, GError **error);
ks_rows *ks_datastore_select(ks_datastore *datastore, const char *fragment, const ks_params *params,
                             GError **error);

/* Fails with UNAVAILABLE unless the results of the two expressions above are acceptable. */
bool ks_datastore_accept(const ks_datastore *datastore, const ks_value *version,
                         const ks_value *is_standby, GError **error);

/*
 * Asks whether this is a primary database with tables that keysetd knows. `is_outage` is set if
 * the failure may pass, and may be NULL.
 */
bool ks_datastore_verify(ks_datastore *datastore, bool *is_outage, GError **error);

/*
 * Makes a tuple from the columns object_type, object_id, relation, _user, condition_name and
 * condition_context. `buffer` holds its object, and the caller must release its condition.
 */
ks_tuple_text ks_datastore_tuple(ks_row columns, GString *buffer);
