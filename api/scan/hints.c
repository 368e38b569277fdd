#include "api/scan/hints.h"

#include <stdatomic.h>
#include <string.h>

enum { SLOTS = 1 << 15 };

/* A slot holds the high half of a key and then the value, so one atomic access covers both. */
static _Atomic uint64_t table[SLOTS];

static uint64_t key_of(const ks_digest *walk, ks_hint kind)
{
    uint64_t key;
    memcpy(&key, walk->bytes, sizeof key);
    return key + kind;
}

uint32_t ks_hint_load(const ks_digest *walk, ks_hint kind)
{
    uint64_t key = key_of(walk, kind);
    uint64_t slot = atomic_load_explicit(&table[key % SLOTS], memory_order_relaxed);
    return slot >> 32 == key >> 32 ? (uint32_t)slot : 0;
}

void ks_hint_store(const ks_digest *walk, ks_hint kind, uint32_t value)
{
    uint64_t key = key_of(walk, kind);
    atomic_store_explicit(&table[key % SLOTS], key >> 32 << 32 | value, memory_order_relaxed);
}
