#include "api/permission/index/conditional_tuples.h"

#include "api/permission/index/graph_internal.h"

G_STATIC_ASSERT(sizeof(ks_tuple) == 2 * sizeof(ks_node) + 2 * sizeof(ks_name));

void ks_conditional_tuples_visit_roots(const ks_conditional_tuples *set,
                                       void (*visit)(ks_block *root))
{
    const ks_sparse_array *arrays[] = {&set->forward, &set->numbers.pages, &set->numbers.tags,
                                       &set->numbers.hashes, &set->conditions};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        visit(arrays[i]->root);
}

static uint32_t number_of(const ks_conditional_tuples *set, const ks_tuple *tuple)
{
    return ks_dictionary_find(&set->numbers, 0, (const char *)tuple, sizeof *tuple);
}

const ks_tuple_condition *ks_conditional_tuples_find(const ks_conditional_tuples *set,
                                                     const ks_tuple *tuple)
{
    uint32_t number = set->count ? number_of(set, tuple) : 0;
    return number ? (const void *)ks_sparse_array_get(&set->conditions, number)->data : NULL;
}

static bool is_unreadable(const json_t *context)
{
    return context && !json_is_null(context) && !json_is_object(context);
}

void ks_conditional_tuples_add(ks_conditional_tuples *set, const ks_tuple *tuple, uint32_t number,
                               ks_name condition, const json_t *context)
{
    ks_tree_add(ks_edges_edit(&set->forward, tuple->object), ks_forward_edge(tuple));
    ks_dictionary_add(&set->numbers, number, 0, (const char *)tuple, sizeof *tuple);
    /* A context points into itself. That is safe, because this block is never edited again. */
    ks_tuple_condition *stored =
        ks_block_edit(ks_sparse_array_edit(&set->conditions, number), KS_LEAF,
                      offsetof(ks_tuple_condition, context) + ks_cel_context_size(context));
    stored->name = condition;
    stored->is_unreadable = is_unreadable(context);
    ks_cel_context_init(&stored->context, context);
    set->count++;
}

uint32_t ks_conditional_tuples_remove(ks_conditional_tuples *set, const ks_tuple *tuple)
{
    uint32_t number = number_of(set, tuple);
    g_assert(number);
    ks_tree_remove(ks_edges_edit(&set->forward, tuple->object), ks_forward_edge(tuple));
    ks_dictionary_remove(&set->numbers, number);
    ks_block_edit(ks_sparse_array_edit(&set->conditions, number), KS_LEAF, 0);
    set->count--;
    return number;
}

bool ks_tuple_condition_is(const ks_tuple_condition *condition, ks_name name, const json_t *context)
{
    g_autofree ks_cel_context *other = ks_cel_context_new(context);
    return condition->name == name && condition->is_unreadable == is_unreadable(context) &&
           ks_cel_context_equal(&condition->context, other);
}
