/*
 * A service is a configuration at work: its database, its permissions and its lists, and a thread
 * that keeps what they know of the schema fresh. Thread-safe.
 */
#pragma once

#include <pthread.h>

#include "api/bisheng/bisheng.h"
#include "api/page.h"

typedef struct {
    const ks_config *config;
    ks_pager pager;
    ks_authority *authority; /* NULL if every list is public */
    ks_bisheng *bisheng;     /* may be NULL */
    GPtrArray *declared;     /* of ks_list */
    GPtrArray *lists;        /* those, and BiSheng's */

    pthread_t tender;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t closed;
    bool is_tended, is_closing;
    GError *fault; /* of the latest tending */
} ks_service;

/*
 * `config` must outlive it. A database or an OpenFGA that is down is no error, since it may be up
 * in a moment; SQL that the database rejects is.
 */
ks_service *ks_service_open(const ks_config *config, GError **error);
void ks_service_close(ks_service *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_service, ks_service_close)

/* Whether a request could be answered now. */
bool ks_service_is_ready(ks_service *service, GError **error) G_GNUC_WARN_UNUSED_RESULT;
