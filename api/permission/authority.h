/*
 * The authority is where permissions come from: two files, or an OpenFGA server whose tuples a
 * background thread keeps a copy of. Thread-safe. Times are monotonic microseconds.
 */
#pragma once

#include "api/permission/graph.h"
#include "config/config.h"

typedef struct ks_authority ks_authority;

/*
 * Reads the files, or starts following the server. A server that is down is no error here: the
 * authority is not ready until it answers. `config` must outlive the authority.
 */
ks_authority *ks_authority_open(const ks_openfga_config *config, GError **error);
void ks_authority_close(ks_authority *authority);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_authority, ks_authority_close)

/*
 * A reference to a graph that holds every write made before `arrived` (less max_staleness). May
 * wait for the server, so hold no database connection. `as_of` receives the moment up to which the
 * graph is known to be complete. Fails with NO_INDEX or UNAVAILABLE.
 */
ks_graph *ks_authority_pin(ks_authority *authority, int64_t arrived, int64_t deadline,
                           int64_t *as_of, GError **error);
