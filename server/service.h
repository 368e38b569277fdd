/*
 * A service is a configuration at work. It holds the database, the permissions and the open list
 * providers, and runs a thread that refreshes what the providers have cached. Thread-safe.
 */
#pragma once

#include <pthread.h>

#include "api/page.h"
#include "api/provider.h"
#include "util/ticker.h"

/* A resource that is costly to make, and that a service can share with the one that replaces it. */
typedef struct ks_shared_resource ks_shared_resource;

/* A provider whose key is in the configuration, with the state that its open() returned. */
typedef struct {
    const ks_provider *provider;
    void *state;
} ks_open_provider;

typedef struct {
    ks_config *config;
    ks_pager pager;
    ks_permissions *permissions; /* This is NULL if the configuration has no `openfga`. */
    ks_open_provider *providers;
    size_t n_providers;
    GPtrArray *lists; /* This holds every ks_list, each of which belongs to its provider. */
    ks_pool_limits pool_limits;

    /* The rest is private. */
    ks_shared_resource *shared_db, *shared_permissions;
    ks_ticker *refresher;
    ks_request_context refresh_context;
    pthread_mutex_t lock;  /* This guards the two fields below. */
    GError *refresh_error; /* This is NULL if the latest refresh succeeded. */
    bool was_ever_refreshed;
} ks_service;

/*
 * A database or an OpenFGA that is down is not an error, since it may be up in a moment. SQL that
 * the database rejects is an error.
 *
 * `earlier` is the service that this one replaces, or NULL. Where their settings agree, the two
 * share the pool, the tuple index and what the providers inherit. Either may be closed first.
 */
ks_service *ks_service_open(const ks_config *config, const ks_service *earlier, GError **error);
/* Also opens lists whose faults would stop `serve`, so that `keysetd check` can report them all. */
ks_service *ks_service_open_for_check(const ks_config *config, GError **error);
void ks_service_close(ks_service *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_service, ks_service_close)

/* Returns whether a request could be answered now. */
bool ks_service_is_ready(ks_service *service, GError **error) G_GNUC_WARN_UNUSED_RESULT;
