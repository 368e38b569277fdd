#include "api/permission/index/graph_internal.h"

#include <string.h>

static void visit_roots(ks_graph *graph, void (*visit)(ks_block *root))
{
    const ks_sparse_array *arrays[] = {
        &graph->names.pages, &graph->names.hashes, &graph->nodes.pages, &graph->nodes.hashes,
        &graph->names.tags,  &graph->nodes.tags,   &graph->forward,     &graph->reverse,
        &graph->arrivals,    &graph->node_counts,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        visit(arrays[i]->root);
    ks_conditional_tuples_visit_roots(&graph->conditional, visit);
}

static void ref_root(ks_block *root)
{
    ks_block_ref(root);
}

ks_graph *ks_graph_copy(const ks_graph *graph)
{
    ks_graph *copy = g_memdup2(graph, sizeof *graph);
    atomic_init(&copy->references, 1);
    ks_model_ref(copy->model);
    visit_roots(copy, ref_root);
    return copy;
}

ks_graph *ks_graph_ref(ks_graph *graph)
{
    atomic_fetch_add_explicit(&graph->references, 1, memory_order_relaxed);
    return graph;
}

void ks_graph_unref(ks_graph *graph)
{
    if (!graph || atomic_fetch_sub_explicit(&graph->references, 1, memory_order_acq_rel) > 1)
        return;
    visit_roots(graph, ks_block_unref);
    ks_model_unref(graph->model);
    g_free(graph);
}

ks_name ks_graph_find_name(const ks_graph *graph, ks_slice text)
{
    return text.length ? ks_dictionary_find(&graph->names, 0, text.start, text.length) : 0;
}

ks_name ks_graph_name(const ks_graph *graph, const char *text)
{
    return ks_graph_find_name(graph, ks_slice_of(text));
}

const char *ks_graph_name_text(const ks_graph *graph, ks_name name)
{
    return ks_dictionary_text(&graph->names, name);
}

ks_node ks_graph_node(const ks_graph *graph, ks_name type, const char *id)
{
    return ks_dictionary_find(&graph->nodes, type, id, strlen(id));
}

ks_node ks_graph_find_node(const ks_graph *graph, const ks_reference *reference)
{
    return ks_dictionary_find(&graph->nodes, ks_graph_find_name(graph, reference->type),
                              reference->id.start, reference->id.length);
}

ks_name ks_graph_node_type(const ks_graph *graph, ks_node node)
{
    return ks_dictionary_tag(&graph->nodes, node);
}

const char *ks_graph_node_id(const ks_graph *graph, ks_node node)
{
    return ks_dictionary_text(&graph->nodes, node);
}

size_t ks_graph_prefetch(const ks_graph *graph, ks_name type, const char *const *ids, size_t stride,
                         size_t count)
{
    /* This many nodes stay in the cache by themselves. */
    enum { FEW_NODES = 10000 };
    if (ks_graph_node_count(graph, type) <= FEW_NODES)
        return count;
    count = MIN(count, KS_PREFETCH_COUNT);
    const char *texts[KS_PREFETCH_COUNT] = {0};
    for (size_t i = 0; i < count; i++)
        texts[i] = ids[i * stride] ? ids[i * stride] : "";
    ks_node nodes[KS_PREFETCH_COUNT];
    ks_dictionary_prefetch(&graph->nodes, type, texts, count, nodes);
    for (size_t i = 0; i < count; i++)
        ks_block_prefetch(ks_edges_of(&graph->forward, nodes[i]));
    return count;
}

size_t ks_graph_node_count(const ks_graph *graph, ks_name type)
{
    const ks_block *count = ks_sparse_array_get(&graph->node_counts, type);
    return count ? count->data[0] : 0;
}

bool ks_graph_defines(const ks_graph *graph, const char *type, const char *relation, GError **error)
{
    ks_name name = ks_graph_name(graph, type);
    if (!ks_model_has_type(graph->model, name))
        return ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID,
                                  "the model has no type \"%s\"", type);
    if (relation && !ks_model_relation(graph->model, name, ks_graph_name(graph, relation)))
        return ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID,
                                  "the model's type \"%s\" has no relation \"%s\"", type, relation);
    return true;
}

bool ks_graph_type_reaches_condition(const ks_graph *graph, const char *type)
{
    const ks_model *model = graph->model;
    ks_name type_name = model->conditional ? ks_graph_name(graph, type) : 0;
    for (size_t name = 0; type_name && name < model->name_count; name++) {
        const ks_relation *relation = ks_model_relation(model, type_name, name);
        if (relation && relation->reaches_condition)
            return true;
    }
    return false;
}

static bool is_conditional(const ks_graph *graph, const ks_tuple *tuple)
{
    return graph->conditional.count &&
           ks_tree_has(ks_edges_of(&graph->conditional.forward, tuple->object),
                       ks_forward_edge(tuple));
}

