/*
 * The follower keeps an indexer current, and hands its graphs to requests. A step of the indexer
 * reads one batch of tuples, or the latest changes. One thread takes a step whenever a request is
 * waiting, and otherwise about once a second. Another compares the index with the source. A source
 * that never changes is loaded at once and needs no thread. Thread-safe.
 */
#pragma once

#include "api/permission/sync/indexer.h"

typedef struct ks_follower ks_follower;

/* `server` and `needs` must outlive the follower. */
ks_follower *ks_follower_start(ks_openfga_server *server, const ks_needs *needs, GError **error);

/* Cancels the server's calls, waits for the threads, and frees the follower. */
void ks_follower_stop(ks_follower *follower);

/* Waits for a graph that is current for a request, as ks_permissions_pin() describes. */
ks_graph *ks_follower_pin(ks_follower *follower, int64_t arrived, int64_t deadline, int64_t *as_of,
                          GError **error);

/* permissions.h describes these two as well. */
ks_graph *ks_follower_pin_provisional(ks_follower *follower, int64_t arrived);
bool ks_follower_confirm(ks_follower *follower, const ks_graph *graph, int64_t arrived,
                         int64_t deadline);

typedef struct {
    ks_indexer_state state; /* It comes from the last step that succeeded. */
    char *outage;           /* This says why the last step failed, if it did. */
} ks_follower_status;

/* A copy, which holds its own references. */
ks_follower_status ks_follower_get_status(ks_follower *follower);
void ks_follower_status_clear(ks_follower_status *status);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_follower_status, ks_follower_status_clear)

/* Fails with UNAVAILABLE during an outage or most loads, and with NO_INDEX if there is no index. */
bool ks_follower_status_check(const ks_follower_status *status, GError **error);

/* Whether the first load has ended, as ks_permissions_has_loaded() describes. It takes no lock. */
bool ks_follower_has_loaded(const ks_follower *follower);
