/*
 * An overlay is a graph as one request sees it: with its user, and with the contextual tuples that
 * it adds. For this folder only. An overlay borrows its graph, and belongs to one thread.
 *
 * The contextual tuples form a second layer of edges. Objects that only they mention are numbered
 * on from the graph's last node.
 */
#pragma once

#include "api/permission/index/graph_internal.h"

typedef enum { KS_STORED, KS_CONTEXTUAL, KS_LAYERS } ks_layer;

typedef struct {
    ks_user_form form;
    ks_node node;     /* This is KS_LAST_NODE if no stored tuple mentions the user. */
    ks_node wildcard; /* This is the node of type:* if that covers the user, or else 0. */
} ks_graph_user;

typedef struct {
    const ks_graph *graph;
    ks_graph_user user;
    ks_dictionary nodes;
    ks_node last_node;
    ks_sparse_array forward, reverse;
    char user_id[];
} ks_overlay;

/* Fails if the model cannot have such a user. */
ks_overlay *ks_overlay_new(const ks_graph *graph, const char *user, GError **error);
void ks_overlay_free(ks_overlay *overlay);

/* Fails with INVALID if the tuple could not be written to the store. */
bool ks_overlay_add(ks_overlay *overlay, const ks_tuple_text *text, GError **error);

/* Returns 0 for an object that is not the user and that no tuple mentions. */
ks_node ks_overlay_node(const ks_overlay *overlay, ks_name type, const char *id);
const char *ks_overlay_node_id(const ks_overlay *overlay, ks_node node);

static inline ks_name ks_overlay_node_type(const ks_overlay *overlay, ks_node node)
{
    if (node <= overlay->graph->last_node)
        return ks_graph_node_type(overlay->graph, node);
    return node == KS_LAST_NODE ? overlay->user.form.type
                                : ks_dictionary_tag(&overlay->nodes, node);
}

static inline const ks_block *ks_overlay_forward(const ks_overlay *overlay, ks_layer layer,
                                                 ks_node node)
{
    return ks_edges_of(layer == KS_STORED ? &overlay->graph->forward : &overlay->forward, node);
}

static inline const ks_block *ks_overlay_reverse(const ks_overlay *overlay, ks_layer layer,
                                                 ks_node node)
{
    return ks_edges_of(layer == KS_STORED ? &overlay->graph->reverse : &overlay->reverse, node);
}

/* Tells whether a user of this form and id is the overlay's user, or a wildcard that covers it. */
bool ks_overlay_matches_user(const ks_overlay *overlay, ks_user_form form, const char *id);

/* Tells whether some tuple has the node as its user, or as the object of its userset. */
bool ks_overlay_leads_to(const ks_overlay *overlay, ks_node node);

/*
 * A goal is a relation on one object. It is packed into a pointer, so that a GHashTable with
 * ks_goal_hash() can hold it without an allocation or an equal function.
 */
G_STATIC_ASSERT(sizeof(gpointer) >= sizeof(uint64_t));

static inline gpointer ks_goal(ks_node object, uint32_t relation)
{
    return GSIZE_TO_POINTER((uint64_t)relation << 32 | object);
}

static inline guint ks_goal_hash(gconstpointer goal)
{
    return (guint)GPOINTER_TO_SIZE(goal) * 61 + (guint)(GPOINTER_TO_SIZE(goal) >> 32);
}
