/*
 * Splits OpenFGA's modelling language into tokens, and drops its comments. For this folder only.
 * A lexer borrows its text, which must be UTF-8 and end with a NUL.
 */
#pragma once

#include "api/permission/language/position.h"

typedef enum {
    KS_LEXEME_END,
    KS_LEXEME_NEWLINE,
    KS_LEXEME_WORD,   /* This is a name, a keyword or a version. "but not" is one word. */
    KS_LEXEME_SYMBOL, /* This is any other character. */
} ks_lexeme_kind;

typedef struct {
    ks_lexeme_kind kind;
    ks_slice text;
    ks_position position;
} ks_lexeme;

typedef struct {
    ks_lexeme token; /* This is the next token that the parser must deal with. */
    const char *rest;
    ks_position position;
    size_t margin;
} ks_lexer;

/* Every line of `text` starts at the column of `start`, as a model inside a YAML file does. */
ks_lexer ks_lexer_start(const char *text, ks_position start);

void ks_lexer_next(ks_lexer *lexer);

/*
 * The token must be the brace that opens a condition. Returns the CEL up to the closing brace,
 * without comments, and moves past that brace. Returns NULL if there is none. The caller frees it.
 */
char *ks_lexer_read_expression(ks_lexer *lexer);
