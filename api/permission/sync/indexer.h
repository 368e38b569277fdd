/*
 * An indexer builds the index of one tuple source. Its owner moves it forward a step at a time:
 * first it loads the tuples, and then it follows their changes. It belongs to one thread at a time.
 */
#pragma once

#include "api/permission/sources/source.h"
#include "api/permission/sync/needs.h"

/* What an indexer has to offer after a step. Times are monotonic microseconds. */
typedef struct {
    ks_ulid store;
    ks_graph *graph;             /* It is NULL if there is no index that can be trusted. */
    int64_t as_of;               /* The graph holds every write that was made before this. */
    const char *no_index_reason; /* This static text says why there is no graph. */
    ks_graph *model_only;        /* It has no tuples. It is NULL if the model cannot be compiled. */
    bool has_more_work;          /* The next step should follow at once. */
    uint64_t repairs;

    /* These describe the load that is under way, or else the last one. */
    bool is_loading;
    bool is_widening; /* A new model needs tuples that the last index had left out. */
    int64_t load_began;
    int64_t load_ends; /* While it is loading, this is an estimate. */
    int64_t last_arrival_at_load;
    const char *advice;           /* This is as in ks_read_progress. */
    bool may_have_skipped_tuples; /* A reconcile should follow soon. */
} ks_indexer_state;

void ks_indexer_state_clear(ks_indexer_state *state);

typedef struct ks_indexer ks_indexer;

/* Opens the source that the server's settings ask for. `needs` must outlive the indexer. */
ks_indexer *ks_indexer_new(ks_openfga_server *server, const ks_needs *needs, GError **error);
void ks_indexer_free(ks_indexer *indexer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_indexer, ks_indexer_free)

/* Whether the source never changes, so that the indexer is finished once it has loaded. */
bool ks_indexer_is_static(const ks_indexer *indexer);

/* Reads one batch of tuples, or catches up. On success `state` holds new references. */
bool ks_indexer_step(ks_indexer *indexer, ks_indexer_state *state, GError **error);

/* Takes an array of ks_tuple_text. The next steps ask the source whether it holds each of them. */
void ks_indexer_add_suspects(ks_indexer *indexer, GPtrArray *tuples);
