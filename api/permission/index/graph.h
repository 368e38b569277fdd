/*
 * A graph is one snapshot of an OpenFGA store: its model and all its tuples. It never changes,
 * so any number of threads may read it without locks, for as long as they hold a reference.
 */
#pragma once

#include "api/permission/index/types.h"

ks_graph *ks_graph_ref(ks_graph *graph);
void ks_graph_unref(ks_graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_graph, ks_graph_unref)

ks_name ks_graph_name(const ks_graph *graph, const char *text);
const char *ks_graph_name_text(const ks_graph *graph, ks_name name);
ks_node ks_graph_node(const ks_graph *graph, ks_name type, const char *id);
ks_name ks_graph_node_type(const ks_graph *graph, ks_node node);
const char *ks_graph_node_id(const ks_graph *graph, ks_node node);

/*
 * Loads what checks of the next few objects will read into the CPU's cache, and returns how many
 * that are. Their ids lie `stride` apart, and some may be NULL.
 */
size_t ks_graph_prefetch(const ks_graph *graph, ks_name type, const char *const *ids, size_t stride,
                         size_t count);

/* Returns how many objects and users of a type the tuples mention. */
size_t ks_graph_node_count(const ks_graph *graph, ks_name type);

/* Fails with INVALID unless the model has `type`, and `relation` on it if that is not NULL. */
bool ks_graph_defines(const ks_graph *graph, const char *type, const char *relation,
                      GError **error);

/* Tells whether the outcomes of some relation of the type can depend on a conditional tuple. */
bool ks_graph_type_reaches_condition(const ks_graph *graph, const char *type);

/* This and the four functions below it see only the tuples that have no condition. */
bool ks_graph_has(const ks_graph *graph, const ks_tuple *tuple);

/*
 * The four functions below visit stored tuples, whether or not the model still allows them, until
 * the visitor returns false. Node 0 has no tuples.
 */
typedef bool (*ks_tuple_visitor)(const ks_tuple *tuple, void *data);

/* Visits all such tuples. */
void ks_graph_each_tuple(const ks_graph *graph, ks_tuple_visitor visit, void *data);

/* Visits the tuples on `object`. */
void ks_graph_tuples_on(const ks_graph *graph, ks_node object, ks_tuple_visitor visit, void *data);

/* Visits the tuples on `object` that have this relation. */
void ks_graph_tuples_with(const ks_graph *graph, ks_node object, ks_name relation,
                          ks_tuple_visitor visit, void *data);

/* Visits the tuples whose user is exactly `user`, or `user#user_relation`. */
void ks_graph_tuples_of(const ks_graph *graph, ks_node user, ks_name user_relation,
                        ks_tuple_visitor visit, void *data);

/*
 * Returns the time at which the index first saw a tuple, in monotonic microseconds. Returns 0 if
 * the index has forgotten that time, which it does soon after the configured `arrival_memory`.
 * The call costs nothing when no tuple is that new.
 */
int64_t ks_graph_arrival(const ks_graph *graph, const ks_tuple *tuple);
