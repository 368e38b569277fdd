/* What all the threads that talk to one OpenFGA server share. Thread-safe. */
#pragma once

#include <pthread.h>

#include "api/permission/openfga/store.h"
#include "db/request_context.h"

typedef struct ks_openfga_server {
    ks_openfga_endpoint endpoint;
    ks_request_context statements; /* Cancelling it stops the statements on OpenFGA's database. */

    pthread_mutex_t lock; /* It guards the rest, and is never held during a call. */
    GQueue idle_clients;
    ks_store_model model; /* This is the one that was last fetched by its id. */
} ks_openfga_server;

/* Makes no call yet. `config` must outlive the server. */
ks_openfga_server *ks_openfga_server_new(const ks_openfga_config *config);
void ks_openfga_server_free(ks_openfga_server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_openfga_server, ks_openfga_server_free)

/* Makes every call and statement fail from now on, including those that are under way. */
void ks_openfga_server_cancel(ks_openfga_server *server);

/* A client that is given back keeps its connections open for the next request. */
ks_openfga_client *ks_openfga_server_take_client(ks_openfga_server *server);
void ks_openfga_server_return_client(ks_openfga_server *server, ks_openfga_client *client);

/* Replaces `model` by the one with this id. A model never changes, so it is fetched only once. */
bool ks_openfga_server_model(ks_openfga_server *server, const ks_ulid *store, const char *id,
                             ks_store_model *model, GError **error);
