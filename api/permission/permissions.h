/*
 * The authority is where permissions come from: two files, or an OpenFGA server whose tuples a
 * background thread keeps a copy of. Thread-safe. Times are monotonic microseconds.
 */
#pragma once

#include "api/permission/index/evaluator.h"
#include "config/config.h"

typedef struct ks_permissions ks_permissions;

/*
 * Reads the files, or starts following the server. A server that is down is no error here: the
 * authority is not ready until it answers. `config` must outlive the authority.
 */
ks_permissions *ks_permissions_open(const ks_openfga_config *config, GError **error);
void ks_permissions_close(ks_permissions *permissions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_permissions, ks_permissions_close)

/*
 * A reference to a graph that holds every write made before `arrived` (less max_staleness). May
 * wait for the server, so hold no database connection. `as_of` receives the moment up to which the
 * graph is known to be complete. Fails with NO_INDEX or UNAVAILABLE.
 */
ks_graph *ks_permissions_pin(ks_permissions *permissions, int64_t arrived, int64_t deadline,
                             int64_t *as_of, GError **error);

/*
 * Whether questions can be answered, going by the last contact with the server; it never waits.
 * With `need_index`, BatchCheck will not do. Fails as ks_permissions_pin() does.
 */
bool ks_permissions_ready(ks_permissions *permissions, bool need_index, GError **error);

/* Whether the first load has ended, with an index or with the finding that there can be none. */
bool ks_permissions_has_loaded(ks_permissions *permissions);

/* The latest arrival time among the tuples of the first load, or 0 if none of them has one. */
int64_t ks_permissions_last_arrival_at_load(ks_permissions *permissions);

typedef enum {
    KS_OPENFGA_CALL_STORES,
    KS_OPENFGA_CALL_MODELS,
    KS_OPENFGA_CALL_READ,
    KS_OPENFGA_CALL_CHANGES,
    KS_OPENFGA_CALL_CHECK,
    KS_OPENFGA_CALL_BATCH_CHECK,
    KS_OPENFGA_CALL_KINDS,
} ks_openfga_call_kind;

const char *ks_openfga_call_name(ks_openfga_call_kind kind);

typedef struct {
    bool indexed;
    uint64_t tuples;
    int64_t index_age; /* since the index was last known to be complete */
    uint64_t calls[KS_OPENFGA_CALL_KINDS];
    uint64_t failures; /* calls that brought no usable answer */
    uint64_t repairs;  /* tuples about which the change log had left the index wrong */
} ks_permissions_statistics;

ks_permissions_statistics ks_permissions_stats(ks_permissions *permissions);

/* One Check, with no authority and no index of a server's tuples. KS_UNKNOWN sets `error`. */
ks_verdict ks_permissions_ask_once(const ks_openfga_config *config, const char *user,
                                   const char *relation, const char *object, GError **error);
