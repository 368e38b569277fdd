/*
 * A copy of one OpenFGA store, which its owner moves forward a step at a time: load the tuples,
 * then follow the change log. It belongs to one thread.
 */
#pragma once

#include "api/permission/openfga/store.h"

/* What a replica has to offer after a step. */
typedef struct {
    ks_ulid store;
    ks_graph *graph;      /* NULL if there is no index */
    int64_t as_of;        /* the graph has every write made before this */
    const char *why;      /* there is no index; a static string */
    ks_graph *model_only; /* the model with no tuples; NULL if it cannot be compiled */
    bool busy;            /* the next step should follow at once */
    bool suspect;         /* a reconcile should follow soon */
    uint64_t repairs;
} ks_replica_state;

void ks_replica_state_clear(ks_replica_state *view);

typedef struct ks_replica ks_replica;

ks_replica *ks_replica_new(ks_openfga_endpoint *endpoint);
void ks_replica_free(ks_replica *replica);

/* Reads one page of tuples, or catches up. On success `view` holds new references. */
bool ks_replica_step(ks_replica *replica, ks_replica_state *view, GError **error);

/* Takes the result of ks_reconcile(); the next steps ask the server about each tuple in it. */
void ks_replica_add_suspects(ks_replica *replica, GPtrArray *tuples);
