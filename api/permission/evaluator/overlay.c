#include "api/permission/evaluator/overlay.h"

#include <string.h>

#include "api/permission/index/question.h"

static void report_undefined_user(const ks_graph *graph, const ks_reference *user, GError **error)
{
    g_autofree char *type = g_strndup(user->type.start, user->type.length);
    ks_graph_defines(graph, type, user->relation.length ? user->relation.start : NULL, error);
}

ks_overlay *ks_overlay_new(const ks_graph *graph, const char *user, GError **error)
{
    ks_reference parts;
    if (!ks_parse_user(user, &parts, error))
        return NULL;
    ks_user_form form = {ks_graph_find_name(graph, parts.type),
                         ks_graph_find_name(graph, parts.relation), ks_is_wildcard(parts.id)};
    if (parts.relation.length ? !ks_model_relation(graph->model, form.type, form.relation)
                              : !ks_model_has_type(graph->model, form.type)) {
        report_undefined_user(graph, &parts, error);
        return NULL;
    }

    ks_overlay *overlay = g_malloc0(sizeof *overlay + parts.id.length + 1);
    memcpy(overlay->user_id, parts.id.start, parts.id.length);
    ks_node node = ks_graph_node(graph, form.type, overlay->user_id);
    overlay->graph = graph;
    overlay->last_node = graph->last_node;
    overlay->user = (ks_graph_user){
        .form = form,
        .node = node ? node : KS_LAST_NODE,
        .wildcard = form.relation || form.wildcard ? 0 : ks_graph_node(graph, form.type, "*"),
    };
    return overlay;
}

void ks_overlay_free(ks_overlay *overlay)
{
    const ks_sparse_array *arrays[] = {&overlay->nodes.pages, &overlay->nodes.tags,
                                       &overlay->nodes.hashes, &overlay->forward,
                                       &overlay->reverse};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        ks_block_unref(arrays[i]->root);
    g_free(overlay);
}

ks_node ks_overlay_node(const ks_overlay *overlay, ks_name type, const char *id)
{
    if (type == overlay->user.form.type && strcmp(id, overlay->user_id) == 0)
        return overlay->user.node;
    ks_node node = ks_graph_node(overlay->graph, type, id);
    return node || overlay->last_node == overlay->graph->last_node
               ? node
               : ks_dictionary_find(&overlay->nodes, type, id, strlen(id));
}

const char *ks_overlay_node_id(const ks_overlay *overlay, ks_node node)
{
    if (node <= overlay->graph->last_node)
        return ks_graph_node_id(overlay->graph, node);
    return node == KS_LAST_NODE ? overlay->user_id : ks_dictionary_text(&overlay->nodes, node);
}

static ks_node intern_node(ks_overlay *overlay, ks_name type, const char *id)
{
    ks_node node = ks_overlay_node(overlay, type, id);
    if (node)
        return node;
    ks_dictionary_add(&overlay->nodes, ++overlay->last_node, type, id, strlen(id));
    return overlay->last_node;
}

bool ks_overlay_add(ks_overlay *overlay, const ks_tuple_text *text, GError **error)
{
    g_assert(!text->condition);
    ks_reference user, object;
    if (!ks_parse_user(text->user, &user, error) || !ks_parse_object(text->object, &object, error))
        return false;
    g_autofree char *type = g_strndup(object.type.start, object.type.length);
    g_autofree char *user_type = g_strndup(user.type.start, user.type.length);
    g_autofree char *user_id = g_strndup(user.id.start, user.id.length);
    ks_row_relation given = {text->relation, user_type,
                             user.relation.length ? user.relation.start : NULL, user_id};
    ks_graph_row_relation resolved;
    if (!ks_row_relation_resolve(&given, type, overlay->graph, &resolved, error))
        return false;

    ks_tuple tuple = {.relation = resolved.relation->name, .user_relation = resolved.form.relation};
    tuple.object = intern_node(overlay, resolved.relation->type, object.id.start);
    tuple.user = intern_node(overlay, resolved.form.type, user_id);
    ks_tree_add(ks_edges_edit(&overlay->forward, tuple.object), ks_forward_edge(&tuple));
    ks_tree_add(ks_edges_edit(&overlay->reverse, tuple.user),
                ks_edge(tuple.user, tuple.user_relation, tuple.relation, tuple.object));
    if (resolved.form.wildcard && !overlay->user.form.wildcard &&
        ks_overlay_matches_user(overlay, resolved.form, user_id))
        overlay->user.wildcard = tuple.user;
    return true;
}

bool ks_overlay_matches_user(const ks_overlay *overlay, ks_user_form form, const char *id)
{
    ks_user_form own = overlay->user.form;
    if (form.wildcard)
        return form.type == own.type && !own.relation;
    return ks_same_form(form, own) && strcmp(id, overlay->user_id) == 0;
}

bool ks_overlay_leads_to(const ks_overlay *overlay, ks_node node)
{
    uint64_t first = ks_edge(node, 0, 0, 0), last = ks_last_edge(node, KS_LAST_NAME);
    for (ks_layer layer = 0; layer < KS_LAYERS; layer++)
        if (ks_tree_has_between(ks_overlay_reverse(overlay, layer, node), first, last))
            return true;
    return false;
}
