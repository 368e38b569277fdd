/* Opens, sets up, interrupts and closes a connection to Postgres, and sorts its errors. */
#pragma once

#include <libpq-fe.h>

#include "db/drivers/driver.h"

struct ks_statement {
    char name[KS_SCALAR_SIZE]; /* Empty until it is first run, and always behind a pooler. */
    int n_values;              /* This may be one more than its SQL binds. */
    bool needs_custom_plan;
    int64_t judged_at; /* When its generic plan was last judged, or 0. */
};

struct ks_connection {
    PGconn *conn;
    int socket;
    PGcancel *cancel;
    bool is_pooled; /* It goes through a pooler, where no state outlives a statement. */
    char *settings; /* The statement that makes keysetd's settings. */
    uint64_t prepared_count;

    const ks_statement *preamble; /* These two are NULL unless the session has a preamble. */
    const ks_sql *preamble_sql;
    int preamble_at; /* The place of its result in the running pipeline, or -1. */

    int n_commands;      /* This many have been queued since ks_postgres_start(). */
    size_t n_sent_ahead; /* This many statements like that are in the pipeline, still unread. */
    bool is_streaming;   /* The last command's rows come one by one, as results.h explains. */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

ks_connection *ks_postgres_connect(const ks_url *url, const ks_db_options *options, GError **error);
void ks_postgres_disconnect(ks_connection *connection);
void ks_postgres_interrupt(ks_connection *connection, unsigned attempt);

/* Returns `result` if it is a success, and otherwise frees it and sets `error`. */
PGresult *ks_postgres_check(const ks_connection *connection, PGresult *result, GError **error);
