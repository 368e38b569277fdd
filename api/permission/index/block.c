#include "api/permission/index/block.h"

#include <glib.h>
#include <string.h>

ks_block *ks_block_ref(ks_block *block)
{
    if (block)
        atomic_fetch_add_explicit(&block->references, 1, memory_order_relaxed);
    return block;
}

void ks_block_unref(ks_block *block)
{
    if (!block || atomic_fetch_sub_explicit(&block->references, 1, memory_order_acq_rel) > 1)
        return;
    for (int i = 0; block->shape == KS_BRANCH && i < KS_LINKS; i++)
        ks_block_unref(ks_block_links(block)[i]);
    g_free(block);
}

void *ks_block_edit(ks_block **slot, ks_block_kind shape, size_t size)
{
    ks_block *old = *slot;
    if (size == 0) {
        ks_block_unref(g_steal_pointer(slot));
        return NULL;
    }

    size_t kept = MIN(ks_block_size(old), size);
    ks_block *block;
    if (old && atomic_load_explicit(&old->references, memory_order_acquire) == 1) {
        block = old->size == size ? old : g_realloc(old, sizeof *old + size);
    } else {
        block = g_malloc(sizeof *block + size);
        atomic_init(&block->references, 1);
        if (old) {
            memcpy(block->data, old->data, kept);
            for (int i = 0; shape == KS_BRANCH && i < KS_LINKS; i++)
                ks_block_ref(ks_block_links(old)[i]);
            ks_block_unref(old);
        }
    }
    block->size = size;
    block->shape = shape;
    memset((char *)block->data + kept, 0, size - kept);
    *slot = block;
    return block->data;
}

static ks_block **edit_links(ks_block **slot)
{
    return ks_block_edit(slot, KS_BRANCH, KS_LINKS * sizeof(ks_block *));
}

ks_block **ks_sparse_array_edit(ks_sparse_array *table, uint32_t index)
{
    for (; (uint64_t)index >> table->bits; table->bits += KS_LINK_BITS) {
        ks_block *lower = g_steal_pointer(&table->root);
        edit_links(&table->root)[0] = lower;
    }
    ks_block **slot = &table->root;
    for (unsigned bits = table->bits; bits;) {
        bits -= KS_LINK_BITS;
        slot = &edit_links(slot)[(index >> bits) % KS_LINKS];
    }
    return slot;
}
