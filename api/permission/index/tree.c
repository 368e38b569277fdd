#include "api/permission/index/tree.h"

#include <glib.h>
#include <string.h>

enum { LEAF_KEYS = 128 };

/* No child is empty. Small children are not merged, because a leaf shrinks with its keys anyway. */
typedef struct {
    ks_block *children[KS_FANOUT];
    uint64_t lower_bounds[KS_FANOUT]; /* Child i holds no smaller key. The first is unused. */
    size_t count;
} branch;

static size_t leaf_count(const ks_block *leaf)
{
    return ks_block_size(leaf) / sizeof(uint64_t);
}

static uint64_t *edit_leaf(ks_block **slot, size_t count)
{
    return ks_block_edit(slot, KS_LEAF, count * sizeof(uint64_t));
}

static branch *edit_branch(ks_block **slot)
{
    return ks_block_edit(slot, KS_BRANCH, sizeof(branch));
}

/* This binary search compiles without a jump on the comparison, which no CPU could predict. */
static size_t count_below(const uint64_t *keys, size_t count, uint64_t key)
{
    if (count == 0)
        return 0;
    size_t low = 0;
    for (size_t half; (half = count / 2); count -= half)
        low = keys[low + half] < key ? low + half : low;
    return low + (keys[low] < key);
}

static size_t child_for(const branch *parent, uint64_t key)
{
    return count_below(parent->lower_bounds + 1, parent->count - 1, key + 1);
}

static void seek(ks_tree_iter *iter, const ks_block *block, uint64_t key)
{
    if (block->kind == KS_LEAF) {
        iter->at = block->data + count_below(block->data, leaf_count(block), key);
        iter->end = block->data + leaf_count(block);
        return;
    }
    const branch *parent = (const branch *)block->data;
    for (size_t i = child_for(parent, key); iter->at == iter->end && i < parent->count; i++)
        seek(iter, parent->children[i], key);
}

void ks_tree_iter_start(ks_tree_iter *iter, const ks_block *tree, uint64_t first, uint64_t last)
{
    *iter = (ks_tree_iter){.tree = tree, .last = last};
    if (tree)
        seek(iter, tree, first);
}

static bool is_full(const ks_block *block)
{
    if (block && block->kind == KS_BRANCH)
        return ((const branch *)block->data)->count == KS_FANOUT;
    return leaf_count(block) == LEAF_KEYS;
}

/* Moves the upper half of the full block in *slot to *upper, and returns its lower bound. */
static uint64_t split_block(ks_block **slot, ks_block **upper)
{
    g_assert(is_full(*slot) && !*upper);
    if ((*slot)->kind == KS_LEAF) {
        const size_t half = LEAF_KEYS / 2;
        memcpy(edit_leaf(upper, half), (*slot)->data + half, half * sizeof(uint64_t));
        edit_leaf(slot, half);
        return (*upper)->data[0];
    }
    branch *from = edit_branch(slot), *to = edit_branch(upper);
    from->count = to->count = KS_FANOUT / 2;
    for (size_t i = 0; i < to->count; i++) {
        to->children[i] = g_steal_pointer(&from->children[from->count + i]);
        to->lower_bounds[i] = from->lower_bounds[from->count + i];
    }
    return to->lower_bounds[0];
}

static void split_child(branch *parent, size_t child)
{
    g_assert(parent->count < KS_FANOUT);
    for (size_t i = parent->count++; i > child + 1; i--) {
        parent->children[i] = g_steal_pointer(&parent->children[i - 1]);
        parent->lower_bounds[i] = parent->lower_bounds[i - 1];
    }
    parent->lower_bounds[child + 1] =
        split_block(&parent->children[child], &parent->children[child + 1]);
}

bool ks_tree_add(ks_block **tree, uint64_t key)
{
    g_assert(key != UINT64_MAX);
    if (ks_tree_has(*tree, key))
        return false;
    if (is_full(*tree)) {
        ks_block *only_child = g_steal_pointer(tree);
        *edit_branch(tree) = (branch){.children = {only_child}, .count = 1};
    }

    ks_block **slot = tree;
    while (*slot && (*slot)->kind == KS_BRANCH) {
        branch *parent = edit_branch(slot);
        if (is_full(parent->children[child_for(parent, key)]))
            split_child(parent, child_for(parent, key));
        slot = &parent->children[child_for(parent, key)];
    }

    size_t count = leaf_count(*slot);
    uint64_t *keys = edit_leaf(slot, count + 1);
    size_t at = count_below(keys, count, key);
    memmove(keys + at + 1, keys + at, (count - at) * sizeof key);
    keys[at] = key;
    return true;
}

static void remove_present(ks_block **slot, uint64_t key)
{
    if ((*slot)->kind == KS_LEAF) {
        size_t count = leaf_count(*slot);
        uint64_t *keys = edit_leaf(slot, count);
        size_t at = count_below(keys, count, key);
        g_assert(at < count && keys[at] == key);
        memmove(keys + at, keys + at + 1, (count - at - 1) * sizeof key);
        edit_leaf(slot, count - 1);
        return;
    }

    branch *parent = edit_branch(slot);
    size_t child = child_for(parent, key);
    remove_present(&parent->children[child], key);
    if (parent->children[child])
        return;
    parent->count--;
    for (size_t i = child; i < parent->count; i++) {
        parent->children[i] = g_steal_pointer(&parent->children[i + 1]);
        parent->lower_bounds[i] = parent->lower_bounds[i + 1];
    }
    if (parent->count == 1) {
        ks_block *only_child = g_steal_pointer(&parent->children[0]);
        ks_block_unref(*slot);
        *slot = only_child;
    }
}

bool ks_tree_remove(ks_block **tree, uint64_t key)
{
    if (!ks_tree_has(*tree, key))
        return false;
    remove_present(tree, key);
    return true;
}
