#include "api/declared/inputs/predicates.h"

#include "api/declared/plan/ordering.h"
#include "db/catalog/explain.h"

static ks_type compared_type(const ks_snippet *snippet, const ks_use *use, const ks_input *input)
{
    if (input->has_given_type && !use->usage.wanted)
        return input->type;
    ks_type type = use->compared ? use->compared->type : KS_NULL;
    type = type ? type : ks_evident_type(snippet->tokens, use->usage.other_side);
    type = type ? type : use->usage.wanted;
    /* A value that is text only because a function elsewhere takes it still depends on the row. */
    return type || (use->compared && input->type == KS_TEXT) ? type : input->type;
}

/* Sets the charset only if all the list's tables agree, because they share the rewritten SQL. */
static bool read_charset(ks_planner *planner, const ks_snippet *snippet, const ks_use *use,
                         ks_predicate *predicate)
{
    ks_comparing comparing;
    if (!ks_planner_try_describe_comparing(planner, use->selectable, NULL, &comparing))
        return false;
    if (!comparing.charset || !comparing.collation)
        return true;
    predicate->charset = comparing.charset;
    predicate->collation = comparing.collation;
    /* The rewritten SQL names the collation. */
    ks_planner_probe_collation(planner, use->selectable, snippet->filter);
    return true;
}

/* A column that is itself blind to case is the user's choice. */
static bool read_pattern_case(ks_planner *planner, const ks_use *use, ks_predicate *predicate)
{
    ks_comparing comparing = {0};
    if (use->selectable &&
        !ks_planner_try_describe_comparing(planner, use->selectable, NULL, &comparing))
        return false;
    predicate->must_heed_case =
        g_strcmp0(comparing.collation, planner->plan->dialect->caseless_collation) != 0;
    return true;
}

/* `owner BETWEEN :sub AND :sub` and its like select what is the caller's own, as `=` does. */
static bool bounds_both_ends(ks_planner *planner, const ks_snippet *snippet, const ks_use *use)
{
    int direction = ks_bound_direction(snippet->tokens, &use->usage);
    for (guint i = 0; direction && i < snippet->uses->len; i++) {
        const ks_use *other = ks_snippet_use(snippet, i);
        if (g_str_equal(other->name, use->name) &&
            ks_bound_direction(snippet->tokens, &other->usage) == -direction &&
            g_str_equal(ks_snippet_text(planner, snippet, other->usage.other_side),
                        ks_snippet_text(planner, snippet, use->usage.other_side)))
            return true;
    }
    return false;
}

/* Returns the placeholder that a side consists of, or NULL. */
static const char *value_at(ks_planner *planner, const ks_snippet *snippet, const GArray *sides,
                            guint index)
{
    ks_span side = index < sides->len ? g_array_index(sides, ks_span, index) : (ks_span){0};
    return side.first == side.last &&
                   ks_token_at(snippet->tokens, side.first)->shape == KS_PLACEHOLDER
               ? ks_snippet_text(planner, snippet, side)
               : NULL;
}

static void read_values(ks_planner *planner, const ks_snippet *snippet, const ks_use *use,
                        ks_predicate *predicate)
{
    const ks_tokens *tokens = snippet->tokens;
    int at = use->usage.comparison;
    g_autoptr(GArray) sides = ks_comparison_sides(tokens, at);
    bool is_left = use->usage.placeholder < at;
    if (!is_left && use->usage.other_side.first > at)
        return;
    const char *value = value_at(planner, snippet, sides, is_left ? 0 : 1);
    if (sides->len == 2 && ks_token_is(tokens, at, "|=|==|<>|!=|IN|NOT IN|"))
        predicate->only_value = value;

    if (ks_token_is(tokens, at, is_left ? "|=|==|<|<=|" : "|=|==|>|>=|BETWEEN|"))
        predicate->lowest = value;
    if (ks_token_is(tokens, at, is_left ? "|=|==|>|>=|" : "|=|==|<|<=|"))
        predicate->highest = value;
    if (!is_left && ks_token_is(tokens, at, "|BETWEEN|"))
        predicate->highest = value_at(planner, snippet, sides, 2);
}

/* Whether a row of the list is dropped just the same if the comparison is false or NULL. */
static bool filters_list_directly(const ks_planner *planner, const ks_snippet *snippet,
                                  const ks_use *use)
{
    const ks_tokens *tokens = snippet->tokens;
    ks_span span = ks_comparison_span(tokens, use->usage.comparison);
    return snippet->clause == KS_AS_CONDITION && !snippet->from && !planner->config->from[1] &&
           ks_token_at(tokens, span.first)->parent == 0 &&
           !ks_token_is(tokens, span.first - 1, "|NOT|") &&
           ks_token_at(tokens, span.last + 1)->role <= KS_LOGICAL;
}

