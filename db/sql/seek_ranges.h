/*
 * Works out the index ranges that hold the rows after a position, as keyset.h draws them. It writes
 * no SQL and keeps no state. Its results point into the keyset and the position.
 */
#pragma once

#include "db/sql/keyset_types.h"

typedef enum {
    KS_SEEK_ALL,      /* There is no condition. */
    KS_SEEK_AFTER,    /* The term is beyond the position's value. */
    KS_SEEK_FROM,     /* The term is at the position's value or beyond it. */
    KS_SEEK_NULL,     /* The term is NULL. */
    KS_SEEK_NOT_NULL, /* The term is not NULL. */
} ks_seek_test;

/*
 * The terms before `first` equal the position's values. The next `count` terms are tested together,
 * as a row value if there are several.
 */
typedef struct {
    ks_seek_test test;
    size_t first;
    size_t count;
} ks_seek_range;

/* A sort term in the direction of reading, so reversed for a backward page. */
typedef struct {
    const ks_term *definition;
    const ks_value *value; /* The position's value, or NULL at the start of the list. */
    bool descending;
    bool nulls_first;
    bool nulls_match_index; /* An index has the NULLs at the end where they are wanted. */
} ks_seek_term;

/* All the ranges of one source. */
typedef struct {
    ks_seek_term terms[KS_MAX_TERMS]; /* The rank is left out, since a source has only one. */
    size_t n_terms;
    ks_seek_range ranges[2 * KS_MAX_TERMS]; /* They are in the order of their rows. */
    size_t n_ranges;
} ks_seek_ranges;

ks_seek_term ks_seek_term_of(const ks_dialect *dialect, const ks_term *definition, bool backward);

/* Whether the rows after the position are two runs, as ks_runs describes. */
bool ks_seek_has_two_runs(const ks_dialect *dialect, const ks_keyset *keyset,
                          const ks_position *from);

void ks_seek_ranges_build(ks_seek_ranges *result, const ks_dialect *dialect,
                          const ks_keyset *keyset, const ks_source *source,
                          const ks_position *from);
