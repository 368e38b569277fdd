/*
 * Reads how SQL uses one placeholder: what it is compared with, or which operator takes it. This
 * goes by the structure of the SQL alone, and the database is then asked about what it finds.
 */
#pragma once

#include "api/declared/inputs/tokens.h"

typedef struct {
    int placeholder;
    bool is_list; /* It stands alone in IN (...). */

    /* At most one of these three is set. If none is, the SQL does not show the value's type. */
    ks_span operand;     /* The value has the type of this expression. */
    ks_type wanted;      /* An operator or a function converts the value to this type. */
    bool takes_any_type; /* The value is only tested for NULL, or passed through to the row. */

    int comparison;     /* The operator that compares the value, or 0. */
    ks_span other_side; /* What that operator compares it with. */
    int shorthand;      /* The CASE, NULLIF or operator between rows that compares it, or 0. */
} ks_usage;

/* `is_condition` says that the tokens are a condition as a whole, as `where` is. */
ks_usage ks_usage_read(const ks_tokens *tokens, int placeholder, bool is_condition);

/* Returns all that belongs to the comparison whose operator is at `index`. */
ks_span ks_comparison_span(const ks_tokens *tokens, int index);

/*
 * Returns its sides, as ks_span. A subquery or a list that is not written out is no side. What
 * follows ESCAPE is one.
 */
GArray *ks_comparison_sides(const ks_tokens *tokens, int index);

/* Returns the type that an expression has by its form alone, as 1 or `a * b` has, or KS_NULL. */
ks_type ks_evident_type(const ks_tokens *tokens, ks_span span);

/* Returns 1 if the value is a lower bound of what it is compared with, -1 if an upper one, or 0. */
int ks_bound_direction(const ks_tokens *tokens, const ks_usage *usage);

/* Returns the text that a call such as LOCATE searches, given its bracket, or an absent span. */
ks_span ks_searched_text(const ks_tokens *tokens, int bracket);

/*
 * COALESCE, CASE and the like give the value of one of their parts. Returns the part at `position`,
 * counting from 0, or an absent span if there is none.
 */
ks_span ks_chosen_result(const ks_tokens *tokens, ks_span span, int position);

/*
 * Returns what follows FROM in the innermost subquery around the token at `*index`, and moves
 * `*index` to that subquery's bracket. Sets `with` to its WITH clause. Returns an absent span if
 * there is no such subquery.
 */
ks_span ks_enclosing_tables(const ks_tokens *tokens, int *index, ks_span *with);
