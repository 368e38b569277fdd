/*
 * Finds a user's candidates by walking the tuples backwards, from the user to objects. For this
 * folder only. A walk borrows its graph and keeps no state between calls.
 */
#pragma once

#include "api/permission/index/graph_internal.h"

/* This is the user that an evaluator asks about, in the numbers of its graph. */
typedef struct {
    ks_user_form form;
    ks_node node;     /* This is KS_LAST_NODE if no tuple mentions the user. */
    ks_node wildcard; /* This is the node of type:* if that covers the user, or else 0. */
} ks_graph_user;

/* Does what ks_evaluator_candidates() describes, except that `nodes` may receive KS_LAST_NODE. */
bool ks_reverse_walk(const ks_graph_user *user, const ks_graph *graph, const ks_relation *target,
                     size_t cap, GArray *nodes);

/*
 * A goal is a relation on one object. It is packed into a pointer, so that a GHashTable with
 * ks_goal_hash() can hold it without an allocation or an equal function.
 */
G_STATIC_ASSERT(sizeof(gpointer) >= sizeof(uint64_t));

static inline gpointer ks_goal(ks_node object, ks_name relation)
{
    return GSIZE_TO_POINTER((uint64_t)relation << 32 | object);
}

static inline guint ks_goal_hash(gconstpointer goal)
{
    return (guint)GPOINTER_TO_SIZE(goal) * 61 + (guint)(GPOINTER_TO_SIZE(goal) >> 32);
}
