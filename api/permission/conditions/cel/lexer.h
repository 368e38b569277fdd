/* Splits a CEL expression into tokens. It keeps no state. */
#pragma once

#include "api/permission/conditions/cel/value.h"

typedef enum {
    KS_CEL_TOKEN_END,
    KS_CEL_TOKEN_NAME,
    KS_CEL_TOKEN_LITERAL,
    KS_CEL_TOKEN_SYMBOL, /* This is an operator, `in` included, or any other character. */
} ks_cel_token_kind;

typedef struct {
    ks_cel_token_kind kind;
    const char *start, *end;
    /* This is a literal's value, or an error if it is malformed. An int has no sign yet. */
    ks_cel_value value;
} ks_cel_token;

/* Returns the first token of `text`, which is valid UTF-8. A string's text goes into `arena`. */
ks_cel_token ks_cel_next_token(const char *text, ks_cel_arena *arena);

bool ks_cel_token_is(const ks_cel_token *token, const char *text);
