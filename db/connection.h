/* One place in the pool: a link, made when first needed, and its prepared statements. */
#pragma once

#include <pthread.h>

#include "db/driver.h"

typedef struct {
    const ks_driver *driver;
    ks_url url;
    ks_db_options options;
} ks_target;

struct ks_connection {
    const ks_target *target;
    ks_link *link;
    GHashTable *statements; /* by text */
    GQueue recent;          /* the same, most recently used first */

    pthread_mutex_t lock; /* guards the rest, which the watchdog shares */
    int64_t deadline;     /* of the running call, or 0 */
    unsigned interrupts;  /* of the running call */
};

void ks_connection_init(ks_connection *connection, const ks_target *target);
void ks_connection_clear(ks_connection *connection);

/* Also describes the result, if `columns` is not NULL. */
ks_rows *ks_connection_query(ks_connection *connection, const ks_sql *sql, int64_t deadline,
                             GArray *columns, GError **error);

/* From the watchdog's thread: interrupts a call that has passed its deadline. */
void ks_connection_watch(ks_connection *connection, int64_t now);