/* Without an index these subqueries would read every row, so they are then left out. */
static bool find_stored_ends(ks_planner *planner, const ks_snippet *snippet,
                             ks_predicate *predicate)
{
    const char *operand = ks_planner_enclose(planner, predicate->operand);
    const char *from = planner->config->from[0]->text;
    bool has_where = snippet->filter && planner->config->where;
    g_auto(ks_params) nulls;
    ks_plan_nulls(planner->plan, &nulls);
    ks_keyset keyset = {
        .terms = {{.sql = operand}},
        .n_terms = 1,
        .sources = {{.from = from, .where = has_where ? planner->config->where : NULL}},
        .n_sources = 1,
        .params = &nulls,
    };
    ks_explanation explanation = {0};
    g_autoptr(GError) failure = NULL;
    if (!ks_explain(planner->session, &keyset, &explanation, &failure) || !explanation.is_ordered)
        return ks_planner_check_outage(planner, &failure);

    const char *select = ks_planner_printf(
        planner, "(SELECT %s FROM %s\n WHERE (%s\n) AND %s IS NOT NULL ORDER BY 1", operand, from,
        has_where ? planner->plan->where : "1 = 1", operand);
    predicate->least_stored = ks_planner_printf(planner, "%s LIMIT 1)", select);
    predicate->greatest_stored = ks_planner_printf(planner, "%s DESC LIMIT 1)", select);
    return true;
}

/* Whether the token at `index` is in a condition or a clause of its own, within `bracket`. */
static bool stands_apart(const ks_tokens *tokens, int index, int bracket)
{
    for (int parent; index && (parent = ks_token_at(tokens, index)->parent) != bracket;
         index = parent) {
        ks_span before = ks_span_before(tokens, index, KS_COMPARING);
        int last = MAX(index, ks_token_at(tokens, index)->partner);
        ks_span after = ks_span_after(tokens, last, KS_COMPARING);
        if (ks_token_at(tokens, (before.first ? before.first : index) - 1)->role == KS_COMPARING ||
            ks_token_at(tokens, (after.first ? after.last : last) + 1)->role == KS_COMPARING)
            return true;
        for (int i = parent + 1; ks_is_subquery(tokens, parent) && i < index; i++)
            if (ks_token_at(tokens, i)->parent == parent && ks_token_is(tokens, i, "|FROM|"))
                return true;
    }
    return false;
}

/* Whether a COLLATE applies to a side of the comparison at `at`. */
static bool names_collation(const ks_tokens *tokens, int at)
{
    ks_span whole = ks_comparison_span(tokens, at);
    for (int i = whole.first; i <= whole.last; i++)
        if (g_str_equal(ks_token_at(tokens, i)->keyword, "COLLATE") &&
            !stands_apart(tokens, i, ks_token_at(tokens, at)->parent))
            return true;
    return false;
}

bool ks_predicate_examine(ks_planner *planner, const ks_snippet *snippet, const ks_use *use,
                          ks_predicate *predicate)
{
    const ks_dialect *dialect = planner->plan->dialect;
    const ks_input *input = ks_plan_input(planner->plan, use->name);
    int at = use->usage.comparison;
    predicate->relation = ks_token_at(snippet->tokens, at)->relation;
    predicate->type = compared_type(snippet, use, input);
    predicate->value_type = input->type;
    predicate->is_in_list = ks_token_is(snippet->tokens, at, "|IN|NOT IN|");
    predicate->described = use->compared;
    read_values(planner, snippet, use, predicate);

    /* SQL that names a collation has chosen for itself how texts compare. */
    if (names_collation(snippet->tokens, at))
        return true;
    for (guint i = 0; i < snippet->uses->len; i++) {
        const ks_use *other = ks_snippet_use(snippet, i);
        predicate->is_identity |=
            other->usage.comparison == at &&
            ks_plan_input(planner->plan, other->name)->origin == KS_FROM_CLAIM;
    }
    bool is_free_text = use->compared && use->compared->type == KS_TEXT && !use->compared->labels;
    if (predicate->is_identity && is_free_text && input->type == KS_TEXT &&
        bounds_both_ends(planner, snippet, use))
        predicate->relation =
            ks_token_is(snippet->tokens, at, "|NOT BETWEEN|") ? KS_DIFFERENT : KS_SAME;
    if (dialect->has_column_charsets && is_free_text && predicate->relation != KS_ORDERED)
        return read_charset(planner, snippet, use, predicate);
    if (dialect->caseless_collation && predicate->is_identity &&
        ks_token_is(snippet->tokens, at, "|LIKE|NOT LIKE|"))
        return read_pattern_case(planner, use, predicate);
    bool has_bounds = dialect->is_dynamically_typed && ks_is_time(predicate->type) &&
                      predicate->type != KS_TIME && filters_list_directly(planner, snippet, use);
    return !has_bounds || find_stored_ends(planner, snippet, predicate);
}
