/*
 * A database is a bounded pool of connections, each with its own cache of prepared statements.
 * Work is done in a *session*, which takes a connection when it first needs one. A database is
 * thread-safe; a session belongs to one thread. Times are monotonic microseconds.
 */
#pragma once

#include "db/request_context.h"
#include "db/sql/sql.h"

#define KS_DB_ERROR (ks_db_error_quark())
GQuark ks_db_error_quark(void);

/* Messages may quote SQL: they are for operators, never for callers. */
typedef enum {
    KS_DB_ERROR_URL,
    KS_DB_ERROR_DOWN,      /* no connection could be made, or it was lost */
    KS_DB_ERROR_BUSY,      /* no connection was free in time, or the errand was called off */
    KS_DB_ERROR_TIMEOUT,   /* the statement was stopped at the deadline */
    KS_DB_ERROR_LOCKED,    /* a lock was not granted in time */
    KS_DB_ERROR_SCHEMA,    /* a table, column or index is missing or has changed */
    KS_DB_ERROR_VALUE,     /* a bound value does not suit its place */
    KS_DB_ERROR_TOO_LARGE, /* the result is above KS_MAX_RESULT_BYTES */
    KS_DB_ERROR_QUERY,
} ks_db_error;

/* Whether `error`, which may be NULL, is about reaching the database rather than about the SQL. */
static inline bool ks_db_is_unavailable(const GError *error)
{
    return error && error->domain == KS_DB_ERROR && error->code < KS_DB_ERROR_SCHEMA;
}

enum { KS_MAX_RESULT_BYTES = 128 << 20 };

typedef struct {
    unsigned pool_size;
    int64_t timeout; /* that the server is told to put on each statement; 0 for none */
    bool writable;
    bool may_create; /* an SQLite file */
} ks_db_options;

typedef struct ks_db ks_db;
typedef struct ks_pool_slot ks_pool_slot;

/* Connects to nothing yet. */
ks_db *ks_db_open(const char *url, const ks_db_options *options, GError **error);
void ks_db_close(ks_db *db);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_db, ks_db_close)

const ks_dialect *ks_db_dialect(const ks_db *db);

typedef struct {
    unsigned size, in_use, waiting;
} ks_pool_stats;

ks_pool_stats ks_db_stats(ks_db *db);

typedef struct ks_session {
    ks_db *db;
    int64_t deadline;
    ks_request_context *request_context; /* may be NULL */
    unsigned statements;                 /* run so far */
    ks_pool_slot *slot;
    bool is_long_scan;
    int long_scan_slot;
} ks_session;

/* Starts as (ks_session){.db = db, .deadline = deadline}. */
void ks_session_end(ks_session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_session, ks_session_end)

/* Gives the connection back before a wait. The next statement takes one again. */
void ks_session_pause(ks_session *session);

/* Declares long work, and waits its turn: such sessions share half of the pool. */
bool ks_session_begin_long_scan(ks_session *session, GError **error) G_GNUC_WARN_UNUSED_RESULT;

bool ks_session_ping(ks_session *session, GError **error) G_GNUC_WARN_UNUSED_RESULT;

ks_rows *ks_session_query(ks_session *session, const ks_sql *sql, GError **error);
/* The same for one fragment; `params` may be NULL. */
ks_rows *ks_session_select(ks_session *session, const char *fragment, const ks_params *params,
                           GError **error);
bool ks_session_execute(ks_session *session, const char *fragment,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;

typedef struct ks_column {
    char *name;
    ks_type type;       /* KS_NULL where SQLite does not know */
    bool not_null;      /* of the table's column; an outer join may still make it NULL */
    bool is_other_type; /* KS_TEXT only for want of a better type, so not any text will do */
    bool is_array;      /* Postgres's */
    bool is_set;        /* MySQL's SET, or an ENUM of unknown labels: it sorts by number */
    GStrv labels;       /* of an enum, in its order; else NULL */
    size_t max_length;  /* of MySQL's text or bytes, in characters */
    unsigned scale;     /* of MySQL's decimals */
} ks_column;

/* The ks_column of each result column, without reading a row. */
GArray *ks_session_describe(ks_session *session, const ks_sql *sql, GError **error);
