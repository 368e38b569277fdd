/* The ranges that hold the rows after a position, as keyset.h draws them. No SQL here. */
#pragma once

#include "db/sql/keyset.h"

typedef enum {
    KS_RUNG_ALL,      /* no condition */
    KS_RUNG_AFTER,    /* beyond the position's value */
    KS_RUNG_FROM,     /* at it or beyond */
    KS_RUNG_NULL,     /* IS NULL */
    KS_RUNG_NOT_NULL, /* IS NOT NULL */
} ks_rung_test;

/* Terms before `first` equal the position's; `count` terms from there on are tested as one row. */
typedef struct {
    ks_rung_test test;
    size_t first;
    size_t count;
} ks_rung;

/* A term as one source sees it, in the direction of travel. */
typedef struct {
    const ks_term *term;
    const ks_value *value; /* NULL at the start */
    bool descending;
    bool nulls_first;
    bool is_native; /* a plain index has its NULLs where they are wanted */
} ks_step;

typedef struct {
    ks_step steps[KS_MAX_TERMS]; /* without the rank, which is constant within a source */
    size_t n_steps;
    ks_rung rungs[2 * KS_MAX_TERMS]; /* in the order of their rows */
    size_t n_rungs;
} ks_ladder;

ks_step ks_step_of(const ks_dialect *dialect, const ks_term *term, bool backward);

void ks_ladder_build(ks_ladder *ladder, const ks_dialect *dialect, const ks_keyset *keyset,
                     const ks_source *source, const ks_position *from);
