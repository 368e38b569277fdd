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
    for (int i = 0; block->kind == KS_BRANCH && i < KS_FANOUT; i++)
        ks_block_unref(ks_block_children(block)[i]);
    g_free(block);
}

void *ks_block_edit(ks_block **slot, ks_block_kind kind, size_t size)
{
    ks_block *old = *slot;
    if (size == 0) {
        ks_block_unref(g_steal_pointer(slot));
        return NULL;
    }

    g_assert(!old || old->kind == kind);
    g_assert(kind == KS_LEAF || size >= KS_FANOUT * sizeof(ks_block *));
    size_t kept = MIN(ks_block_size(old), size);
    ks_block *block;
    if (old && atomic_load_explicit(&old->references, memory_order_acquire) == 1) {
        block = old->size == size ? old : g_realloc(old, sizeof *old + size);
    } else {
        block = g_malloc(sizeof *block + size);
        atomic_init(&block->references, 1);
        if (old) {
            memcpy(block->data, old->data, kept);
            for (int i = 0; kind == KS_BRANCH && i < KS_FANOUT; i++)
                ks_block_ref(ks_block_children(old)[i]);
            ks_block_unref(old);
        }
    }
    block->size = size;
    block->kind = kind;
    memset((char *)block->data + kept, 0, size - kept);
    *slot = block;
    return block->data;
}

static ks_block **edit_children(ks_block **slot)
{
    return ks_block_edit(slot, KS_BRANCH, KS_FANOUT * sizeof(ks_block *));
}

ks_block **ks_sparse_array_edit(ks_sparse_array *array, uint32_t index)
{
    for (; (uint64_t)index >> array->bits; array->bits += KS_FANOUT_BITS) {
        ks_block *lower = g_steal_pointer(&array->root);
        edit_children(&array->root)[0] = lower;
    }
    ks_block **slot = &array->root;
    for (unsigned bits = array->bits; bits;) {
        bits -= KS_FANOUT_BITS;
        slot = &edit_children(slot)[(index >> bits) % KS_FANOUT];
    }
    return slot;
}
