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
    bool is_relative;   /* It is a rank that depends on all the rows, so any write changes it. */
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

/* An index that starts with one column, and holds the keyset's order for each value of it. */
typedef struct {
    const char *name, *backward_name; /* As in ks_source_use_index(). */
    bool descending;                  /* A forward page reads the column's values in this order. */
} ks_merge_index;

/*
 * Some of a source's rows, which can be found without passing the others. With a `column`, they are
 * read by a *merge* of one seek for each value. Without one, they are *looked up* and sorted.
 */
typedef struct {
    const char *condition; /* All of its rows meet this. It may be NULL in a merge. */
    bool hides_where;      /* An index serves a lookup's `condition` alone. */
    bool is_visible;       /* The keyset's `verdict` holds for all of its rows. */

    const char *column;
    size_t n_values;
    const char *values;      /* A placeholder that holds them. */
    const char *value_table; /* A SELECT of them, as value_table.h writes it. One may be NULL. */
    ks_merge_index index;
} ks_subset;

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
    /* A list of keys that the request asked for. Their rows are looked up and sorted. */
    const char *required_keys;
    /* This is tested on each entry that a seek passes. It is hidden from the planner. */
    const char *filter;
    /* One SELECT reads all the ranges, since each would repeat the work or the values of `where`.
     */
    bool is_read_once;
    /* If this is set, only the rows that come first by it are sorted. An index may miss some. */
    const char *approximate_order;
    /* If this is not NULL, only these rows are read. A row comes once for each subset it is in. */
    const ks_subset *subsets;
    size_t n_subsets;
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

/*
 * An index may have the first term's NULLs at the other end from the sort. The rows after a
 * position are then two runs of the index: the NULLs, and the others.
 */
typedef enum { KS_BOTH_RUNS, KS_FIRST_RUN, KS_SECOND_RUN } ks_runs;

typedef struct {
    ks_term terms[KS_MAX_TERMS];
    size_t n_terms;
    ks_source sources[KS_MAX_SOURCES];
    size_t n_sources;
    const ks_field *columns;
    size_t n_columns;
    size_t n_narrow;     /* A narrow read selects only this many of the first columns. */
    ks_runs runs;        /* A seek reads only these, if there are two. */
    const char *verdict; /* The SQL of a column that is 1 in the rows that are visible, or NULL. */
    /* An index finds a row by its key, so a lookup hides `where` from the planner. */
    bool key_indexed;
    bool key_may_repeat;   /* Nothing proves that the key is unique, so the scan must watch it. */
    bool plan_may_vary;    /* Its conditions have values. See ks_sql. */
    bool sorts_short_text; /* The sorted texts are ids, which differ within 128 characters. */
    /* These expressions end every result, to show a change of schema by their types. */
    const char **probes;
    size_t n_probes;
    bool probes_need_row; /* Some show it by their values, so an empty result shows nothing. */
    const char *optional_probe; /* The first probe, if it is costly and not every batch needs it. */
    bool end_needs_catalog;     /* The probes cannot show that a short batch has missed no NULLs. */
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
