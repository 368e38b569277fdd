#include "api/declared/inputs/rewrite.h"

#include "api/declared/inputs/describe.h"
#include "api/declared/inputs/patterns.h"
#include "api/declared/inputs/predicates.h"
#include "api/declared/plan/syntax.h"

typedef struct {
    ks_planner *planner;
    const ks_snippet *snippet;
    bool keeps_comparisons; /* Only the casts are added. */
    const char *exact_text;
} rewriter;

static void add_piece(GArray *pieces, ks_piece_kind kind, const char *text)
{
    g_array_append_vals(pieces, &(ks_piece){kind, text}, 1);
}

static const char *text_between(const rewriter *r, const char *start, const char *end)
{
    return ks_planner_printf(r->planner, "%.*s", (int)(end - start), start);
}

/* White space is kept as it is, since two tokens may together be one of the database's operators.
 */
static void add_gap_after(const rewriter *r, int index, GArray *pieces)
{
    const ks_sql_word *word = ks_token_at(r->snippet->tokens, index);
    add_piece(pieces, KS_PIECE_SQL, text_between(r, word->end, word[1].start));
}

static ks_span span_of(const rewriter *r, const ks_use *use)
{
    return ks_comparison_span(r->snippet->tokens, use->usage.comparison);
}

/* Returns a use of the widest comparison that lies `within` and starts at its start, or NULL. */
static const ks_use *comparison_in(const rewriter *r, ks_span within, int other_than)
{
    const ks_use *widest = NULL;
    for (guint i = 0; !r->keeps_comparisons && i < r->snippet->uses->len; i++) {
        const ks_use *use = ks_snippet_use(r->snippet, i);
        if (!use->usage.comparison || use->usage.comparison == other_than)
            continue;
        ks_span span = span_of(r, use);
        if (span.first == within.first && span.last <= within.last &&
            (!widest || span.last > span_of(r, widest).last))
            widest = use;
    }
    return widest;
}

static const ks_use *use_at(const rewriter *r, int index)
{
    for (guint i = 0; i < r->snippet->uses->len; i++)
        if (ks_snippet_use(r->snippet, i)->usage.placeholder == index)
            return ks_snippet_use(r->snippet, i);
    return NULL;
}

/*
 * A claim is also made exact where a function takes it, as FIND_IN_SET does, and where only the
 * token shows that it is a text.
 */
static const char *exact_wrapper_of(const rewriter *r, const ks_use *use)
{
    const ks_input *input = ks_plan_input(r->planner->plan, use->name);
    if (r->keeps_comparisons || input->origin != KS_FROM_CLAIM)
        return "?";
    if (use->compared && use->compared->ignores_padding && !use->usage.comparison)
        return r->planner->plan->dialect->casts[KS_TEXT][0];
    if (!r->exact_text)
        return "?";
    if (input->type == KS_NULL)
        return ks_planner_printf(r->planner, KS_IF_TEXT "%s", r->exact_text);
    return input->type == KS_TEXT && !use->usage.comparison ? r->exact_text : "?";
}

static const char *placeholder_of(const rewriter *r, const ks_use *use)
{
    g_autoptr(GString) text = g_string_new(":");
    ks_placeholder_write(use->name, use->wrapper ? use->wrapper : exact_wrapper_of(r, use), text);
    return ks_planner_printf(r->planner, "%s", text->str);
}

/* MySQL searches a text by that text's own collation, whichever one the claim names. */
static ks_span text_searched_for_claim(const rewriter *r, int first)
{
    const ks_tokens *tokens = r->snippet->tokens;
    int bracket = ks_token_at(tokens, first)->parent;
    if (!bracket || r->keeps_comparisons || !r->exact_text)
        return (ks_span){0};
    ks_span searched = ks_searched_text(tokens, bracket);
    ks_span call = {bracket, ks_token_at(tokens, bracket)->partner};
    if (searched.first != first ||
        ks_mentions(ks_snippet_text(r->planner, r->snippet, call), "COLLATE"))
        return (ks_span){0};
    for (int i = call.first; i < call.last; i++) {
        const ks_use *use = use_at(r, i);
        if (use && ks_plan_input(r->planner->plan, use->name)->origin == KS_FROM_CLAIM)
            return searched;
    }
    return (ks_span){0};
}

