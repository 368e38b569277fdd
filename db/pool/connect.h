/*
 * Making a link, on a thread of its own. A client library can neither be given a deadline for the
 * whole of that nor be interrupted in it; this way, at least nobody has to wait for it.
 */
#pragma once

#include "db/drivers/driver.h"

typedef struct {
    const ks_driver *driver;
    ks_url url;
    ks_db_options options;
} ks_db_target;

typedef struct ks_connect_attempt ks_connect_attempt;

/* `target` must outlive it. It takes `abandoned`, a link to be finished off, or NULL. */
ks_connect_attempt *ks_connect_attempt_start(const ks_db_target *target, ks_connection *abandoned,
                                             GError **error);

/* Whether it has come to an end, good or bad, by `deadline`. */
bool ks_connect_attempt_wait(ks_connect_attempt *connecting, int64_t deadline);

/* Waits for its end, frees it, and returns the link if there is one. */
ks_connection *ks_connect_attempt_finish(ks_connect_attempt *connecting, GError **error);
