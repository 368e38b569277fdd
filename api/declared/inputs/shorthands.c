#include "api/declared/inputs/shorthands.h"

typedef struct {
    ks_planner *planner;
    const ks_snippet *snippet;
    GString *out;
} expander;

static const char *operand(const expander *e, ks_span span)
{
    const char *text = ks_snippet_text(e->planner, e->snippet, span);
    return span.first == span.last ? text : ks_planner_enclose(e->planner, text);
}

static void write_comparison(const expander *e, ks_span left, const char *comparing, ks_span right)
{
    g_string_append_printf(e->out, "%s %s %s", operand(e, left), comparing, operand(e, right));
}

/* Each function that writes a shorthand returns the tokens that it has replaced. */
static ks_span write_case(const expander *e, int bracket)
{
    const ks_tokens *tokens = e->snippet->tokens;
    ks_span subject = ks_span_after(tokens, bracket, KS_SEPARATOR);
    int last = subject.last;
    g_string_append(e->out, "CASE");
    for (int i = last + 1; i < ks_token_at(tokens, bracket)->partner; i++) {
        const ks_sql_word *word = ks_token_at(tokens, i);
        if (word->parent != bracket || !ks_token_is(tokens, i, "|WHEN|"))
            continue;
        const char *copied = ks_token_at(tokens, last)->end;
        g_string_append_printf(e->out, "%.*s WHEN ", (int)(word->start - copied), copied);
        ks_span choice = ks_span_after(tokens, i, KS_SEPARATOR);
        write_comparison(e, subject, "=", choice);
        last = MAX(i, choice.last);
    }
    return (ks_span){bracket, last};
}

static ks_span write_nullif(const expander *e, int name)
{
    const ks_tokens *tokens = e->snippet->tokens;
    ks_span first = ks_span_item(tokens, name + 1, 0);
    g_string_append(e->out, "CASE WHEN ");
    write_comparison(e, first, "=", ks_span_item(tokens, name + 1, 1));
    g_string_append_printf(e->out, " THEN NULL ELSE %s END", operand(e, first));
    return (ks_span){name, ks_token_at(tokens, name + 1)->partner};
}

/* Compares two rows from the item at `position` on. An index can seek to the first condition. */
static void write_items(const expander *e, int left_row, const ks_sql_word *word, int right_row,
                        int position)
{
    const ks_tokens *tokens = e->snippet->tokens;
    ks_span left = ks_span_item(tokens, left_row, position);
    ks_span right = ks_span_item(tokens, right_row, position);
    const char *comparing = !g_str_has_suffix(word->keyword, "IN") ? word->keyword
                            : word->relation == KS_SAME            ? "="
                                                                   : "<>";
    bool is_last = !ks_span_item(tokens, left_row, position + 1).first;
    bool is_ordered = !is_last && word->relation == KS_ORDERED;
    if (is_ordered) {
        write_comparison(e, left, comparing[0] == '<' ? "<=" : ">=", right);
        g_string_append(e->out, " AND (");
        comparing = comparing[0] == '<' ? "<" : ">";
    }
    write_comparison(e, left, comparing, right);
    if (is_last)
        return;
    g_string_append(e->out, word->relation == KS_SAME ? " AND " : " OR ");
    write_items(e, left_row, word, right_row, position + 1);
    g_string_append(e->out, is_ordered ? ")" : "");
}

static ks_span write_rows(const expander *e, int at)
{
    const ks_tokens *tokens = e->snippet->tokens;
    const ks_sql_word *word = ks_token_at(tokens, at);
    g_autoptr(GArray) sides = ks_comparison_sides(tokens, at);
    const ks_span *rows = (const ks_span *)sides->data;
    for (guint i = 1; i < sides->len; i++) {
        g_string_append(e->out, i == 1 ? "(" : word->relation == KS_SAME ? ") OR (" : ") AND (");
        write_items(e, rows[0].first, word, rows[i].first, 0);
    }
    g_string_append_c(e->out, ')');
    if (sides->len > 2)
        g_string_append_c(g_string_prepend_c(e->out, '('), ')');
    return ks_comparison_span(tokens, at);
}