static const char *rewrite_span(const rewriter *r, ks_span span);
static const char *rewrite_predicate(const rewriter *r, const ks_use *use);

static bool add_exact_text(const rewriter *r, ks_span span, GArray *pieces)
{
    const char *inner = rewrite_span(r, span);
    if (!inner)
        return false;
    g_autoptr(GString) text = g_string_new(r->exact_text);
    g_string_replace(text, "?", inner, 1);
    add_piece(pieces, KS_PIECE_SQL, ks_planner_printf(r->planner, "%s", text->str));
    return true;
}

/* Adds the pieces of a span. Only the values of `comparison` are left for the dialect to wrap. */
static bool add_pieces(const rewriter *r, ks_span span, int comparison, GArray *pieces)
{
    const ks_tokens *tokens = r->snippet->tokens;
    for (int i = span.first; i <= span.last; i++) {
        ks_span searched = i > span.first ? text_searched_for_claim(r, i) : (ks_span){0};
        if (searched.first) {
            if (!add_exact_text(r, searched, pieces))
                return false;
            i = searched.last;
            continue;
        }
        const ks_sql_word *word = ks_token_at(tokens, i);
        const ks_use *inner = comparison_in(r, (ks_span){i, span.last}, comparison);
        const ks_use *use = use_at(r, i);
        const char *text = inner ? rewrite_predicate(r, inner)
                           : use ? placeholder_of(r, use)
                                 : text_between(r, word->start, word->end);
        if (!text)
            return false;
        bool is_value =
            !inner && use && comparison && use->usage.comparison == comparison && !use->wrapper;
        ks_escaping escaping;
        bool is_escaped = is_value && ks_escaping_of(r->planner, r->snippet, use, &escaping);
        if (is_escaped)
            add_piece(pieces, KS_PIECE_SQL, escaping.before);
        add_piece(pieces, is_value ? KS_PIECE_VALUE : KS_PIECE_SQL, text);
        if (is_escaped)
            add_piece(pieces, KS_PIECE_SQL, escaping.after);
        i = inner ? span_of(r, inner).last : i;
        if (i < span.last)
            add_gap_after(r, i, pieces);
    }
    return true;
}

static const char *rewrite_span(const rewriter *r, ks_span span)
{
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(ks_piece));
    if (!add_pieces(r, span, 0, pieces))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    ks_predicate_write(&(ks_predicate){.pieces = pieces}, "?", "?", text);
    return ks_planner_printf(r->planner, "%s", text->str);
}

static bool add_side(const rewriter *r, ks_span side, int comparison, GArray *pieces)
{
    guint start = pieces->len;
    add_piece(pieces, KS_PIECE_SIDE_START, NULL);
    if (!add_pieces(r, side, comparison, pieces))
        return false;
    ks_piece *last = &g_array_index(pieces, ks_piece, pieces->len - 1);
    if (pieces->len == start + 2 && last->kind == KS_PIECE_VALUE) {
        last->kind = KS_PIECE_VALUE_SIDE;
        g_array_remove_index(pieces, start);
    } else {
        add_piece(pieces, KS_PIECE_SIDE_END, NULL);
    }
    return true;
}

