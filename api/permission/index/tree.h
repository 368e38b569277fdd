/*
 * An ordered set of 64-bit keys: a B+tree of copy-on-write blocks. NULL is the empty set. Most
 * sets are a single leaf, which is a sorted array of exactly their size. UINT64_MAX is no key.
 */
#pragma once

#include <stdbool.h>

#include "api/permission/index/block.h"

/* Each returns whether the set changed. */
bool ks_tree_add(ks_block **tree, uint64_t key);
bool ks_tree_remove(ks_block **tree, uint64_t key);

/* A walk over part of a set, which must not change meanwhile. */
typedef struct {
    const ks_block *tree;
    const uint64_t *at, *end; /* what is left of the current leaf */
    uint64_t last;
} ks_tree_iter;

/* The keys from `first` to `last`, both included. */
void ks_tree_iter_start(ks_tree_iter *range, const ks_block *tree, uint64_t first, uint64_t last);

static inline bool ks_tree_iter_next(ks_tree_iter *range, uint64_t *key)
{
    if (range->at == range->end || *range->at > range->last)
        return false;
    *key = *range->at++;
    if (range->at == range->end && range->tree->shape == KS_BRANCH)
        ks_tree_iter_start(range, range->tree, *key + 1, range->last);
    return true;
}

static inline bool ks_tree_has_between(const ks_block *tree, uint64_t first, uint64_t last)
{
    ks_tree_iter range;
    ks_tree_iter_start(&range, tree, first, last);
    return range.at != range.end && *range.at <= last;
}

static inline bool ks_tree_has(const ks_block *tree, uint64_t key)
{
    return ks_tree_has_between(tree, key, key);
}
