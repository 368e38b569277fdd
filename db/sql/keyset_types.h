/*
 * A keyset describes a list's rows: their sources, sort terms and columns. A position is a place
 * among those rows. keyset.h turns the two into SQL.
 *
 * A keyset owns nothing: each string is a fragment (see sql.h) that the caller keeps alive. The
 * functions keep no state, so they are thread-safe.
 */
#pragma once

#include "db/sql/sql.h"

enum { KS_MAX_TERMS = 12, KS_MAX_SOURCES = 8 };

typedef enum { KS_NULLS_DEFAULT, KS_NULLS_FIRST, KS_NULLS_LAST } ks_nulls;

/* These are in the order of a B-tree's strategy numbers in Postgres. */
typedef enum { KS_LESS, KS_AT_MOST, KS_EQUAL, KS_AT_LEAST, KS_GREATER } ks_comparison;

/* How a term orders its values. A cursor records this, to notice a change of the term's type. */
typedef struct {
    uint32_t kind;     /* Types that sort alike have the same kind. It is 0 if it is unknown. */
    uint8_t precision; /* A type holds all the values of one of its kind with a lower precision. */
    ks_type type;      /* KS_NULL if the term may hold any type. */
    const char *const *labels; /* An enum's labels in order, or NULL. */
} ks_ordering;

typedef struct {
    const char *sql; /* If this is NULL, the term's value is its source's `rank`. */
    bool descending;
    bool nullable;
    ks_nulls nulls;
    bool nulls_indexed; /* An index was declared with its NULLs where `nulls` wants them. */
    bool is_key;        /* Together, the key terms identify a row. */
    /* If set, the term is compared and sorted between these two texts, as for a collation. */
    const char *before;
    const char *after;
    const char *const *labels; /* An enum's labels in order, if `>` does not follow that order. */
    /* One for each ks_comparison, if `<` and the like are not the operators that ORDER BY uses. */
    const char *const *operators;
    const ks_null_tests *null_tests; /* NULL if the usual ones are right. */
    ks_ordering ordering;
} ks_term;

/* A column of the result. The builder uses only its SQL; the rest is for the response. */
typedef struct {
    const char *name;
    const char *sql;
    ks_type type;
} ks_field;

/* One table of a keyset, with its conditions. Every pointer but `from` may be NULL. */
typedef struct {
    const char *from;
    const char *joins; /* These follow `from` and its index. */
    const char *where;
    const char *index; /* Set these two with ks_source_use_index(). */
    const char *backward_index;
    const ks_field *columns; /* These replace the keyset's columns. */
    const char *null_column; /* A column of the index that `where` fixes with IS NULL. */
    int rank; /* Orders the rows of different sources that tie on the earlier terms. */
    /* A list of keys that the request asked for. Like `where`, it decides the answer. */
    const char *required_keys;
    /* A condition that every visible row meets. It changes the cost, but never the answer. */
    const char *candidates;
    bool by_key;  /* The keys are few, so their rows are looked up and sorted, with no seek. */
    size_t quota; /* If this is not 0, it is the LIMIT of each of its branches in a union. */
} ks_source;

/*
 * Makes a source read through an index, where the dialect can force one. With a NULL `index` the
 * database chooses. `backward_index` is NULL if `index` serves both directions.
 */
static inline void ks_source_use_index(ks_source *source, const char *index,
                                       const char *backward_index)
{
    source->index = index;
    source->backward_index = backward_index;
}

/* Returns the index for one direction, or NULL if the database chooses. */
static inline const char *ks_source_index(const ks_source *source, bool backward)
{
    return backward && source->index && source->backward_index ? source->backward_index
                                                               : source->index;
}

static inline void ks_source_read_by_key(ks_source *source)
{
    ks_source_use_index(source, NULL, NULL);
    source->by_key = true;
}

typedef struct {
    ks_term terms[KS_MAX_TERMS];
    size_t n_terms;
    ks_source sources[KS_MAX_SOURCES];
    size_t n_sources;
    const ks_field *columns;
    size_t n_columns;
    size_t n_narrow; /* A narrow read selects only this many of the first columns. */
    /* An index finds a row by its key, so a lookup hides `where` from the planner. */
    bool key_indexed;
    bool key_may_repeat;   /* Nothing proves that the key is unique, so the scan must watch it. */
    bool sorts_short_text; /* The sorted texts are ids, which differ within 128 characters. */
    /* These expressions end every result, to show a change of schema by their types. */
    const char **probes;
    size_t n_probes;
    bool probes_need_row; /* Some show it by their values, so an empty result shows nothing. */
    const ks_params *params;
} ks_keyset;

static inline void ks_keyset_select(ks_keyset *keyset, const ks_field *columns, size_t count,
                                    size_t n_narrow)
{
    g_assert(n_narrow <= count);
    keyset->columns = columns;
    keyset->n_columns = count;
    keyset->n_narrow = n_narrow;
}

static inline void ks_keyset_add_term(ks_keyset *keyset, ks_term term)
{
    g_assert(keyset->n_terms < KS_MAX_TERMS);
    keyset->terms[keyset->n_terms++] = term;
}

typedef struct {
    ks_value values[KS_MAX_TERMS];
    size_t count;   /* The number of terms, or 0 for the start of the list. */
    bool backward;  /* Reads the rows before the position, nearest first. */
    bool inclusive; /* Also reads the row at the position. */
} ks_position;
