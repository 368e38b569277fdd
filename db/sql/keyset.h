/*
 * The keyset SQL builder. It writes "the first n rows after this position" in the shape that makes
 * the database seek in an index.
 *
 * For ORDER BY a, b, id and a position (x, y, z), the later rows lie in three *ranges* of the
 * index:
 *
 *     a = x AND b = y AND id > z
 *     a = x AND b > y
 *     a > x
 *
 * A nullable term adds a range for its NULLs. The dialect says whether the ranges are joined by OR,
 * merged into a row value, or read by separate SELECTs, which are the *branches* of a UNION ALL.
 *
 * A keyset may have several *sources*, such as two tables, or the two halves of a condition that no
 * single index range could hold. The database merges their branches, since only it compares values.
 *
 * A source may be limited to some *subsets*, such as the rows of a few folders. Each value of a
 * subset then has branches of its own. If the values come as a table, one branch reads them all.
 *
 * The functions keep no state, so they are thread-safe.
 */
#pragma once

#include "db/sql/keyset_types.h"

/* A result holds the keyset's columns, then the terms that are not among them, and then its probes.
 */
typedef struct {
    size_t n_columns;
    size_t first_probe;
    size_t width;
    size_t term_at[KS_MAX_TERMS]; /* The result column that holds each term. */
} ks_layout;

ks_layout ks_keyset_layout(const ks_keyset *keyset, bool narrow);

/* Moves the position to a row, whose values it borrows. */
void ks_position_at(ks_position *position, const ks_keyset *keyset, const ks_layout *layout,
                    ks_row row);

/*
 * Selects the first `limit` rows after `from`. `sql` must be empty, and it stays empty if no row
 * can match. Returns false if the statement is larger than the database takes.
 */
bool ks_keyset_seek(ks_sql *sql, const ks_keyset *keyset, const ks_layout *layout,
                    const ks_position *from, size_t limit);

/*
 * Selects a value of the first term, such that no row lies between `from` and that value. It is
 * NULL if no row follows. The term must not be nullable. Returns false as ks_keyset_seek() does.
 */
bool ks_keyset_next_value(ks_sql *sql, const ks_keyset *keyset, const ks_position *from);

/* Selects at most two of the rows that the database takes to be exactly at `position`. */
void ks_keyset_rows_at(ks_sql *sql, const ks_keyset *keyset, const ks_position *position);

/*
 * Appends a SELECT of the rows that have the keys of `positions`, in any order, or nothing if no
 * row can match. The columns are named ks_0, ks_1 and so on.
 */
void ks_keyset_fetch(ks_sql *sql, const ks_keyset *keyset, const ks_layout *layout,
                     const ks_position *positions, size_t count);
