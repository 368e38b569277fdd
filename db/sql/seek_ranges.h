/* The ranges that hold the rows after a position, as keyset.h draws them. No SQL here. */
#pragma once

#include "db/sql/keyset.h"

typedef enum {
    KS_SEEK_ALL,      /* no condition */
    KS_SEEK_AFTER,    /* beyond the position's value */
    KS_SEEK_FROM,     /* at it or beyond */
    KS_SEEK_NULL,     /* IS NULL */
    KS_SEEK_NOT_NULL, /* IS NOT NULL */
} ks_seek_test;

/* Terms before `first` equal the position's; `count` terms from there on are tested as one row. */
typedef struct {
    ks_seek_test test;
    size_t first;
    size_t count;
} ks_seek_range;

/* A term as one source sees it, in the direction of travel. */
typedef struct {
    const ks_term *term;
    const ks_value *value; /* NULL at the start */
    bool descending;
    bool nulls_first;
    bool is_native; /* a plain index has its NULLs where they are wanted */
} ks_seek_term;

typedef struct {
    ks_seek_term steps[KS_MAX_TERMS]; /* without the rank, which is constant within a source */
    size_t n_steps;
    ks_seek_range ranges[2 * KS_MAX_TERMS]; /* in the order of their rows */
    size_t n_ranges;
} ks_seek;

ks_seek_term ks_seek_term_of(const ks_dialect *dialect, const ks_term *term, bool backward);

void ks_seek_build(ks_seek *seek, const ks_dialect *dialect, const ks_keyset *keyset,
                   const ks_source *source, const ks_position *from);
