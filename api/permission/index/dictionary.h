/*
 * Maps strings to numbers and back, in copy-on-write blocks. Ownership and threads are as in
 * block.h. An entry is a text with a 16-bit tag. The caller chooses its number, which is never 0.
 * All zeros is an empty dictionary.
 */
#pragma once

#include "api/permission/index/block.h"

enum { KS_DICTIONARY_MAX_BYTES = 4000 };

typedef struct {
    ks_sparse_array pages;  /* These hold the entries in the order of their numbers. */
    ks_sparse_array tags;   /* This dense copy keeps a walk over many tags in the CPU cache. */
    ks_sparse_array hashes; /* Each key in these trees is a hash followed by a number. */
} ks_dictionary;

/* Returns the entry's number, or 0 if it is absent. */
uint32_t ks_dictionary_find(const ks_dictionary *dictionary, uint16_t tag, const char *text,
                            size_t length);

enum { KS_PREFETCH_COUNT = 16 };

/*
 * In a large dictionary, a search mostly waits for memory. This waits for that of several searches
 * at once, so that they are quick afterwards. It gives the number that each will probably find.
 */
void ks_dictionary_prefetch(const ks_dictionary *dictionary, uint16_t tag,
                            const char *const texts[KS_PREFETCH_COUNT], size_t count,
                            uint32_t numbers[KS_PREFETCH_COUNT]);

/*
 * These return NULL and 0 if the number is absent. The text lasts until this copy of the dictionary
 * is edited or released.
 */
const char *ks_dictionary_text(const ks_dictionary *dictionary, uint32_t number);
uint16_t ks_dictionary_tag(const ks_dictionary *dictionary, uint32_t number);

/* Neither the number nor the entry may be present already. */
void ks_dictionary_add(ks_dictionary *dictionary, uint32_t number, uint16_t tag, const char *text,
                       size_t length);
void ks_dictionary_remove(ks_dictionary *dictionary, uint32_t number);
