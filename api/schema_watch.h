/*
 * Decides when a list reads the database's schema again. An index or a column can be added or
 * dropped at any time, so the schema is read at intervals, and at once when a statement fails on
 * it. The list keeps what it has read. Thread-safe, provided that `read` is.
 */
#pragma once

#include <stdatomic.h>

#include "db/db.h"

typedef struct {
    bool (*read)(void *data, ks_session *session, GError **error);
    void *data;
    int64_t interval;        /* in microseconds */
    _Atomic int64_t read_at; /* This is 0 until a read has succeeded. */
} ks_schema_watch;

/* Reads the schema now. */
bool ks_schema_watch_read(ks_schema_watch *watch, ks_session *session,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Reads the schema unless it has been read within the interval. */
bool ks_schema_watch_refresh(ks_schema_watch *watch, ks_session *session,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Returns whether to repeat a request that has failed `attempts` times, most recently with
 * `failure`. That is worthwhile only if the schema was the cause, and has now been read again.
 */
bool ks_schema_watch_recover(ks_schema_watch *watch, ks_session *session, const GError *failure,
                             unsigned attempts);
