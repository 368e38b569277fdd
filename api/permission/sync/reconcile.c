#include "api/permission/sync/reconcile.h"

#include "api/permission/index/graph_internal.h"
#include "api/permission/sources/registry.h"

typedef struct {
    ks_graph *first;      /* This is the index as it was when the read began. */
    ks_graph *current;    /* Where it differs from `first`, the log has told of a change. */
    ks_sparse_array seen; /* These are the forward edges of `first` that the read has met. */
    const ks_needs *needs;
    ks_tuple_filter *filter;
    GPtrArray *unneeded;
    GPtrArray *suspects;
    GPtrArray *conditions; /* These keep the conditions of the last batch's suspects. */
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
    bool is_first_of_kind = !ks_tuple_filter_has_dropped(c->filter, text);
    bool is_known = ks_graph_find_tuple(c->first, text, &tuple);
    if (is_known)
        ks_tree_add(ks_edges_edit(&c->seen, tuple.object), ks_forward_edge(&tuple));
    if (!is_known && !ks_tuple_filter_keeps(c->filter, text)) {
        if (is_first_of_kind)
            g_ptr_array_add(c->unneeded, ks_tuple_text_copy(text));
        return true;
    }
    bool has_conditions = text->condition || c->first->conditional.count;
    if (is_known && (!has_conditions || ks_graph_find_exact_tuple(c->first, text, &tuple)))
        return true;
    if (ks_parse_user(text->user, &part, NULL) && ks_parse_relation(text->relation, NULL) &&
        ks_parse_object(text->object, &part, NULL)) {
        g_ptr_array_add(c->suspects, ks_tuple_text_copy(text));
        g_ptr_array_add(c->conditions, json_incref(text->condition));
    }
    return true;
}

static bool check_indexed(const ks_tuple *tuple, void *data)
{
    comparison *c = data;
    if (ks_tree_has(ks_edges_of(&c->seen, tuple->object), ks_forward_edge(tuple)))
        return true;
    g_autofree ks_tuple_text *text = ks_graph_tuple_text(c->first, tuple);
    if (ks_graph_find_tuple(c->current, text, &(ks_tuple){0}))
        g_ptr_array_add(c->suspects, g_steal_pointer(&text));
    return has_room(c);
}

/* A tuple that was written during the read is no suspect, so this catches up before judging. */
static bool drop_explained(comparison *c, guint first, ks_graph_supplier current, void *data,
                           GError **error)
{
    ks_graph_unref(c->current);
    c->current = current(data, error);
    for (guint i = c->suspects->len; c->current && i-- > first;) {
        ks_tuple_text stored = *(ks_tuple_text *)c->suspects->pdata[i];
        stored.condition = c->conditions->pdata[i - first];
        if (ks_graph_find_exact_tuple(c->current, &stored, &(ks_tuple){0}))
            g_ptr_array_remove_index_fast(c->suspects, i);
    }
    g_ptr_array_set_size(c->conditions, 0);
    return c->current != NULL;
}

static bool compare(comparison *c, ks_tuple_source *source, ks_graph_supplier current, void *data,
                    GError **error)
{
    c->first = current(data, error);
    if (!c->first || !source->type->begin_read(source, error))
        return false;
    c->filter = ks_tuple_filter_new(c->needs, c->first);
    for (ks_read_progress progress = {0}; !progress.is_done;) {
        guint before = c->suspects->len;
        if (!source->type->read_tuples(source, check_stored, c, &progress, error))
            return false;
        if ((progress.is_done || c->suspects->len > before) &&
            !drop_explained(c, before, current, data, error))
            return false;
        if (!has_room(c))
            return true;
    }
    ks_graph_each_tuple(c->first, check_indexed, c);
    ks_graph_each_conditional_tuple(c->first, check_indexed, c);
    return true;
}

static void release_json(void *json)
{
    json_decref(json);
}

GPtrArray *ks_reconcile(ks_openfga_server *server, const ks_ulid *store, const ks_needs *needs,
                        ks_graph_supplier current, void *data, GError **error)
{
    g_autoptr(ks_tuple_source) source = ks_tuple_source_open(server, error);
    if (!source)
        return NULL;
    source->model.store = *store;
    g_autoptr(GPtrArray) conditions = g_ptr_array_new_with_free_func(release_json);
    comparison c = {.needs = needs,
                    .unneeded = g_ptr_array_new_with_free_func(g_free),
                    .suspects = g_ptr_array_new_with_free_func(g_free),
                    .conditions = conditions};
    if (!compare(&c, source, current, data, error))
        g_clear_pointer(&c.suspects, g_ptr_array_unref);
    while (c.suspects && c.unneeded->len && c.suspects->len < KS_MAX_DIFFERENCES)
        g_ptr_array_add(c.suspects, g_ptr_array_steal_index_fast(c.unneeded, 0));
    g_ptr_array_unref(c.unneeded);
    g_clear_pointer(&c.filter, ks_tuple_filter_free);
    ks_block_unref(c.seen.root);
    ks_graph_unref(c.first);
    ks_graph_unref(c.current);
    return c.suspects;
}
