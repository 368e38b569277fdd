/*
 * Describes the inside of a graph, for the code that builds, compares and evaluates graphs.
 *
 * Each tuple is stored twice, as an edge from its object and as an edge from its user. The edges
 * of 16 consecutive nodes share one tree, in which an edge is one key:
 *
 *                4 bits        14 bits         14 bits         32 bits
 *     forward    object % 16   relation        user_relation   user
 *     reverse    user % 16     user_relation   relation        object
 *
 * So a tuple takes 16 bytes, and each thing that the evaluator asks for (one tuple, the usersets
 * of a relation, the objects on which a group has a relation) is one range of keys.
 *
 * A tuple with a condition has its forward edge in `conditional` instead. Its reverse edge lies
 * among the others, so a search for candidates takes it to be true.
 */
#pragma once

#include "api/permission/index/conditional_tuples.h"
#include "api/permission/index/graph.h"
#include "api/permission/index/model.h"
#include "api/permission/index/tree.h"

enum { KS_TREE_NODES = 16, KS_NAME_BITS = 14, KS_LAST_NAME = (1 << KS_NAME_BITS) - 1 };

/* No stored node has this number, so it can stand for a user that no tuple mentions. */
#define KS_LAST_NODE UINT32_MAX

typedef struct {
    ks_tuple tuple;
    int64_t time;
} ks_arrival;

struct ks_graph {
    atomic_uint references;
    ks_model *model;
    ks_dictionary names;
    ks_dictionary nodes; /* Each node is tagged with its type. */
    ks_sparse_array forward, reverse;
    ks_conditional_tuples conditional;
    ks_sparse_array arrivals;    /* Each ks_arrival_bucket() has an array of ks_arrival. */
    ks_sparse_array node_counts; /* Each type has a count of its nodes. */
    size_t tuple_count, arrival_count;
    ks_node last_node; /* This is the highest number so far. Freed numbers are used again. */
    /* The follower raises this to the start of each catch-up that ends with this graph. */
    _Atomic int64_t current_at;
};

/* Returns a new graph that shares all blocks with `graph`. Editing it leaves `graph` as it is. */
ks_graph *ks_graph_copy(const ks_graph *graph);

ks_name ks_graph_find_name(const ks_graph *graph, ks_slice text);
ks_node ks_graph_find_node(const ks_graph *graph, const ks_reference *reference);

/* Tells whether the graph holds the tuple with any condition or none, and gives its numbers. */
bool ks_graph_find_tuple(const ks_graph *graph, const ks_tuple_text *text, ks_tuple *tuple);

/* Does the same, but the condition and its context must be the same too. */
bool ks_graph_find_exact_tuple(const ks_graph *graph, const ks_tuple_text *text, ks_tuple *tuple);

/* Visits the tuples that ks_graph_each_tuple() leaves out. */
void ks_graph_each_conditional_tuple(const ks_graph *graph, ks_tuple_visitor visit, void *data);

/* Returns the tuple as text without its condition, for g_free(). */
ks_tuple_text *ks_graph_tuple_text(const ks_graph *graph, const ks_tuple *tuple);

static inline const ks_block *ks_edges_of(const ks_sparse_array *edges, ks_node node)
{
    return ks_sparse_array_get(edges, node / KS_TREE_NODES);
}

static inline ks_block **ks_edges_edit(ks_sparse_array *edges, ks_node node)
{
    return ks_sparse_array_edit(edges, node / KS_TREE_NODES);
}

static inline uint64_t ks_edge(ks_node from, ks_name major, ks_name minor, ks_node to)
{
    uint64_t key = from % KS_TREE_NODES;
    return ((key << KS_NAME_BITS | major) << KS_NAME_BITS | minor) << 32 | to;
}

static inline uint64_t ks_last_edge(ks_node from, ks_name major)
{
    return ks_edge(from, major, KS_LAST_NAME, KS_LAST_NODE);
}

static inline ks_name ks_edge_major(uint64_t edge)
{
    return edge >> (32 + KS_NAME_BITS) & KS_LAST_NAME;
}

static inline ks_name ks_edge_minor(uint64_t edge)
{
    return edge >> 32 & KS_LAST_NAME;
}

static inline uint64_t ks_forward_edge(const ks_tuple *tuple)
{
    return ks_edge(tuple->object, tuple->relation, tuple->user_relation, tuple->user);
}

static inline ks_tuple ks_forward_tuple(ks_node object, uint64_t edge)
{
    return (ks_tuple){object, (ks_node)edge, ks_edge_major(edge), ks_edge_minor(edge)};
}

static inline uint32_t ks_arrival_bucket(const ks_tuple *tuple)
{
    return (tuple->object * 31 + tuple->user) % (KS_FANOUT * KS_FANOUT);
}

/* Returns the index of the tuple in its bucket, or -1. */
ptrdiff_t ks_arrival_find(const ks_block *bucket, const ks_tuple *tuple);
