/*
 * What the pool knows about the request that a session works for. The request owns it, and it
 * outlives the session. Wherever one is passed, NULL stands for the server's own work.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "db/sql/sql.h"

typedef struct {
    unsigned per_list, per_caller; /* The most connections that one of them may hold. */
    unsigned reserved; /* The last free connections, which go only to a list that holds none. */
    int64_t max_wait;  /* In microseconds, for each connection. */
} ks_pool_limits;

/* All zero stands for the server's own work, which has no limits. */
typedef struct {
    const ks_pool_limits *limits;
    const void *list; /* This is only compared. */
    uint64_t caller;  /* The same for all requests of one caller, or 0 if unknown. */
} ks_pool_user;

struct ks_session;

/* It is given each statement that has succeeded, and may run others in the same session. */
typedef void (*ks_statement_observer)(struct ks_session *session, const ks_sql *sql,
                                      const ks_rows *rows, void *data);

typedef struct ks_request_context {
    ks_pool_user user;
    atomic_bool is_cancelled; /* Any thread may set this. The session's work then fails as BUSY. */
    ks_statement_observer observe; /* This is usually NULL. */
    void *observer_data;
} ks_request_context;

static inline bool ks_request_is_cancelled(const ks_request_context *request_context)
{
    return request_context && request_context->is_cancelled;
}
