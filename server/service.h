/*
 * A service is a configuration at work: its database, its permissions and its lists, and a thread
 * that keeps what they know of the schema fresh. Thread-safe.
 */
#pragma once

#include <pthread.h>

#include "api/bisheng/bisheng.h"
#include "api/page.h"
#include "util/ticker.h"

/* Something costly to make, which one service can share with the next. */
typedef struct ks_shared ks_shared;

typedef struct {
    ks_config *config;
    ks_pager pager;
    ks_permissions *permissions; /* NULL if every list is public */
    ks_bisheng *bisheng;         /* may be NULL */
    GPtrArray *declared;         /* of ks_list */
    GPtrArray *lists;            /* those, and BiSheng's */

    ks_shared *shared_db, *shared_permissions;
    ks_ticker *refresher;
    ks_request_context refresh_context;
    pthread_mutex_t lock; /* guards the rest */
    GError *fault;        /* of the latest tending */
    bool was_ever_ready;  /* some tending has found no fault */
} ks_service;

/*
 * A database or an OpenFGA that is down is no error, since it may be up in a moment; SQL that the
 * database rejects is. Where their settings are the same, it shares the pool, the tuple index and
 * the bindings of `earlier`, which may be NULL, and may be closed first.
 */
ks_service *ks_service_open(const ks_config *config, const ks_service *earlier, GError **error);
void ks_service_close(ks_service *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_service, ks_service_close)

/* Whether a request could be answered now. */
bool ks_service_is_ready(ks_service *service, GError **error) G_GNUC_WARN_UNUSED_RESULT;
