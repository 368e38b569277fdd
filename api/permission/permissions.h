/*
 * The permissions of a running service: an index of OpenFGA's tuples, which a background thread
 * keeps current. Requests use it through session.h. Thread-safe. Times are monotonic microseconds.
 */
#pragma once

#include "api/permission/evaluator/evaluator.h"
#include "api/permission/openfga/call_kind.h"
#include "api/permission/openfga/ulid.h"
#include "api/permission/sync/needs.h"
#include "config/config.h"

typedef struct ks_permissions ks_permissions;

/*
 * Reads the files, or starts following the server. A server that is down is no error here: the
 * permissions are not ready until it answers. `config` must outlive them. They take `needs`, and
 * can then answer no other questions.
 */
ks_permissions *ks_permissions_open(const ks_openfga_config *config, ks_needs *needs,
                                    GError **error);
void ks_permissions_close(ks_permissions *permissions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_permissions, ks_permissions_close)

/* Tells whether the permissions load all tuples that `needs` call for. */
bool ks_permissions_cover(const ks_permissions *permissions, const ks_needs *needs);

/*
 * Returns a reference to a graph that holds every write made before `arrived`, less max_staleness.
 * It may wait for OpenFGA, so the caller must hold no database connection. `as_of` receives the
 * moment up to which the graph is known to be complete. Fails with NO_INDEX or UNAVAILABLE.
 */
ks_graph *ks_permissions_pin(ks_permissions *permissions, int64_t arrived, int64_t deadline,
                             int64_t *as_of, GError **error);

/*
 * Returns a reference to the latest graph at once, so that a request can work while the catch-up
 * runs. Returns NULL if no catch-up is needed, or if it would probably find a change.
 */
ks_graph *ks_permissions_pin_provisional(ks_permissions *permissions, int64_t arrived);

/*
 * Must be called once for each provisional graph, before anything that came from it is sent.
 * Returns whether ks_permissions_pin() would have given that same graph, and waits as that does.
 */
bool ks_permissions_confirm(ks_permissions *permissions, const ks_graph *graph, int64_t arrived,
                            int64_t deadline);

/*
 * Whether questions can be answered, judging by the last contact with OpenFGA. It never waits.
 * With `need_index`, BatchCheck is not enough. Fails as ks_permissions_pin() does.
 */
bool ks_permissions_ready(ks_permissions *permissions, bool need_index, GError **error);

/* Whether the first load has ended, with an index or with the finding that there can be none. */
bool ks_permissions_has_loaded(ks_permissions *permissions);

/* The latest arrival time among the tuples of the first load, or 0 if none of them has one. */
int64_t ks_permissions_last_arrival_at_load(ks_permissions *permissions);

/*
 * For commands: waits until the first load ends, fails, or proves to be slow. In the last case it
 * sets `advice` to static text that says what would speed it up, and otherwise to NULL.
 */
bool ks_permissions_await_load(ks_permissions *permissions, const char **advice, GError **error);

/* For commands: waits until the first load ends or fails, however slow it is. */
bool ks_permissions_await_index(ks_permissions *permissions, GError **error);

/* Waits until OpenFGA has given its model, or has failed to. */
void ks_permissions_await_model(ks_permissions *permissions);

/*
 * Returns a reference to a graph that has the model and no tuples, or NULL if keysetd has no model
 * that it can read. It needs no index.
 */
ks_graph *ks_permissions_model(ks_permissions *permissions);

/* Whether the tuples come from a server, and not from files. */
bool ks_permissions_has_server(const ks_permissions *permissions);

/* For asking OpenFGA itself: returns the server, and sets `store` to the one that is followed. */
struct ks_openfga_server *ks_permissions_server(ks_permissions *permissions, ks_ulid *store);

typedef struct {
    bool indexed;
    uint64_t tuples;
    int64_t index_age; /* This is the time since the index was last known to be complete. */
    uint64_t calls[KS_OPENFGA_CALL_KINDS];
    uint64_t failures; /* These calls and statements brought no usable answer. */
    uint64_t repairs;  /* The change log had left the index wrong about this many tuples. */
} ks_permissions_statistics;

ks_permissions_statistics ks_permissions_stats(ks_permissions *permissions);

/*
 * Answers one Check without loading a server's tuples. `context` may be NULL. KS_UNKNOWN sets
 * `error`.
 */
ks_verdict ks_permissions_ask_once(const ks_openfga_config *config, const char *user,
                                   const char *relation, const char *object, json_t *context,
                                   GError **error);
