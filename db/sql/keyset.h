/*
 * The keyset SQL builder: "the first n rows after this position", in the shape that seeks.
 *
 * For ORDER BY a, b, id and a position (x, y, z), the rows after it lie on a ladder of ranges:
 *
 *     a = x AND b = y AND id > z
 *     a = x AND b > y
 *     a > x
 *
 * A nullable term adds a rung for its NULLs. Each rung is one range of an index. The dialect says
 * whether rungs are joined by OR, merged into a row value, or run as the arms of a UNION ALL.
 *
 * A keyset may draw on several *sources*: two tables, or the two halves of a condition that no
 * single index range could hold. Their arms are merged by the database, which alone compares
 * values. Nothing here is owned: all strings are fragments (see sql.h) that the caller keeps.
 */
#pragma once

#include "db/sql/sql.h"

enum { KS_MAX_TERMS = 12, KS_MAX_SOURCES = 8 };

typedef enum { KS_NULLS_DEFAULT, KS_NULLS_FIRST, KS_NULLS_LAST } ks_nulls;

typedef struct {
    const char *sql; /* NULL for a term whose value is its source's `rank` */
    bool descending;
    bool nullable;
    ks_nulls nulls;
    bool nulls_indexed; /* an index was declared with them there */
    bool is_key;        /* the key terms together are unique, and never NULL */
    /* If set, the term is compared and sorted as before + value + after: a collation. */
    const char *before;
    const char *after;
    const char *const *labels; /* of a MySQL ENUM, in its order; NULL-terminated */
} ks_term;

/* A column of the result. Its name and type are for whoever writes it out. */
typedef struct {
    const char *name;
    const char *sql;
    ks_type type;
} ks_field;

typedef struct {
    const char *from;
    const char *joins;       /* that follow `from` and its index; may be NULL */
    const char *where;       /* may be NULL */
    const char *index;       /* to insist on, where the dialect can; may be NULL */
    const char *index_back;  /* in its place when going backward; may be NULL */
    const ks_field *columns; /* in place of the keyset's; may be NULL */
    const char *null_column; /* a column of the index that `where` fixes with IS NULL */
    int rank;
    /* A list of keys that the request asked for. Like `where`, it decides the answer. */
    const char *required_keys;
    /* A condition that every visible row meets. It changes the cost, but never the answer. */
    const char *candidates;
    bool by_key;  /* The keys are few, so their rows are looked up and sorted, with no seek. */
    size_t quota; /* if not 0, the LIMIT of each of its arms in a union */
} ks_source;

/*
 * Has a source read through an index, where the dialect can force one. With a NULL `index` the
 * database chooses. `backward_index` is NULL if `index` serves both directions.
 */
static inline void ks_source_use_index(ks_source *source, const char *index,
                                       const char *backward_index)
{
    source->index = index;
    source->index_back = backward_index;
}

/* Returns the index for one direction, or NULL if the database chooses. */
static inline const char *ks_source_index(const ks_source *source, bool backward)
{
    return backward && source->index && source->index_back ? source->index_back : source->index;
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
    size_t n_narrow;       /* the first columns, which a narrow read has too */
    bool key_indexed;      /* the key alone finds a row, so `where` must not distract the planner */
    bool sorts_short_text; /* its texts are ids, which differ within 128 characters */
    const ks_params *params;
} ks_keyset;

static inline void ks_keyset_select(ks_keyset *keyset, const ks_field *columns, size_t count,
                                    size_t n_narrow)
{
    keyset->columns = columns;
    keyset->n_columns = count;
    keyset->n_narrow = n_narrow;
}

static inline void ks_keyset_add_term(ks_keyset *keyset, ks_term term)
{
    keyset->terms[keyset->n_terms++] = term;
}

/* A result's columns: the keyset's own, then the terms that are not among them. */
typedef struct {
    size_t n_columns;
    size_t width;
    size_t term_at[KS_MAX_TERMS];
} ks_layout;

ks_layout ks_keyset_layout(const ks_keyset *keyset, bool narrow);

typedef struct {
    ks_value values[KS_MAX_TERMS];
    size_t count;   /* the number of terms, or 0 for the start */
    bool backward;  /* rows before the position, nearest first */
    bool inclusive; /* of the row at the position */
} ks_position;

/* Moves the position to a row, whose values it borrows. */
void ks_position_at(ks_position *position, const ks_keyset *keyset, const ks_layout *layout,
                    ks_row row);

/* These two write into an empty statement, and leave it empty if no row can match. */
void ks_keyset_seek(ks_sql *sql, const ks_keyset *keyset, const ks_layout *layout,
                    const ks_position *from, size_t limit);

/* The rows that have the keys of `positions`, in any order. */
void ks_keyset_fetch(ks_sql *sql, const ks_keyset *keyset, const ks_layout *layout,
                     const ks_position *positions, size_t count);