bool ks_graph_find_tuple(const ks_graph *graph, const ks_tuple_text *text, ks_tuple *tuple)
{
    ks_reference user, object;
    if (!ks_parse_user(text->user, &user, NULL) || !ks_parse_object(text->object, &object, NULL))
        return false;
    *tuple = (ks_tuple){
        .object = ks_graph_find_node(graph, &object),
        .user = ks_graph_find_node(graph, &user),
        .relation = ks_graph_name(graph, text->relation),
        .user_relation = ks_graph_find_name(graph, user.relation),
    };
    return (tuple->user_relation || !user.relation.length) &&
           (ks_graph_has(graph, tuple) || is_conditional(graph, tuple));
}

bool ks_graph_find_exact_tuple(const ks_graph *graph, const ks_tuple_text *text, ks_tuple *tuple)
{
    if (!ks_graph_find_tuple(graph, text, tuple))
        return false;
    const ks_tuple_condition *stored = ks_conditional_tuples_find(&graph->conditional, tuple);
    if (!stored || !text->condition)
        return !stored && !text->condition;
    return ks_tuple_condition_is(stored, ks_graph_name(graph, ks_tuple_text_condition(text)),
                                 ks_tuple_text_context(text));
}

static char *format_node(const ks_graph *graph, ks_node node, ks_name relation)
{
    return g_strconcat(ks_graph_name_text(graph, ks_graph_node_type(graph, node)), ":",
                       ks_graph_node_id(graph, node), relation ? "#" : "",
                       ks_graph_name_text(graph, relation), NULL);
}

bool ks_graph_has(const ks_graph *graph, const ks_tuple *tuple)
{
    return ks_tree_has(ks_edges_of(&graph->forward, tuple->object), ks_forward_edge(tuple));
}

ks_tuple_text *ks_graph_tuple_text(const ks_graph *graph, const ks_tuple *tuple)
{
    g_autofree char *user = format_node(graph, tuple->user, tuple->user_relation);
    g_autofree char *object = format_node(graph, tuple->object, 0);
    return ks_tuple_text_copy(&(ks_tuple_text){
        .user = user, .relation = ks_graph_name_text(graph, tuple->relation), .object = object});
}

static bool visit_relations(const ks_sparse_array *forward, ks_node object, ks_name first,
                            ks_name last, ks_tuple_visitor visit, void *data)
{
    ks_tree_iter iter;
    ks_tree_iter_start(&iter, ks_edges_of(forward, object), ks_edge(object, first, 0, 0),
                       ks_last_edge(object, last));
    for (uint64_t edge; ks_tree_iter_next(&iter, &edge);) {
        ks_tuple tuple = ks_forward_tuple(object, edge);
        if (!visit(&tuple, data))
            return false;
    }
    return true;
}

void ks_graph_tuples_on(const ks_graph *graph, ks_node object, ks_tuple_visitor visit, void *data)
{
    visit_relations(&graph->forward, object, 0, KS_LAST_NAME, visit, data);
}

void ks_graph_tuples_with(const ks_graph *graph, ks_node object, ks_name relation,
                          ks_tuple_visitor visit, void *data)
{
    visit_relations(&graph->forward, object, relation, relation, visit, data);
}

void ks_graph_each_tuple(const ks_graph *graph, ks_tuple_visitor visit, void *data)
{
    for (ks_node node = 1; node <= graph->last_node; node++)
        if (!visit_relations(&graph->forward, node, 0, KS_LAST_NAME, visit, data))
            return;
}

void ks_graph_each_conditional_tuple(const ks_graph *graph, ks_tuple_visitor visit, void *data)
{
    for (ks_node node = 1; graph->conditional.count && node <= graph->last_node; node++)
        if (!visit_relations(&graph->conditional.forward, node, 0, KS_LAST_NAME, visit, data))
            return;
}

void ks_graph_tuples_of(const ks_graph *graph, ks_node user, ks_name user_relation,
                        ks_tuple_visitor visit, void *data)
{
    ks_tree_iter iter;
    ks_tree_iter_start(&iter, ks_edges_of(&graph->reverse, user),
                       ks_edge(user, user_relation, 0, 0), ks_last_edge(user, user_relation));
    for (uint64_t edge; ks_tree_iter_next(&iter, &edge);) {
        ks_tuple tuple = {(ks_node)edge, user, ks_edge_minor(edge), user_relation};
        if (!is_conditional(graph, &tuple) && !visit(&tuple, data))
            return;
    }
}

ptrdiff_t ks_arrival_find(const ks_block *bucket, const ks_tuple *tuple)
{
    for (size_t i = 0; i < ks_block_size(bucket) / sizeof(ks_arrival); i++)
        if (memcmp(&((const ks_arrival *)bucket->data)[i].tuple, tuple, sizeof *tuple) == 0)
            return i;
    return -1;
}

int64_t ks_graph_arrival(const ks_graph *graph, const ks_tuple *tuple)
{
    if (graph->arrival_count == 0)
        return 0;
    const ks_block *bucket = ks_sparse_array_get(&graph->arrivals, ks_arrival_bucket(tuple));
    ptrdiff_t i = ks_arrival_find(bucket, tuple);
    return i < 0 ? 0 : ((const ks_arrival *)bucket->data)[i].time;
}
