/*
 * Makes a connection on a thread of its own. A client library can neither be interrupted while it
 * connects nor be given one deadline for all of it. With a thread, a request can stop waiting, and
 * a later request can take the connection. One thread at a time may use an attempt.
 */
#pragma once

#include "db/drivers/driver.h"

/* All that is needed to connect. */
typedef struct {
    const ks_driver *driver;
    ks_url url;
    ks_db_options options;
    atomic_uint statement_epoch; /* Statements that were prepared in an earlier one are dropped. */
} ks_db_target;

typedef struct ks_connect_attempt ks_connect_attempt;

/*
 * `target` must outlive the attempt. `abandoned` is NULL, or an interrupted connection whose
 * statement may still be running. The attempt takes it, stops that statement and closes it.
 */
ks_connect_attempt *ks_connect_attempt_start(const ks_db_target *target, ks_connection *abandoned,
                                             GError **error);

/* Returns whether the attempt has succeeded or failed by `deadline`. */
bool ks_connect_attempt_wait(ks_connect_attempt *attempt, int64_t deadline);

/* Waits for the attempt to end, and frees it. Returns the connection, or NULL if it failed. */
ks_connection *ks_connect_attempt_finish(ks_connect_attempt *attempt, GError **error);