/* Compares the left side of BETWEEN or IN with each of the other sides in turn. */
static ks_span write_each_side(const expander *e, int at)
{
    const ks_tokens *tokens = e->snippet->tokens;
    g_autoptr(GArray) array = ks_comparison_sides(tokens, at);
    const ks_span *sides = (const ks_span *)array->data;
    bool is_range = ks_token_is(tokens, at, "|BETWEEN|NOT BETWEEN|");
    g_string_append(e->out, ks_token_is(tokens, at, "|NOT BETWEEN|NOT IN|") ? "(NOT (" : "((");
    write_comparison(e, sides[0], is_range ? ">=" : "=", sides[1]);
    for (guint i = 2; i < array->len; i++) {
        g_string_append(e->out, is_range ? " AND " : " OR ");
        write_comparison(e, sides[0], is_range ? "<=" : "=", sides[i]);
    }
    g_string_append(e->out, "))");
    return ks_comparison_span(tokens, at);
}

static ks_span write_shorthand(const expander *e, int at)
{
    const ks_tokens *tokens = e->snippet->tokens;
    if (ks_token_is(tokens, at, "|CASE|"))
        return write_case(e, at);
    if (ks_token_is(tokens, at, "|NULLIF|"))
        return write_nullif(e, at);
    bool follows_value = ks_token_at(tokens, at - 1)->shape == KS_PLACEHOLDER;
    return follows_value ? write_each_side(e, at) : write_rows(e, at);
}

/*
 * Postgres gives the value in `:v IN (a, b)` the type of `a`, so that a citext `b` would be
 * compared as a text. A string has no type of its own, and would be taken for a text once it stood
 * alone beside the value. A comparison with a string in it therefore stays as it is.
 */
static bool has_sides_of_own_types(const ks_tokens *tokens, const ks_usage *usage)
{
    int at = usage->comparison;
    if (!at || !ks_token_is(tokens, at, "|BETWEEN|NOT BETWEEN|IN|NOT IN|") ||
        ks_token_is(tokens, at + 1, "|SYMMETRIC|ASYMMETRIC|"))
        return false;
    g_autoptr(GArray) array = ks_comparison_sides(tokens, at);
    const ks_span *sides = (const ks_span *)array->data;
    if (array->len < 3 || sides[0].first != usage->placeholder ||
        sides[0].last != usage->placeholder)
        return false;
    for (int i = at + 1; i <= sides[array->len - 1].last; i++) {
        ks_shape shape = ks_token_at(tokens, i)->shape;
        if (shape == KS_STRING || shape == KS_PLACEHOLDER || ks_token_is(tokens, i, "|NULL|"))
            return false;
    }
    return sides[1].first && sides[2].first;
}

static int find_shorthand(const ks_dialect *dialect, const ks_snippet *snippet)
{
    for (guint i = 0; i < snippet->uses->len; i++) {
        const ks_usage *usage = &ks_snippet_use(snippet, i)->usage;
        if (dialect->needs_plain_comparisons && usage->shorthand)
            return usage->shorthand;
        if (dialect->describes_values && has_sides_of_own_types(snippet->tokens, usage))
            return usage->comparison;
    }
    return 0;
}

void ks_expand_shorthands(ks_planner *planner, ks_snippet *snippet)
{
    for (int at; (at = find_shorthand(planner->plan->dialect, snippet));) {
        const ks_tokens *tokens = snippet->tokens;
        g_autoptr(GString) out = g_string_new(NULL);
        const expander e = {planner, snippet, out};
        ks_span replaced = write_shorthand(&e, at);
        const char *sql = *snippet->setting;
        int kept = (int)(ks_token_at(tokens, replaced.first)->start - sql);
        ks_snippet_set(planner, snippet,
                       ks_planner_printf(planner, "%.*s%s %s", kept, sql, out->str,
                                         ks_token_at(tokens, replaced.last)->end));
    }
}
