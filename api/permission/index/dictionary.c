#include "api/permission/index/dictionary.h"

#include <glib.h>
#include <pthread.h>
#include <sodium.h>
#include <string.h>

#include "api/permission/index/tree.h"

enum { PAGE_ENTRIES = 16, BLOCK_TAGS = 1024, SHARD_BITS = 16 };

/* Entry i runs from starts[i] to starts[i + 1], with its NUL. An absent entry takes no bytes. */
typedef struct {
    uint16_t tags[PAGE_ENTRIES];
    uint16_t starts[PAGE_ENTRIES + 1];
    char text[];
} page;

G_STATIC_ASSERT((KS_DICTIONARY_MAX_BYTES + 1) * PAGE_ENTRIES <= UINT16_MAX);

typedef struct {
    uint32_t shard;
    uint64_t key; /* The lower half is zero, which leaves room for the number. */
} hash;

/* Ids come from an application's users, who must not be able to make them collide. */
static uint64_t secret;

static void choose_secret(void)
{
    randombytes_buf(&secret, sizeof secret);
}

static hash hash_of(uint16_t tag, const char *text, size_t length)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_secret);

    uint64_t key[2] = {secret, tag}, bits;
    crypto_shorthash((unsigned char *)&bits, (const unsigned char *)text, length,
                     (const unsigned char *)key);
    return (hash){.shard = bits >> (64 - SHARD_BITS), .key = bits << 32};
}

static const page *page_of(const ks_dictionary *dictionary, uint32_t number)
{
    const ks_block *block = ks_sparse_array_get(&dictionary->pages, number / PAGE_ENTRIES);
    return block ? (const page *)block->data : NULL;
}

static size_t entry_size(const page *entries, size_t i)
{
    return entries ? entries->starts[i + 1] - entries->starts[i] : 0;
}

uint32_t ks_dictionary_find(const ks_dictionary *dictionary, uint16_t tag, const char *text,
                            size_t length)
{
    hash h = hash_of(tag, text, length);
    ks_tree_iter iter;
    ks_tree_iter_start(&iter, ks_sparse_array_get(&dictionary->hashes, h.shard), h.key,
                       h.key | UINT32_MAX);
    for (uint64_t key; ks_tree_iter_next(&iter, &key);) {
        const page *entries = page_of(dictionary, (uint32_t)key);
        size_t i = key % PAGE_ENTRIES;
        if (entry_size(entries, i) == length + 1 && entries->tags[i] == tag &&
            memcmp(entries->text + entries->starts[i], text, length) == 0)
            return (uint32_t)key;
    }
    return 0;
}

void ks_dictionary_prefetch(const ks_dictionary *dictionary, uint16_t tag,
                            const char *const texts[KS_PREFETCH_COUNT], size_t count,
                            uint32_t numbers[KS_PREFETCH_COUNT])
{
    hash hashes[KS_PREFETCH_COUNT];
    const ks_block *shards[KS_PREFETCH_COUNT];
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_of(tag, texts[i], strlen(texts[i]));
    for (size_t i = 0; i < count; i++)
        ks_block_prefetch(shards[i] = ks_sparse_array_get(&dictionary->hashes, hashes[i].shard));
    for (size_t i = 0; i < count; i++) {
        ks_tree_iter iter;
        ks_tree_iter_start(&iter, shards[i], hashes[i].key, hashes[i].key | UINT32_MAX);
        uint64_t key;
        numbers[i] = ks_tree_iter_next(&iter, &key) ? (uint32_t)key : 0;
    }
    for (size_t i = 0; i < count; i++)
        ks_block_prefetch(ks_sparse_array_get(&dictionary->pages, numbers[i] / PAGE_ENTRIES));
}

const char *ks_dictionary_text(const ks_dictionary *dictionary, uint32_t number)
{
    const page *entries = page_of(dictionary, number);
    size_t i = number % PAGE_ENTRIES;
    return entry_size(entries, i) ? entries->text + entries->starts[i] : NULL;
}

uint16_t ks_dictionary_tag(const ks_dictionary *dictionary, uint32_t number)
{
    const ks_block *block = ks_sparse_array_get(&dictionary->tags, number / BLOCK_TAGS);
    return block ? ((const uint16_t *)block->data)[number % BLOCK_TAGS] : 0;
}

static void set_tag(ks_dictionary *dictionary, uint32_t number, uint16_t tag)
{
    ks_block **slot = ks_sparse_array_edit(&dictionary->tags, number / BLOCK_TAGS);
    uint16_t *tags = ks_block_edit(slot, KS_LEAF, BLOCK_TAGS * sizeof *tags);
    tags[number % BLOCK_TAGS] = tag;
}

/* Gives an entry a new tag and `size` bytes, which it returns for the caller to fill. */
static char *resize_entry(ks_dictionary *dictionary, uint32_t number, uint16_t tag, size_t size)
{
    ks_block **slot = ks_sparse_array_edit(&dictionary->pages, number / PAGE_ENTRIES);
    size_t i = number % PAGE_ENTRIES;
    size_t before = MAX(ks_block_size(*slot), sizeof(page));
    page *entries = ks_block_edit(slot, KS_LEAF, before + size);

    size_t old_size = entry_size(entries, i);
    memmove(entries->text + entries->starts[i] + size, entries->text + entries->starts[i + 1],
            entries->starts[PAGE_ENTRIES] - entries->starts[i + 1]);
    for (size_t later = i + 1; later <= PAGE_ENTRIES; later++)
        entries->starts[later] += size - old_size;
    entries->tags[i] = tag;
    set_tag(dictionary, number, tag);

    size_t used = entries->starts[PAGE_ENTRIES];
    entries = ks_block_edit(slot, KS_LEAF, used ? sizeof(page) + used : 0);
    return entries ? entries->text + entries->starts[i] : NULL;
}

void ks_dictionary_add(ks_dictionary *dictionary, uint32_t number, uint16_t tag, const char *text,
                       size_t length)
{
    g_assert(number != 0 && !ks_dictionary_text(dictionary, number));
    g_assert(length <= KS_DICTIONARY_MAX_BYTES);
    char *entry = resize_entry(dictionary, number, tag, length + 1);
    g_assert(entry);
    memcpy(entry, text, length);
    entry[length] = '\0';

    hash h = hash_of(tag, text, length);
    ks_tree_add(ks_sparse_array_edit(&dictionary->hashes, h.shard), h.key | number);
}

void ks_dictionary_remove(ks_dictionary *dictionary, uint32_t number)
{
    const char *text = ks_dictionary_text(dictionary, number);
    if (!text)
        return;
    size_t length = entry_size(page_of(dictionary, number), number % PAGE_ENTRIES) - 1;
    hash h = hash_of(ks_dictionary_tag(dictionary, number), text, length);
    ks_tree_remove(ks_sparse_array_edit(&dictionary->hashes, h.shard), h.key | number);
    resize_entry(dictionary, number, 0, 0);
}
