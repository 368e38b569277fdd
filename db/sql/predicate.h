/*
 * A predicate is one comparison of a list's SQL with a value from the request, such as `owner =
 * :sub`. Where a database would not compare them by what they mean, its dialect writes SQL that
 * does.
 *
 * A *wrapper* is SQL in which each ? stands for what it wraps, as in "CAST(? AS TEXT)".
 */
#pragma once

#include "db/value.h"

/* A wrapper of a placeholder that starts with this leaves all values but texts as they are. */
#define KS_IF_TEXT "if text:"

struct ks_column;

typedef enum {
    KS_UNRELATED,
    KS_SAME,
    KS_DIFFERENT,
    KS_ORDERED,
    KS_MATCHES, /* The value is a pattern, as for LIKE. */
    KS_DOES_NOT_MATCH,
} ks_comparison_kind;

typedef enum {
    KS_PIECE_SQL,
    KS_PIECE_VALUE,      /* A placeholder within a side. */
    KS_PIECE_VALUE_SIDE, /* A placeholder that is a whole side, and may have several values. */
    KS_PIECE_SIDE_START,
    KS_PIECE_SIDE_END,
} ks_piece_kind;

/* A *side* is one of the things compared. BETWEEN has three, and IN may have more. */
typedef struct {
    ks_piece_kind kind;
    const char *text;
} ks_piece;

/* Every text is a fragment, and all but `operand` may be NULL. */
typedef struct ks_predicate {
    GArray *pieces;              /* of ks_piece */
    ks_comparison_kind relation; /* A range with one claim at both ends counts as an equality. */
    ks_type type;        /* What it compares. KS_NULL means that each row has its own type. */
    ks_type value_type;  /* What is bound. */
    bool is_in_list;     /* The operator is IN or NOT IN. */
    bool is_identity;    /* The value is a claim, which must be compared exactly. */
    bool must_heed_case; /* It is such a LIKE, in a dialect with a `caseless_collation`. */

    const char *operand;               /* This is the side that the value is compared with. */
    const struct ks_column *described; /* NULL if the database could not describe the operand. */
    const char *only_value; /* The placeholder, in `operand = :name` or `operand IN (:name)`. */

    /* These two are set if the operand's character set cannot hold every text. */
    const char *charset, *collation;
    const char *exact_text; /* The first of the dialect's `exact_text` that the server has. */

    /* Placeholders that the operand lies between in every row of the list. */
    const char *lowest, *highest;
    /* Subqueries that find the least and the greatest stored operand through an index. */
    const char *least_stored, *greatest_stored;
} ks_predicate;

/* Appends the comparison, with wrappers around each side and each value. Either may be "?". */
void ks_predicate_write(const ks_predicate *predicate, const char *each_side,
                        const char *each_value, GString *out);

/* Appends a placeholder whose values are each wrapped. */
void ks_placeholder_write(const char *placeholder, const char *wrapper, GString *out);

static inline bool ks_is_equality(ks_comparison_kind relation)
{
    return relation == KS_SAME || relation == KS_DIFFERENT;
}
