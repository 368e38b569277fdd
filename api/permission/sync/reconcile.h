/* Compares an index with all of its source's tuples, to find what the change log did not tell. */
#pragma once

#include "api/permission/sources/source.h"
#include "api/permission/sync/needs.h"

/* With more differences than this, loading a new index is cheaper than repairing the old one. */
enum { KS_MAX_DIFFERENCES = 1000 };

/* Catches up, and gives a reference to the resulting graph. */
typedef ks_graph *(*ks_graph_supplier)(void *data, GError **error);

/*
 * Returns the tuples (ks_tuple_text) on which the two sides seem to differ, and stops soon after
 * KS_MAX_DIFFERENCES. They are only suspects, because the store changes during the comparison.
 * Besides them, it needs 8 bytes for each tuple.
 *
 * Of the tuples that `needs` leave out, it returns the first of each type and relation. The indexer
 * thus learns what it lacks, even if the change log never told of it.
 */
GPtrArray *ks_reconcile(ks_openfga_server *server, const ks_ulid *store, const ks_needs *needs,
                        ks_graph_supplier current, void *data, GError **error);
