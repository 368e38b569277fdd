#include "api/permission/sync/reconcile.h"

#include "api/permission/index/graph_internal.h"
#include "api/permission/sources/registry.h"

typedef struct {
    ks_graph *first;      /* This is the index as it was when the read began. */
    ks_graph *newest;     /* Where it differs from `first`, the log has told of a change. */
    ks_sparse_array seen; /* These are the forward edges of `first` that the read has met. */
    GPtrArray *suspects;
} comparison;

static bool has_room(const comparison *c)
{
    return c->suspects->len <= KS_MAX_DIFFERENCES;
}

static bool check_stored(const ks_tuple_text *text, G_GNUC_UNUSED int64_t arrival, void *data,
                         G_GNUC_UNUSED GError **error)
{
    comparison *c = data;
    ks_tuple tuple;
    ks_reference part;
    if (ks_graph_find_tuple(c->first, text, &tuple))
        ks_tree_add(ks_edges_edit(&c->seen, tuple.object), ks_forward_edge(&tuple));
    else if (!ks_graph_find_tuple(c->newest, text, &tuple) &&
             ks_parse_user(text->user, &part, NULL) && ks_parse_relation(text->relation, NULL) &&
             ks_parse_object(text->object, &part, NULL))
        g_ptr_array_add(c->suspects, ks_tuple_text_copy(text));
    return true;
}

static bool check_indexed(const ks_tuple *tuple, void *data)
{
    comparison *c = data;
    if (ks_tree_has(ks_edges_of(&c->seen, tuple->object), ks_forward_edge(tuple)))
        return true;
    g_autofree ks_tuple_text *text = ks_graph_tuple_text(c->first, tuple);
    if (ks_graph_find_tuple(c->newest, text, &(ks_tuple){0}))
        g_ptr_array_add(c->suspects, g_steal_pointer(&text));
    return has_room(c);
}

static bool compare(comparison *c, ks_tuple_source *source, ks_graph_supplier newest, void *data,
                    GError **error)
{
    if (!source->type->begin_read(source, error))
        return false;
    for (ks_read_progress progress = {0}; !progress.is_done && has_room(c);) {
        ks_graph_unref(c->newest);
        c->newest = newest(data);
        if (!c->first || !c->newest)
            return ks_permission_fail(error, KS_PERMISSION_ERROR_NO_INDEX, "there is no index");
        if (!source->type->read_tuples(source, check_stored, c, &progress, error))
            return false;
    }
    ks_graph_each_tuple(c->first, check_indexed, c);
    return true;
}

GPtrArray *ks_reconcile(ks_openfga_server *server, const ks_ulid *store, ks_graph_supplier newest,
                        void *data, GError **error)
{
    g_autoptr(ks_tuple_source) source = ks_tuple_source_open(server, error);
    if (!source)
        return NULL;
    source->model.store = *store;
    comparison c = {.first = newest(data), .suspects = g_ptr_array_new_with_free_func(g_free)};
    if (!compare(&c, source, newest, data, error))
        g_clear_pointer(&c.suspects, g_ptr_array_unref);
    ks_block_unref(c.seen.root);
    ks_graph_unref(c.first);
    ks_graph_unref(c.newest);
    return c.suspects;
}
