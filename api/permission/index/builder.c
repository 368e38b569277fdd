#include "api/permission/index/builder.h"

#include "api/permission/index/compiler.h"
#include "api/permission/index/graph_internal.h"

struct ks_builder {
    ks_graph *draft;
    ks_graph *published; /* NULL once the draft differs from it */
    ks_name last_name;
    GArray *free_nodes;
    GArray *free_condition_numbers;
    GQueue arrivals; /* of ks_arrival, oldest first; some have been superseded */
};

static ks_graph *edit(ks_builder *builder)
{
    g_clear_pointer(&builder->published, ks_graph_unref);
    return builder->draft;
}

static ks_name intern_name(void *data, ks_slice text)
{
    ks_builder *builder = data;
    ks_name name = ks_graph_find_name(builder->draft, text);
    if (name || !text.length || builder->last_name == KS_LAST_NAME - 1)
        return name;
    ks_dictionary_add(&edit(builder)->names, ++builder->last_name, 0, text.start, text.length);
    return builder->last_name;
}

static uint64_t *node_count_of(ks_builder *builder, ks_name type)
{
    ks_block **slot = ks_sparse_array_edit(&edit(builder)->node_counts, type);
    return ks_block_edit(slot, KS_LEAF, sizeof(uint64_t));
}

/* Returns a number that has been freed, or else `fresh`. */
static uint32_t take_number(GArray *unused, uint32_t fresh)
{
    if (unused->len == 0)
        return fresh;
    uint32_t number = g_array_index(unused, uint32_t, unused->len - 1);
    g_array_set_size(unused, unused->len - 1);
    return number;
}

static ks_node intern_node(ks_builder *builder, ks_name type, ks_slice id)
{
    ks_node node = ks_dictionary_find(&builder->draft->nodes, type, id.start, id.length);
    if (node)
        return node;
    node = take_number(builder->free_nodes, builder->draft->last_node + 1);
    builder->draft->last_node = MAX(builder->draft->last_node, node);
    ks_dictionary_add(&edit(builder)->nodes, node, type, id.start, id.length);
    ++*node_count_of(builder, type);
    return node;
}

static void release_if_unused(ks_builder *builder, ks_node node)
{
    uint64_t first = ks_edge(node, 0, 0, 0), last = ks_last_edge(node, KS_LAST_NAME);
    if (ks_tree_has_between(ks_edges_of(&builder->draft->forward, node), first, last) ||
        ks_tree_has_between(ks_edges_of(&builder->draft->conditional.forward, node), first, last) ||
        ks_tree_has_between(ks_edges_of(&builder->draft->reverse, node), first, last))
        return;
    --*node_count_of(builder, ks_graph_node_type(builder->draft, node));
    ks_dictionary_remove(&edit(builder)->nodes, node);
    g_array_append_val(builder->free_nodes, node);
}

/* A time of 0 removes the entry. */
static void set_arrival(ks_builder *builder, const ks_tuple *tuple, int64_t time)
{
    if (ks_graph_arrival(builder->draft, tuple) == time)
        return;
    ks_graph *graph = edit(builder);
    ks_block **bucket = ks_sparse_array_edit(&graph->arrivals, ks_arrival_bucket(tuple));
    size_t count = ks_block_size(*bucket) / sizeof(ks_arrival);
    ptrdiff_t i = ks_arrival_find(*bucket, tuple);
    if (i < 0) {
        i = count++;
        graph->arrival_count++;
    }
    ks_arrival *entries = ks_block_edit(bucket, KS_LEAF, count * sizeof *entries);
    if (time) {
        entries[i] = (ks_arrival){*tuple, time};
        g_queue_push_tail(&builder->arrivals, g_memdup2(&entries[i], sizeof *entries));
    } else {
        entries[i] = entries[count - 1];
        ks_block_edit(bucket, KS_LEAF, (count - 1) * sizeof *entries);
        graph->arrival_count--;
    }
}

static uint64_t reverse_edge(const ks_tuple *tuple)
{
    return ks_edge(tuple->user, tuple->user_relation, tuple->relation, tuple->object);
}

/* The tuple must be absent. `condition` is 0 if it has none. */
static void add_edges(ks_builder *builder, const ks_tuple *tuple, ks_name condition,
                      const json_t *context)
{
    ks_graph *graph = edit(builder);
    if (condition)
        ks_conditional_tuples_add(
            &graph->conditional, tuple,
            take_number(builder->free_condition_numbers, graph->conditional.count + 1), condition,
            context);
    else
        ks_tree_add(ks_edges_edit(&graph->forward, tuple->object), ks_forward_edge(tuple));
    ks_tree_add(ks_edges_edit(&graph->reverse, tuple->user), reverse_edge(tuple));
    graph->tuple_count++;
}

