#include "api/declared/inputs/tokens.h"

#include <string.h>

/*
 * Where a keyword counts as one. Many are also legal names, such as a column called `end`, so most
 * count only where no name could stand.
 */
typedef enum { ANYWHERE, BEFORE_OPERAND, BETWEEN_OPERANDS, AFTER_OPERAND } placement;

typedef struct {
    const char *spellings[16];
    placement place;
    ks_token_role role;
    ks_comparison_kind relation;
} keyword_group;

/* The longest spelling that fits the text is taken. */
static const keyword_group keywords[] = {
    {{",", "SELECT", "WHEN", "(", "[", "CASE"}, ANYWHERE, KS_SEPARATOR, 0},
    {{")", "]"}, ANYWHERE, KS_SEPARATOR, 0},
    {{"WITH", "DISTINCT"}, BEFORE_OPERAND, KS_SEPARATOR, 0},
    {{"FROM", "WHERE", "JOIN", "ON", "USING", "GROUP BY", "HAVING", "ORDER BY", "LIMIT", "OFFSET",
      "THEN", "ELSE", "AS"},
     BETWEEN_OPERANDS,
     KS_SEPARATOR,
     0},
    {{"UNION", "EXCEPT", "INTERSECT", "WINDOW", "FOR", "SEPARATOR", "PARTITION BY", "FETCH"},
     BETWEEN_OPERANDS,
     KS_SEPARATOR,
     0},
    {{"END", "ASC", "DESC", "NULLS FIRST", "NULLS LAST", "LEFT", "RIGHT", "FULL", "INNER", "CROSS",
      "NATURAL", "STRAIGHT_JOIN"},
     AFTER_OPERAND,
     KS_SEPARATOR,
     0},
    {{"NOT"}, BEFORE_OPERAND, KS_LOGICAL, 0},
    {{"AND", "OR", "XOR", "&&"}, BETWEEN_OPERANDS, KS_LOGICAL, 0},
    {{"=", "==", "<=>", "IN", "IS", "IS NOT DISTINCT FROM"},
     BETWEEN_OPERANDS,
     KS_COMPARING,
     KS_SAME},
    {{"<>", "!=", "NOT IN", "IS NOT", "IS DISTINCT FROM"},
     BETWEEN_OPERANDS,
     KS_COMPARING,
     KS_DIFFERENT},
    {{"<", "<=", ">", ">=", "BETWEEN", "NOT BETWEEN"}, BETWEEN_OPERANDS, KS_COMPARING, KS_ORDERED},
    {{"LIKE", "ILIKE", "GLOB", "REGEXP", "RLIKE", "MATCH", "SOUNDS LIKE"},
     BETWEEN_OPERANDS,
     KS_COMPARING,
     KS_MATCHES},
    {{"NOT LIKE", "NOT ILIKE", "NOT GLOB", "NOT REGEXP", "NOT RLIKE"},
     BETWEEN_OPERANDS,
     KS_COMPARING,
     KS_DOES_NOT_MATCH},
    {{"MEMBER OF"}, BETWEEN_OPERANDS, KS_COMPARING, KS_UNRELATED},
    {{"IS NULL", "IS NOT NULL", "ISNULL", "NOTNULL", "NOT NULL", "IS TRUE", "IS NOT TRUE",
      "IS FALSE", "IS NOT FALSE"},
     AFTER_OPERAND,
     KS_COMPARING,
     KS_UNRELATED},
    {{"-", "+", "~", "INTERVAL"}, BEFORE_OPERAND, KS_ARITHMETIC, 0},
    {{"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "DIV", "MOD"},
     BETWEEN_OPERANDS,
     KS_ARITHMETIC,
     0},
    {{"BINARY"}, BEFORE_OPERAND, KS_TEXTUAL, 0},
    {{"||", "->", "->>", "::", "COLLATE", "ESCAPE"}, BETWEEN_OPERANDS, KS_TEXTUAL, 0},
};

static bool is_word_character(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$' || (guchar)c >= 0x80;
}

/* Returns the length of `spelling` at the start of `text`, or 0 if it is not there. */
static size_t length_of_spelling(const char *text, const char *spelling)
{
    const char *at = text;
    for (; *spelling; spelling++) {
        if (*spelling == ' ' ? !g_ascii_isspace(*at) : g_ascii_toupper(*at) != *spelling)
            return 0;
        at += *spelling == ' ' ? strspn(at, " \t\r\n") : 1;
    }
    return is_word_character(at[-1]) && is_word_character(*at) ? 0 : at - text;
}

typedef struct {
    const ks_dialect *dialect;
    const char *sql;
    ks_tokens *tokens;
    int open; /* This is the innermost bracket that is not closed yet. */
    bool is_after_operand;
} lexer;

static ks_sql_word *edit(const lexer *l, int index)
{
    return &g_array_index(l->tokens, ks_sql_word, index);
}

static bool read_keyword(lexer *l, ks_sql_word *word)
{
    if (word->start > l->sql && word->start[-1] == '.')
        return false;
    const keyword_group *found = NULL;
    for (const keyword_group *group = keywords; group < keywords + G_N_ELEMENTS(keywords);
         group++) {
        if (group->place != ANYWHERE && (group->place == BEFORE_OPERAND) == l->is_after_operand)
            continue;
        for (const char *const *spelling = group->spellings; *spelling; spelling++) {
            const char *end = word->start + length_of_spelling(word->start, *spelling);
            if (end > word->end) {
                word->end = end;
                word->keyword = *spelling;
                found = group;
            }
        }
    }
    if (!found)
        return false;
    bool means_or = g_str_equal(word->keyword, "||") && l->dialect->pipes_mean_or;
    word->role = means_or ? KS_LOGICAL : found->role;
    word->relation = found->relation;
    l->is_after_operand = found->place == AFTER_OPERAND || strchr(")]", word->keyword[0]);
    return true;
}

static void read_operand_part(lexer *l, ks_sql_word *word, ks_token kind, size_t length)
{
    const char *at = word->start;
    if (kind != KS_TOKEN_PLAIN) {
        word->shape = kind == KS_TOKEN_PLACEHOLDER ? KS_PLACEHOLDER
                      : *at == '"' || *at == '`'   ? KS_QUOTED_NAME
                                                   : KS_STRING;
        at += length;
    } else if (is_word_character(*at)) {
        word->shape = g_ascii_isdigit(*at) ? KS_NUMBER : KS_WORD;
        while (is_word_character(*at) || (word->shape == KS_NUMBER && *at == '.'))
            at++;
    } else {
        at++;
    }
    word->end = at;
    l->is_after_operand = true;
}

/* Returns the BETWEEN that an AND at `index` completes, or 0. */
static int find_open_between(const lexer *l, int index)
{
    int before = ks_span_before(l->tokens, index, KS_COMPARING).first - 1;
    return before > 0 && ks_token_is(l->tokens, before, "|BETWEEN|NOT BETWEEN|") ? before : 0;
}

static void pair(const lexer *l, int one, int other)
{
    edit(l, one)->partner = other;
    edit(l, other)->partner = one;
}

static void close_bracket(lexer *l, int index)
{
    pair(l, l->open, index);
    l->open = edit(l, index)->parent = edit(l, l->open)->parent;
}

static void add_word(lexer *l, ks_sql_word word)
{
    int index = (int)l->tokens->len;
    word.parent = l->open;
    word.partner = index;
    g_array_append_val(l->tokens, word);

    const char *closers = ks_token_is(l->tokens, l->open, "|CASE|") ? "|END|" : "|)|]|";
    int between = g_str_equal(word.keyword, "AND") ? find_open_between(l, index) : 0;
    if (ks_token_is(l->tokens, index, "|(|[|CASE|") && word.role == KS_SEPARATOR) {
        l->open = index;
    } else if (l->open && word.role == KS_SEPARATOR && ks_token_is(l->tokens, index, closers)) {
        close_bracket(l, index);
    } else if (between) {
        pair(l, between, index);
        edit(l, index)->role = KS_COMPARING;
    }
}

ks_tokens *ks_tokens_new(const ks_dialect *dialect, const char *sql)
{
    lexer l = {dialect, sql, g_array_new(FALSE, FALSE, sizeof(ks_sql_word)), 0, false};
    ks_sql_word edge = {sql, sql, KS_SYMBOL, KS_SEPARATOR, "", KS_UNRELATED, 0, 0};
    g_array_append_val(l.tokens, edge);
    const char *at = sql;
    while (*at) {
        size_t length;
        ks_token kind = ks_sql_token(dialect, sql, at, &length);
        if (kind == KS_TOKEN_COMMENT || g_ascii_isspace(*at)) {
            at += kind == KS_TOKEN_COMMENT ? length : 1;
            continue;
        }
        ks_sql_word word = {at, at, KS_SYMBOL, KS_OPERAND_PART, "", KS_UNRELATED, 0, 0};
        if (kind != KS_TOKEN_PLAIN || !read_keyword(&l, &word))
            read_operand_part(&l, &word, kind, length);
        add_word(&l, word);
        at = word.end;
    }

    /* Brackets that were left open end here, so that invalid SQL still reaches the database. */
    edge.start = edge.end = at;
    for (bool is_last = false; !is_last;) {
        is_last = l.open == 0;
        g_array_append_val(l.tokens, edge);
        close_bracket(&l, (int)l.tokens->len - 1);
    }
    return l.tokens;
}

bool ks_token_is(const ks_tokens *tokens, int index, const char *choices)
{
    const ks_sql_word *word = ks_token_at(tokens, index);
    g_autofree char *name =
        word->shape == KS_WORD ? g_ascii_strup(word->start, word->end - word->start) : NULL;
    g_autofree char *choice = g_strconcat("|", name ? name : word->keyword, "|", NULL);
    return (name || word->keyword[0]) && strstr(choices, choice);
}

/* `step` is 1 or -1. A bracket is passed whole if it is met from the outside. */
static int farthest(const ks_tokens *tokens, int index, ks_token_role role, int step)
{
    for (;;) {
        const ks_sql_word *next = ks_token_at(tokens, index + step);
        if (next->role == KS_SEPARATOR && (next->partner - index - step) * step > 0)
            index = next->partner;
        else if (next->role > role)
            index += step;
        else
            return index;
    }
}

ks_span ks_span_before(const ks_tokens *tokens, int index, ks_token_role role)
{
    int first = farthest(tokens, index, role, -1);
    return first < index ? (ks_span){first, index - 1} : (ks_span){0};
}

ks_span ks_span_after(const ks_tokens *tokens, int index, ks_token_role role)
{
    int last = farthest(tokens, index, role, 1);
    return last > index ? (ks_span){index + 1, last} : (ks_span){0};
}

ks_span ks_span_item(const ks_tokens *tokens, int bracket, int position)
{
    int start = bracket, end = ks_token_at(tokens, bracket)->partner;
    for (int i = bracket + 1; i <= end; i++) {
        if (i < end &&
            !(ks_token_at(tokens, i)->parent == bracket && ks_token_is(tokens, i, "|,|")))
            continue;
        if (position-- == 0)
            return i > start + 1 ? (ks_span){start + 1, i - 1} : (ks_span){0};
        start = i;
    }
    return (ks_span){0};
}

bool ks_is_subquery(const ks_tokens *tokens, int bracket)
{
    return ks_token_is(tokens, bracket, "|(|") && ks_token_is(tokens, bracket + 1, "|SELECT|WITH|");
}

char *ks_span_text(const ks_tokens *tokens, ks_span span)
{
    const char *start = ks_token_at(tokens, span.first)->start;
    return g_strndup(start, ks_token_at(tokens, span.last)->end - start);
}
