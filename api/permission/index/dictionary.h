/*
 * Numbers for strings, in copy-on-write blocks. An entry is a text and a 16-bit tag, and the
 * caller chooses its number, which is never 0. All zeros is an empty dictionary.
 */
#pragma once

#include "api/permission/index/block.h"

enum { KS_DICTIONARY_MAX_TEXT = 4000 /* bytes */ };

typedef struct {
    ks_sparse_array pages;  /* the entries, by number */
    ks_sparse_array tags;   /* a dense copy, so that a walk that tests many stays in the cache */
    ks_sparse_array hashes; /* trees of (hash, number) */
} ks_dictionary;

/* 0 if absent. */
uint32_t ks_dictionary_find(const ks_dictionary *dictionary, uint16_t tag, const char *text,
                            size_t length);

/* NULL and 0 if absent. The text lasts until this copy of the dictionary is edited or released. */
const char *ks_dictionary_text(const ks_dictionary *dictionary, uint32_t number);
uint16_t ks_dictionary_tag(const ks_dictionary *dictionary, uint32_t number);

/* Neither the number nor the entry may be present. */
void ks_dictionary_add(ks_dictionary *dictionary, uint32_t number, uint16_t tag, const char *text,
                       size_t length);
void ks_dictionary_remove(ks_dictionary *dictionary, uint32_t number);
