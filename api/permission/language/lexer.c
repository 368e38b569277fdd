#include "api/permission/language/lexer.h"

#include <string.h>

#define BLANKS " \t\f"
#define LINE_BREAKS "\r\n"

static void skip(ks_lexer *lexer, size_t length)
{
    ks_position_advance(&lexer->position, lexer->rest, length);
    lexer->rest += length;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_word_character(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '-';
}

static size_t word_length(const char *text)
{
    if (starts_with(text, "but not") && !is_word_character(text[strlen("but not")]))
        return strlen("but not");
    size_t length = 0;
    while (is_word_character(text[length]) ||
           (length && (text[length] == '.' || text[length] == '/') &&
            is_word_character(text[length + 1])))
        length++;
    return length;
}

/* A # also joins a type to a relation, so it starts a comment only after white space. */
static size_t comment_length(const ks_lexer *lexer)
{
    const char *text = lexer->rest;
    bool is_comment = *text == '#' ? lexer->position.column == 1 || g_ascii_isspace(text[-1])
                                   : starts_with(text, "//");
    return is_comment ? strcspn(text, LINE_BREAKS) : 0;
}

static size_t line_break_length(const char *text)
{
    return starts_with(text, "\r\n") ? 2 : *text == '\r' || *text == '\n';
}

void ks_lexer_next(ks_lexer *lexer)
{
    skip(lexer, strspn(lexer->rest, BLANKS));
    skip(lexer, comment_length(lexer));
    const char *text = lexer->rest;
    ks_lexeme token = {KS_LEXEME_END, {text, 0}, lexer->position};
    token.position.column += lexer->margin;
    if ((token.text.length = line_break_length(text))) {
        token.kind = KS_LEXEME_NEWLINE;
    } else if ((token.text.length = word_length(text))) {
        token.kind = KS_LEXEME_WORD;
    } else if (*text) {
        token.kind = KS_LEXEME_SYMBOL;
        token.text.length = g_utf8_next_char(text) - text;
    }
    skip(lexer, token.text.length);
    lexer->token = token;
}

ks_lexer ks_lexer_start(const char *text, ks_position start)
{
    ks_lexer lexer = {.rest = text, .position = start, .margin = start.column - 1};
    lexer.position.column = 1;
    ks_lexer_next(&lexer);
    return lexer;
}

/* Measures the CEL string whose first quote is at `text`. An unclosed one ends with its line. */
static size_t string_length(const char *text)
{
    bool is_raw = g_ascii_tolower(text[-1]) == 'r';
    size_t quotes = text[1] == text[0] && text[2] == text[0] ? 3 : 1, length = quotes;
    while (text[length] && (quotes == 3 || !line_break_length(text + length))) {
        if (strncmp(text + length, text, quotes) == 0)
            return length + quotes;
        length += !is_raw && text[length] == '\\' && text[length + 1] ? 2 : 1;
    }
    return length;
}

static void end_line(GString *expression)
{
    while (expression->len && strchr(BLANKS, expression->str[expression->len - 1]))
        g_string_truncate(expression, expression->len - 1);
    g_string_append_c(expression, '\n');
}

char *ks_lexer_read_expression(ks_lexer *lexer)
{
    g_autoptr(GString) expression = g_string_new(NULL);
    for (size_t depth = 1;;) {
        skip(lexer, comment_length(lexer));
        const char *text = lexer->rest;
        if (!*text)
            return NULL;
        depth += *text == '{';
        if (*text == '}' && --depth == 0)
            break;
        size_t length = line_break_length(text);
        if (length) {
            end_line(expression);
        } else {
            length = *text == '"' || *text == '\'' ? string_length(text) : 1;
            g_string_append_len(expression, text, length);
        }
        skip(lexer, length);
    }
    skip(lexer, 1);
    ks_lexer_next(lexer);
    return g_strdup(g_strstrip(expression->str));
}
