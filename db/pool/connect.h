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
} ks_target;

typedef struct ks_dial ks_dial;

/* `target` must outlive it. It takes `abandoned`, a link to be finished off, or NULL. */
ks_dial *ks_dial_start(const ks_target *target, ks_link *abandoned, GError **error);

/* Whether it has come to an end, good or bad, by `deadline`. */
bool ks_dial_wait(ks_dial *dial, int64_t deadline);

/* Waits for its end, frees it, and returns the link if there is one. */
ks_link *ks_dial_finish(ks_dial *dial, GError **error);
