#include "api/declared/inputs/patterns.h"

bool ks_escaping_of(ks_planner *planner, const ks_snippet *snippet, const ks_use *use,
                    ks_escaping *escaping)
{
    const ks_tokens *tokens = snippet->tokens;
    const ks_input *input = ks_plan_input(planner->plan, use->name);
    int like = use->usage.comparison;
    if (input->origin != KS_FROM_CLAIM || input->type != KS_TEXT || use->usage.placeholder < like ||
        !ks_token_is(tokens, like, "|LIKE|NOT LIKE|ILIKE|NOT ILIKE|"))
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
