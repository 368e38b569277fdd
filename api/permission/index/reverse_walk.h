/* The user that an evaluator asks about, in a graph's numbers. For this folder only. */
#pragma once

#include "api/permission/index/graph_internal.h"

typedef struct {
    ks_user_form form;
    ks_node node;     /* KS_LAST_NODE if no tuple mentions it */
    ks_node wildcard; /* type:*, if that stands for this user too; else 0 */
} ks_graph_user;

/* ks_evaluator_candidates(), except that `nodes` may receive KS_LAST_NODE. */
bool ks_reverse_walk(const ks_graph_user *asked, const ks_graph *graph, const ks_relation *target,
                     size_t cap, GArray *nodes);

/* A relation on one object, as a key for a GHashTable with ks_goal_hash() and no equal function. */
G_STATIC_ASSERT(sizeof(gpointer) >= sizeof(uint64_t));

static inline gpointer ks_goal(ks_node object, ks_name relation)
{
    return GSIZE_TO_POINTER((uint64_t)relation << 32 | object);
}

static inline guint ks_goal_hash(gconstpointer goal)
{
    return (guint)GPOINTER_TO_SIZE(goal) * 61 + (guint)(GPOINTER_TO_SIZE(goal) >> 32);
}
