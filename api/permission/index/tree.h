/*
 * Keeps an ordered set of 64-bit keys in a B+tree of copy-on-write blocks. Ownership and threads
 * are as in block.h. NULL is the empty set, and UINT64_MAX cannot be a key. Most sets fit in one
 * leaf, which is a sorted array of exactly their size.
 */
#pragma once

#include <stdbool.h>

#include "api/permission/index/block.h"

/* Each returns whether the set changed. */
bool ks_tree_add(ks_block **tree, uint64_t key);
bool ks_tree_remove(ks_block **tree, uint64_t key);

/* An iterator borrows its set, which must not change while it is in use. */
typedef struct {
    const ks_block *tree;
    const uint64_t *at, *end; /* These bound the unread keys of the current leaf. */
    uint64_t last;
} ks_tree_iter;

/* Starts on the keys from `first` to `last`, both included. */
void ks_tree_iter_start(ks_tree_iter *iter, const ks_block *tree, uint64_t first, uint64_t last);

static inline bool ks_tree_iter_next(ks_tree_iter *iter, uint64_t *key)
{
    if (iter->at == iter->end || *iter->at > iter->last)
        return false;
    *key = *iter->at++;
    if (iter->at == iter->end && iter->tree->kind == KS_BRANCH)
        ks_tree_iter_start(iter, iter->tree, *key + 1, iter->last);
    return true;
}

static inline bool ks_tree_has_between(const ks_block *tree, uint64_t first, uint64_t last)
{
    ks_tree_iter iter;
    ks_tree_iter_start(&iter, tree, first, last);
    return iter.at != iter.end && *iter.at <= last;
}

static inline bool ks_tree_has(const ks_block *tree, uint64_t key)
{
    return ks_tree_has_between(tree, key, key);
}
