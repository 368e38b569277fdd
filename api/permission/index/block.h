/*
 * Copy-on-write memory, from which every part of a graph is made.
 *
 * A block is counted by reference. It may begin with links to other blocks, each of which it holds
 * a reference to. A writer reaches a block by editing every block on the way down to it, which
 * copies those that a snapshot shares; so a change costs one path, and what a snapshot can see is
 * never written to. Any thread may read or release blocks; one thread edits.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { KS_LINK_BITS = 6, KS_LINKS = 1 << KS_LINK_BITS };

typedef enum {
    KS_LEAF,
    KS_BRANCH /* begins with KS_LINKS links, which may be NULL */
} ks_block_kind;

typedef struct {
    atomic_uint references;
    unsigned size : 31;
    unsigned shape : 1;
    uint64_t data[];
} ks_block;

ks_block *ks_block_ref(ks_block *block);
void ks_block_unref(ks_block *block);

/*
 * Makes *slot a block of `size` bytes that nothing else refers to, and returns its data. What fits
 * is kept, and new bytes are zero. A size of 0 empties the slot.
 */
void *ks_block_edit(ks_block **slot, ks_block_kind shape, size_t size);

static inline size_t ks_block_size(const ks_block *block)
{
    return block ? block->size : 0;
}

static inline ks_block *const *ks_block_links(const ks_block *branch)
{
    return (ks_block *const *)branch->data;
}

/* A sparse array of blocks. All zeros is empty; to copy one, take a reference to its root. */
typedef struct {
    ks_block *root;
    unsigned bits; /* of an index that the levels so far can tell apart */
} ks_sparse_array;

/* The slot for `index`, ready for ks_block_edit() until the table is next used. */
ks_block **ks_sparse_array_edit(ks_sparse_array *table, uint32_t index);

static inline const ks_block *ks_sparse_array_get(const ks_sparse_array *table, uint32_t index)
{
    const ks_block *block = (uint64_t)index >> table->bits ? NULL : table->root;
    for (unsigned bits = table->bits; block && bits;) {
        bits -= KS_LINK_BITS;
        block = ks_block_links(block)[(index >> bits) % KS_LINKS];
    }
    return block;
}