static bool add_comparison(const rewriter *r, const ks_use *use, GArray *pieces)
{
    int comparison = use->usage.comparison;
    g_autoptr(GArray) sides = ks_comparison_sides(r->snippet->tokens, comparison);
    ks_span rest = span_of(r, use);
    for (guint i = 0; i < sides->len; i++) {
        ks_span side = g_array_index(sides, ks_span, i);
        if (!side.first)
            continue;
        if (!add_pieces(r, (ks_span){rest.first, side.first - 1}, comparison, pieces))
            return false;
        if (i > 0)
            add_gap_after(r, side.first - 1, pieces);
        if (!add_side(r, side, comparison, pieces))
            return false;
        rest.first = side.last + 1;
        if (rest.first <= rest.last)
            add_gap_after(r, side.last, pieces);
    }
    if (!add_pieces(r, rest, comparison, pieces))
        return false;
    ks_escaping escaping = {.clause = ""};
    for (guint i = 0; i < r->snippet->uses->len; i++)
        if (ks_snippet_use(r->snippet, i)->usage.comparison == comparison)
            ks_escaping_of(r->planner, r->snippet, ks_snippet_use(r->snippet, i), &escaping);
    add_piece(pieces, KS_PIECE_SQL, escaping.clause);
    return true;
}

static const char *rewrite_predicate(const rewriter *r, const ks_use *use)
{
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(ks_piece));
    ks_predicate predicate = {.pieces = pieces,
                              .operand = rewrite_span(r, use->usage.other_side),
                              .exact_text = r->exact_text};
    if (!predicate.operand || !add_comparison(r, use, pieces) ||
        !ks_predicate_examine(r->planner, r->snippet, use, &predicate))
        return NULL;

    g_autoptr(GString) text = g_string_new(NULL);
    if (r->planner->plan->dialect->write_predicate(&predicate, text))
        return ks_planner_printf(r->planner, "(%s)", text->str);
    ks_predicate_write(&predicate, "?", "?", text);
    return ks_planner_printf(r->planner, "%s", text->str);
}

/*
 * Whether some values may make a column constant while others do not, as in `:all OR n = 1` and
 * `n IN (:n, 1)`.
 */
static bool may_fix_a_column(const ks_tokens *tokens)
{
    bool has_choice = false, has_equality = false;
    for (int i = 1; i + 1 < (int)tokens->len; i++) {
        bool is_negation = ks_token_is(tokens, i, "|NOT|") && ks_token_is(tokens, i + 1, "|(|");
        const ks_sql_word *word = ks_token_at(tokens, i);
        bool is_one_of_several = word->shape == KS_PLACEHOLDER && word->parent > 0 &&
                                 ks_token_is(tokens, word->parent - 1, "|IN|") &&
                                 ks_span_item(tokens, word->parent, 1).first;
        has_choice |= is_negation || is_one_of_several || ks_token_is(tokens, i, "|OR||||");
        has_equality |=
            ks_is_equality(word->relation) || ks_token_is(tokens, i, "|IS NULL|IS NOT NULL|");
    }
    return has_choice && has_equality;
}

static bool rewrite(rewriter r)
{
    const ks_snippet *snippet = r.snippet;
    if (snippet->uses->len == 0) {
        *snippet->rewritten = *snippet->setting;
        return true;
    }
    ks_span all = {1, (int)snippet->tokens->len - 2};
    const char *for_requests = rewrite_span(&r, all);
    r.keeps_comparisons = true;
    *snippet->setting = rewrite_span(&r, all);
    *snippet->rewritten = for_requests;
    return for_requests != NULL;
}

bool ks_planner_rewrite(ks_planner *planner, GArray *snippets)
{
    const ks_plan *plan = planner->plan;
    rewriter r = {.planner = planner, .keeps_comparisons = !plan->dialect->write_predicate};
    if (!ks_find_accepted_wrapper(planner, plan->dialect->exact_text, &r.exact_text))
        return false;
    for (guint i = 0; i < snippets->len; i++) {
        const ks_snippet *snippet = r.snippet = &g_array_index(snippets, ks_snippet, i);
        if (!rewrite(r))
            return false;
        if (plan->variant->forgets_constant_terms && snippet->clause == KS_AS_CONDITION &&
            plan->inputs->len && may_fix_a_column(snippet->tokens))
            *snippet->rewritten =
                ks_planner_printf(planner, KS_SINGLE_USE "%s", *snippet->rewritten);
    }
    return true;
}