/* The tuple must be present. */
static void remove_edges(ks_builder *builder, const ks_tuple *tuple)
{
    ks_graph *graph = edit(builder);
    if (ks_graph_has(graph, tuple)) {
        ks_tree_remove(ks_edges_edit(&graph->forward, tuple->object), ks_forward_edge(tuple));
    } else {
        uint32_t number = ks_conditional_tuples_remove(&graph->conditional, tuple);
        g_array_append_val(builder->free_condition_numbers, number);
    }
    ks_tree_remove(ks_edges_edit(&graph->reverse, tuple->user), reverse_edge(tuple));
    graph->tuple_count--;
}

static void store(ks_builder *builder, const ks_tuple *tuple, ks_name condition,
                  const json_t *context)
{
    const ks_tuple_condition *old = ks_conditional_tuples_find(&builder->draft->conditional, tuple);
    bool is_plain = ks_graph_has(builder->draft, tuple);
    if (old ? ks_tuple_condition_is(old, condition, context) : is_plain && !condition)
        return;
    if (old || is_plain)
        remove_edges(builder, tuple);
    add_edges(builder, tuple, condition, context);
}

ks_builder *ks_builder_new(const json_t *model, GError **error)
{
    g_autoptr(ks_builder) builder = g_new0(ks_builder, 1);
    builder->draft = g_new0(ks_graph, 1);
    atomic_init(&builder->draft->references, 1);
    builder->free_nodes = g_array_new(false, false, sizeof(ks_node));
    builder->free_condition_numbers = g_array_new(false, false, sizeof(uint32_t));
    return ks_builder_set_model(builder, model, error) ? g_steal_pointer(&builder) : NULL;
}

void ks_builder_free(ks_builder *builder)
{
    if (!builder)
        return;
    ks_graph_unref(builder->draft);
    ks_graph_unref(builder->published);
    g_array_unref(builder->free_nodes);
    g_array_unref(builder->free_condition_numbers);
    g_queue_clear_full(&builder->arrivals, g_free);
    g_free(builder);
}

bool ks_builder_set_model(ks_builder *builder, const json_t *model, GError **error)
{
    ks_model *compiled = ks_model_compile(model, intern_name, builder, error);
    if (!compiled)
        return false;
    ks_model_unref(builder->draft->model);
    edit(builder)->model = compiled;
    return true;
}

bool ks_builder_add(ks_builder *builder, const ks_tuple_text *text, int64_t arrival, GError **error)
{
    ks_reference user, object;
    if (!ks_parse_user(text->user, &user, error) || !ks_parse_relation(text->relation, error) ||
        !ks_parse_object(text->object, &object, error))
        return false;

    const char *condition_text = ks_tuple_text_condition(text);
    if (condition_text && !ks_is_name(ks_slice_of(condition_text)))
        return ks_permission_fail(
            error, KS_PERMISSION_ERROR_INVALID,
            "a condition's name has 1 to 254 characters, and no colon, # or space");

    ks_name condition = condition_text ? intern_name(builder, ks_slice_of(condition_text)) : 0;
    ks_name user_type = intern_name(builder, user.type);
    ks_name object_type = intern_name(builder, object.type);
    ks_tuple tuple = {
        .relation = intern_name(builder, ks_slice_of(text->relation)),
        .user_relation = intern_name(builder, user.relation),
    };
    if (!user_type || !object_type || !tuple.relation || (condition_text && !condition) ||
        (user.relation.length && !tuple.user_relation))
        return ks_permission_fail(error, KS_PERMISSION_ERROR_NO_INDEX,
                                  "there are more than %d names of types and relations",
                                  KS_LAST_NAME - 1);
    tuple.object = intern_node(builder, object_type, object.id);
    tuple.user = intern_node(builder, user_type, user.id);

    store(builder, &tuple, condition, ks_tuple_text_context(text));
    if (arrival)
        set_arrival(builder, &tuple, arrival);
    return true;
}

void ks_builder_remove(ks_builder *builder, const ks_tuple_text *text)
{
    ks_tuple tuple;
    if (!ks_graph_find_tuple(builder->draft, text, &tuple))
        return;
    remove_edges(builder, &tuple);
    set_arrival(builder, &tuple, 0);
    release_if_unused(builder, tuple.object);
    if (tuple.user != tuple.object)
        release_if_unused(builder, tuple.user);
}

void ks_builder_expire(ks_builder *builder, int64_t time)
{
    for (ks_arrival *old; (old = g_queue_peek_head(&builder->arrivals)) && old->time < time;) {
        if (ks_graph_arrival(builder->draft, &old->tuple) == old->time)
            set_arrival(builder, &old->tuple, 0);
        g_free(g_queue_pop_head(&builder->arrivals));
    }
}

const ks_graph *ks_builder_draft(const ks_builder *builder)
{
    return builder->draft;
}

ks_graph *ks_builder_publish(ks_builder *builder)
{
    if (!builder->published)
        builder->published = ks_graph_copy(builder->draft);
    return ks_graph_ref(builder->published);
}
