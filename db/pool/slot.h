/*
 * One slot of the pool. It owns a connection, which is made when it is first needed, and that
 * connection's prepared statements. Only the session that holds the slot may use it, except that
 * the watchdog's thread calls ks_pool_slot_watch().
 */
#pragma once

#include <pthread.h>

#include "db/pool/connect.h"

struct ks_pool_slot {
    const ks_db_target *target;
    ks_connection *connection;
    ks_connect_attempt *connecting; /* An attempt that no session has waited out yet. */
    GHashTable *statements;         /* The prepared statements, by their text. */
    GQueue recent;                  /* The same, with the most recently used first. */

    pthread_mutex_t lock;      /* Guards the fields below, which the watchdog reads. */
    const ks_session *session; /* The session whose statement is running, or NULL. */
    unsigned interrupts;       /* How often that statement has been interrupted. */
};

void ks_pool_slot_init(ks_pool_slot *slot, const ks_db_target *target);
void ks_pool_slot_clear(ks_pool_slot *slot);

/* Runs a statement. If `columns` is not NULL, a ks_column is appended for each result column. */
ks_rows *ks_pool_slot_query(ks_pool_slot *slot, const ks_session *session, const ks_sql *sql,
                            GArray *columns, GError **error);

/* Interrupts the running statement if it is past its deadline or its request is cancelled. */
void ks_pool_slot_watch(ks_pool_slot *slot, int64_t now);
