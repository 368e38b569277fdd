/* One place in the pool: a link, made when first needed, and its prepared statements. */
#pragma once

#include <pthread.h>

#include "db/pool/connect.h"

struct ks_pool_slot {
    const ks_db_target *target;
    ks_connection *connection;
    ks_connect_attempt *connecting; /* that an earlier session gave up waiting for */
    GHashTable *statements;         /* by text */
    GQueue recent;                  /* the same, most recently used first */

    pthread_mutex_t lock;      /* guards the rest, which the watchdog shares */
    const ks_session *session; /* whose call is running, or NULL */
    unsigned interrupts;       /* of the running call */
};

void ks_pool_slot_init(ks_pool_slot *slot, const ks_db_target *target);
void ks_pool_slot_clear(ks_pool_slot *slot);

/* Also describes the result, if `columns` is not NULL. */
ks_rows *ks_pool_slot_query(ks_pool_slot *slot, const ks_session *session, const ks_sql *sql,
                            GArray *columns, GError **error);

/* From the watchdog's thread: interrupts a call that is late or no longer wanted. */
void ks_pool_slot_watch(ks_pool_slot *slot, int64_t now);
