/* Compares an index with a full Read of its store, to find what the change log did not tell. */
#pragma once

#include "api/permission/openfga/store.h"

enum { KS_MAX_DIFFERENCES = 10000 };

/* Gives a reference to the newest graph, or NULL if there is no index any more. */
typedef ks_graph *(*ks_graph_source)(void *data);

/*
 * The tuples (ks_tuple_text) that only one side seems to have; it stops soon after
 * KS_MAX_DIFFERENCES. They are doubts and not facts, because the store changes meanwhile. Besides
 * them it needs 8 bytes a tuple.
 */
GPtrArray *ks_reconcile(ks_openfga_client *client, const ks_ulid *store, ks_graph_source newest,
                        void *data, GError **error);
