#include "api/declared/inputs/patterns.h"

static bool is_in_pattern(const ks_tokens *tokens, const ks_use *use)
{
    return use->usage.placeholder >= use->usage.comparison &&
           ks_token_is(tokens, use->usage.comparison, "|LIKE|NOT LIKE|ILIKE|NOT ILIKE|");
}

bool ks_escaping_of(ks_planner *planner, const ks_snippet *snippet, const ks_use *use,
                    ks_escaping *escaping)
{
    const ks_tokens *tokens = snippet->tokens;
    const ks_input *input = ks_plan_input(planner->plan, use->name);
    int like = use->usage.comparison;
    if (input->origin != KS_FROM_CLAIM || input->type != KS_TEXT || !is_in_pattern(tokens, use))
        return false;

    int last = ks_comparison_span(tokens, like).last;
    const ks_sql_word *own = ks_token_at(tokens, last);
    bool has_own = ks_token_is(tokens, last - 1, "|ESCAPE|");
    if (has_own && (own->shape != KS_STRING || own->end - own->start < 3))
        return false;
    /* This is the escape character as it is written between quotes. */
    const char *escape =
        has_own
            ? ks_planner_printf(planner, "%.*s", (int)(own->end - own->start - 2), own->start + 1)
        : planner->plan->dialect->backslash_escapes ? "\\\\"
                                                    : "\\";
    *escaping = (ks_escaping){
        .before = " REPLACE(REPLACE(REPLACE(",
        .after = ks_planner_printf(planner, ", '%s', '%s%s'), '%%', '%s%%'), '_', '%s_')", escape,
                                   escape, escape, escape, escape),
        .clause = has_own ? "" : ks_planner_printf(planner, " ESCAPE '%s'", escape),
    };
    return true;
}

char ks_final_escape_of(const ks_snippet *snippet, const ks_use *use)
{
    const ks_tokens *tokens = snippet->tokens;
    if (!is_in_pattern(tokens, use))
        return 0;
    int last = ks_comparison_span(tokens, use->usage.comparison).last;
    const ks_sql_word *own = ks_token_at(tokens, last);
    bool has_own = ks_token_is(tokens, last - 1, "|ESCAPE|");
    for (int i = use->usage.placeholder + 1; i <= last - (has_own ? 2 : 0); i++)
        if (ks_token_at(tokens, i)->shape == KS_STRING)
            return 0;
    if (!has_own)
        return '\\';
    return (char)(own->shape == KS_STRING && own->end - own->start > 2 ? own->end[-2] : 0);
}
