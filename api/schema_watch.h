/*
 * Decides when a list reads the database's schema again. An index or a column can be added or
 * dropped at any time, so the schema is read at intervals, and at once when a request finds
 * it changed. The list keeps what it has read. Thread-safe, provided that `read` is.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "db/db.h"

typedef struct {
    bool (*read)(void *data, ks_session *session, GError **error);
    void *data;
    int64_t interval;        /* in microseconds */
    _Atomic int64_t read_at; /* This is when the last successful read began, or 0. */
    pthread_mutex_t reading;
} ks_schema_watch;

/* Reads the schema now. */
bool ks_schema_watch_read(ks_schema_watch *watch, ks_session *session,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Reads the schema unless it has been read within the interval. */
bool ks_schema_watch_refresh(ks_schema_watch *watch, ks_session *session,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Reads the schema unless a read has begun after `since`, so that all the requests which find the
 * same change share one read. A failure replaces any error that `error` holds.
 */
bool ks_schema_watch_read_since(ks_schema_watch *watch, ks_session *session, int64_t since,
                                GError **error) G_GNUC_WARN_UNUSED_RESULT;
