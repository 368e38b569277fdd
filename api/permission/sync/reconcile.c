#include "api/permission/sync/reconcile.h"

#include "api/permission/index/graph_internal.h"

typedef struct {
    ks_graph *first;      /* when the Read began */
    ks_graph *newest;     /* explains most differences from `first`: they were changes */
    ks_sparse_array seen; /* the forward edges of `first` that the Read has met */
    GPtrArray *suspects;
} comparison;

static bool has_room(const comparison *c)
{
    return c->suspects->len <= KS_MAX_DIFFERENCES;
}

static bool note_stored(const ks_tuple_text *text, void *data, GError **error G_GNUC_UNUSED)
{
    comparison *c = data;
    ks_tuple tuple;
    ks_reference part;
    if (ks_graph_find_tuple(c->first, text, &tuple))
        ks_tree_add(ks_edges_edit(&c->seen, tuple.object), ks_forward_edge(&tuple));
    else if (!ks_graph_find_tuple(c->newest, text, &tuple) &&
             ks_parse_user(text->user, &part, NULL) && ks_parse_object(text->object, &part, NULL))
        g_ptr_array_add(c->suspects, ks_tuple_text_copy(text));
    return true;
}

static bool note_indexed(const ks_tuple *tuple, void *data)
{
    comparison *c = data;
    if (ks_tree_has(ks_edges_of(&c->seen, tuple->object), ks_forward_edge(tuple)))
        return true;
    g_autofree ks_tuple_text *text = ks_graph_tuple_text(c->first, tuple);
    if (ks_graph_find_tuple(c->newest, text, &(ks_tuple){0}))
        g_ptr_array_add(c->suspects, g_steal_pointer(&text));
    return has_room(c);
}

static bool compare(comparison *c, ks_openfga_client *client, const ks_ulid *store,
                    ks_graph_source newest, void *data, GError **error)
{
    g_autofree char *token = NULL;
    do {
        ks_graph_unref(c->newest);
        c->newest = newest(data);
        if (!c->first || !c->newest)
            return ks_permission_fail(error, KS_PERMISSION_ERROR_NO_INDEX, "there is no index");
        if (!ks_store_read(client, store, &token, note_stored, c, error))
            return false;
    } while (token && has_room(c));
    ks_graph_each_tuple(c->first, note_indexed, c);
    return true;
}

GPtrArray *ks_reconcile(ks_openfga_client *client, const ks_ulid *store, ks_graph_source newest,
                        void *data, GError **error)
{
    comparison c = {.first = newest(data), .suspects = g_ptr_array_new_with_free_func(g_free)};
    if (!compare(&c, client, store, newest, data, error))
        g_clear_pointer(&c.suspects, g_ptr_array_unref);
    ks_block_unref(c.seen.root);
    ks_graph_unref(c.first);
    ks_graph_unref(c.newest);
    return c.suspects;
}
