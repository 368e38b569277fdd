/* One place in the pool: a link, made when first needed, and its prepared statements. */
#pragma once

#include <pthread.h>

#include "db/pool/connect.h"

struct ks_connection {
    const ks_target *target;
    ks_link *link;
    ks_dial *dial;          /* that an earlier session gave up waiting for */
    GHashTable *statements; /* by text */
    GQueue recent;          /* the same, most recently used first */

    pthread_mutex_t lock;      /* guards the rest, which the watchdog shares */
    const ks_session *session; /* whose call is running, or NULL */
    unsigned interrupts;       /* of the running call */
};

void ks_connection_init(ks_connection *connection, const ks_target *target);
void ks_connection_clear(ks_connection *connection);

/* Also describes the result, if `columns` is not NULL. */
ks_rows *ks_connection_query(ks_connection *connection, const ks_session *session,
                             const ks_sql *sql, GArray *columns, GError **error);

/* From the watchdog's thread: interrupts a call that is late or no longer wanted. */
void ks_connection_watch(ks_connection *connection, int64_t now);
