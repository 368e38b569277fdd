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
    GHashTable *statements;         /* The prepared statements, by their text and role. */
    GQueue recent;                  /* The same, with the most recently used first. */
    unsigned statement_epoch;       /* The target's epoch in which they were prepared. */
    ks_account *account;            /* The running statement's result is charged to this. */
    bool has_large_buffer; /* The client library would keep it for as long as the connection. */

    pthread_mutex_t lock;      /* Guards the fields below, which the watchdog reads. */
    const ks_session *session; /* The session whose statement is running, or NULL. */
    unsigned interrupts;       /* How often that statement has been interrupted. */
};

void ks_pool_slot_init(ks_pool_slot *slot, const ks_db_target *target);
void ks_pool_slot_clear(ks_pool_slot *slot);

/* Asks for a ks_column for each result column of a statement, or for each of its bound values. */
typedef struct {
    GArray *columns;
    bool of_values;
} ks_description;

/* What one call asks of a slot. */
typedef struct {
    const ks_sql *sqls;
    size_t count;
    ks_rows **results;                 /* This gets one for each statement, or none if any fails. */
    const ks_description *description; /* This is usually NULL. It is for a single statement. */
} ks_slot_job;

bool ks_pool_slot_query(ks_pool_slot *slot, const ks_session *session, const ks_slot_job *job,
                        GError **error);

/* Interrupts the running statement if it is past its deadline or its request is cancelled. */
void ks_pool_slot_watch(ks_pool_slot *slot, int64_t now);
