/*
 * A database is a bounded pool of connections, each with its own cache of prepared statements. Work
 * is done in a *session*, which takes a connection when it first needs one. A database is
 * thread-safe, and a session belongs to one thread. The caller owns each result. Times are
 * microseconds on the monotonic clock.
 */
#pragma once

#include "db/request_context.h"
#include "db/sql/sql.h"

#define KS_DB_ERROR (ks_db_error_quark())
GQuark ks_db_error_quark(void);

/*
 * Messages may quote SQL, so they are for operators and never for callers. The codes before
 * KS_DB_ERROR_SCHEMA are about reaching the database, and the others are about the statement.
 */
typedef enum {
    KS_DB_ERROR_URL,
    KS_DB_ERROR_DOWN,      /* No connection could be made, or it was lost. */
    KS_DB_ERROR_BUSY,      /* No connection was free in time, or the request was cancelled. */
    KS_DB_ERROR_NO_MEMORY, /* The request must start again, as db/memory.h explains. */
    KS_DB_ERROR_TIMEOUT,   /* The statement was stopped at the deadline. */
    KS_DB_ERROR_LOCKED,    /* A lock was not granted in time. */
    KS_DB_ERROR_SCHEMA,    /* A table, column or index is missing or has changed. */
    KS_DB_ERROR_VALUE,     /* A bound value does not suit its place. */
    KS_DB_ERROR_TOO_LARGE, /* The result is above KS_MAX_RESULT_BYTES, or the budget. */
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
    int64_t timeout; /* The server's own limit on each statement, or 0 for none. */
    bool writable;
    bool keeps_state; /* Statements depend on earlier ones, so none is retried on a new connection.
                       */
    bool
        only_seeks; /* Every statement reads ranges of indexes, so one plan suits all its values. */
    bool may_create; /* A missing database file is created. */
} ks_db_options;

typedef struct ks_db ks_db;
typedef struct ks_pool_slot ks_pool_slot;

/* This only parses the URL. Each connection is made when it is first needed. */
ks_db *ks_db_open(const char *url, const ks_db_options *options, GError **error);
void ks_db_close(ks_db *db);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_db, ks_db_close)

const ks_dialect *ks_db_dialect(const ks_db *db);

typedef struct {
    unsigned size, in_use, waiting;
} ks_pool_stats;

ks_pool_stats ks_db_stats(ks_db *db);

/* Asks whether the database answers. It has a connection of its own, outside the pool. */
bool ks_db_probe(ks_db *db, int64_t deadline, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Makes every connection prepare its statements anew. A prepared statement can keep the types that
 * its values had under an earlier schema.
 */
void ks_db_forget_statements(ks_db *db);

/*
 * A statement that precedes each of a session's own, in the same transaction and round trip. What
 * it sets therefore ends with that statement, however that ends. If it gives a row, the statement
 * fails with KS_DB_ERROR_SCHEMA.
 */
typedef struct {
    ks_sql sql;
    GQuark role; /* The role that it takes. Each role has prepared statements of its own. */
} ks_preamble;

/* Start one as (ks_session){.db = db, .deadline = deadline}. */
typedef struct ks_session {
    ks_db *db;
    int64_t deadline;
    ks_request_context *request_context; /* NULL for the server's own work. */
    const ks_preamble *preamble;         /* This may be NULL. */
    ks_account *account;                 /* While this is set, results are charged to it. */
    unsigned statements;                 /* How many have been run. */
    ks_pool_slot *slot;
} ks_session;

/* Returns the connection to the pool, as before a wait. A later statement takes one again. */
void ks_session_end(ks_session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_session, ks_session_end)

bool ks_session_ping(ks_session *session, GError **error) G_GNUC_WARN_UNUSED_RESULT;

ks_rows *ks_session_query(ks_session *session, const ks_sql *sql, GError **error);

enum { KS_MAX_TOGETHER = 16 };

/*
 * Runs statements that do not depend on each other, in one round trip where the driver can. It
 * gives a result for each, or for none.
 */
bool ks_session_query_together(ks_session *session, const ks_sql *sqls, size_t count,
                               ks_rows **results, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Runs one fragment. `params` may be NULL. */
ks_rows *ks_session_select(ks_session *session, const char *fragment, const ks_params *params,
                           GError **error);
bool ks_session_execute(ks_session *session, const char *fragment,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;

typedef struct {
    unsigned dimensions; /* As it was declared. This is 0 if the type is no array. */
    ks_type item_type;   /* KS_NULL if the items have a type of their own. */
    unsigned item_bits;  /* The size of an integer. */
    GStrv item_labels;   /* The labels of an enum, or NULL. The column owns them. */
    bool is_vector;      /* It is one value, whose text is a JSON array of numbers. */
    unsigned length;     /* The number of items that a vector was declared with, or 0. */
} ks_array_type;

typedef struct ks_column {
    char *name;
    ks_type type;          /* KS_NULL if the database does not know. */
    bool not_null;         /* As the table enforces it. An outer join may still give NULL. */
    bool assumes_not_null; /* The planner believes a NOT NULL that nothing enforces. */
    bool is_other_type;    /* It is KS_TEXT for want of a better type, and may reject other text. */
    ks_array_type array;
    bool is_year;
    bool ignores_padding; /* `=` ignores trailing spaces, whatever the collation. */
    bool is_set;          /* A set, or an enum whose labels are unknown. It sorts by its number. */
    GStrv labels;         /* An enum's labels in their order, or NULL. */
    size_t max_length;    /* In characters or bytes, if the driver reports it. Otherwise 0. */
    unsigned
        scale; /* A decimal's or a time's digits after the point, if the driver reports them. */
    bool is_text_index;    /* It stands for a full-text index, which a comparison searches. */
    bool is_relative_rank; /* It is a rank that depends on all the rows of such an index. */
    bool is_composite;     /* It has fields, like a row. */
    char *own_order; /* The name of a type that is KS_TEXT but does not sort as text, or NULL. */
    GStrv operators; /* As in ks_term, or NULL. */
    /* A computed value of this type is read and compared exactly only with this SQL after it. */
    const char *exact_suffix;
    const char *unreadable_remedy; /* What to do if the driver cannot read its type, or NULL. */
} ks_column;

/* Returns a ks_column for each result column. The statement is run, so it should match no row. */
GArray *ks_session_describe(ks_session *session, const ks_sql *sql, GError **error);

/* Returns a ks_column for each bound value, in a dialect that `describes_values`. Runs nothing. */
GArray *ks_session_describe_values(ks_session *session, const ks_sql *sql, GError **error);
