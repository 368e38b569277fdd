/*
 * Provides the copy-on-write memory from which every part of a graph is made.
 *
 * A block has a reference count. It may begin with pointers to child blocks, and holds a reference
 * to each. To change a block, a writer edits every block on the way down to it, which copies those
 * that a snapshot shares. A change therefore copies one path, and never writes to memory that a
 * snapshot can see. Any thread may read or release blocks, but only one may edit them.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { KS_FANOUT_BITS = 6, KS_FANOUT = 1 << KS_FANOUT_BITS };

typedef enum {
    KS_LEAF,
    KS_BRANCH /* The block begins with KS_FANOUT children, which may be NULL. */
} ks_block_kind;

typedef struct {
    atomic_uint references;
    unsigned size : 31;
    unsigned kind : 1;
    uint64_t data[];
} ks_block;

ks_block *ks_block_ref(ks_block *block);
void ks_block_unref(ks_block *block);

/*
 * Makes *slot a block of `size` bytes that nothing else refers to, and returns its data. The old
 * bytes are kept as far as they fit, and new bytes are zero. A size of 0 empties the slot.
 */
void *ks_block_edit(ks_block **slot, ks_block_kind kind, size_t size);

static inline size_t ks_block_size(const ks_block *block)
{
    return block ? block->size : 0;
}

/*
 * Starts to load the start of a block into the CPU's cache, without waiting. It may be NULL. GCC
 * would drop a call that has no other effect, so this is always inlined.
 */
__attribute__((always_inline)) static inline void ks_block_prefetch(const ks_block *block)
{
    enum { CACHE_LINE = 64, LINES = 4 };
    for (size_t line = 0; block && line < LINES; line++)
        __builtin_prefetch((const char *)block + line * CACHE_LINE);
}

static inline ks_block *const *ks_block_children(const ks_block *branch)
{
    return (ks_block *const *)branch->data;
}

/* All zeros is an empty array. To copy an array, copy this and take a reference to its root. */
typedef struct {
    ks_block *root;
    unsigned bits; /* The levels that exist so far cover indexes of this many bits. */
} ks_sparse_array;

/* Returns the slot for `index`. Pass it to ks_block_edit() before the array is used again. */
ks_block **ks_sparse_array_edit(ks_sparse_array *array, uint32_t index);

static inline const ks_block *ks_sparse_array_get(const ks_sparse_array *array, uint32_t index)
{
    const ks_block *block = (uint64_t)index >> array->bits ? NULL : array->root;
    for (unsigned bits = array->bits; block && bits;) {
        bits -= KS_FANOUT_BITS;
        block = ks_block_children(block)[(index >> bits) % KS_FANOUT];
    }
    return block;
}
