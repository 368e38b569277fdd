/*
 * Splits a piece of SQL into tokens, and pairs its brackets. That is enough to find what stands
 * beside a placeholder. Whether the SQL is valid is left to the database. The tokens borrow the
 * text, and belong to one thread.
 */
#pragma once

#include "db/sql/predicate.h"
#include "db/sql/sql.h"

/* The later a role stands here, the more tightly it binds. */
typedef enum {
    KS_SEPARATOR, /* A bracket, a comma, or a keyword that starts a clause. */
    KS_LOGICAL,
    KS_COMPARING,
    KS_ARITHMETIC,
    KS_TEXTUAL,
    KS_OPERAND_PART,
} ks_token_role;

typedef enum { KS_WORD, KS_NUMBER, KS_STRING, KS_QUOTED_NAME, KS_PLACEHOLDER, KS_SYMBOL } ks_shape;

typedef struct {
    const char *start, *end;
    ks_shape shape;
    ks_token_role role;
    const char *keyword; /* An operator, bracket or keyword in capitals. Otherwise it is empty. */
    ks_comparison_kind relation;
    int parent;  /* The opening bracket around it. CASE and END count as brackets. */
    int partner; /* The other bracket, or the other half of BETWEEN ... AND. Otherwise itself. */
} ks_sql_word;

/* The first and the last token are empty brackets, so every other token has neighbours. */
typedef GArray ks_tokens;

/* The tokens from `first` to `last`, with both included. It is absent if `first` is 0. */
typedef struct {
    int first, last;
} ks_span;

ks_tokens *ks_tokens_new(const ks_dialect *dialect, const char *sql);

static inline const ks_sql_word *ks_token_at(const ks_tokens *tokens, int index)
{
    return &g_array_index(tokens, ks_sql_word, index);
}

/* Whether the token is one of `choices`, which are in capitals with a `|` around each. */
bool ks_token_is(const ks_tokens *tokens, int index, const char *choices);

/* These two return the tokens next to `index` that bind more tightly than `role`. */
ks_span ks_span_before(const ks_tokens *tokens, int index, ks_token_role role);
ks_span ks_span_after(const ks_tokens *tokens, int index, ks_token_role role);

/* Returns the item of a bracket's comma-separated list at `position`, counting from 0. */
ks_span ks_span_item(const ks_tokens *tokens, int bracket, int position);

/* Whether a bracket holds a SELECT. */
bool ks_is_subquery(const ks_tokens *tokens, int bracket);

/* Returns the span as it was written. The caller frees the result. */
char *ks_span_text(const ks_tokens *tokens, ks_span span);
