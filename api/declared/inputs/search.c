#include "api/declared/inputs/search.h"

#include "api/list.h"

static const char *searched_text(ks_planner *planner, const ks_config_text *entry)
{
    const char *cast = planner->plan->dialect->cast_to_text;
    return ks_planner_printf(planner, "%s%s", ks_planner_enclose(planner, entry->text),
                             cast ? cast : "");
}

const char *ks_search_condition(ks_planner *planner, const ks_filter_config *filter,
                                const char *collation)
{
    g_autofree const char **searched = g_new0(const char *, ks_array_length(filter->contains) + 1);
    for (size_t i = 0; filter->contains[i]; i++)
        searched[i] =
            ks_planner_printf(planner, "%s%s", searched_text(planner, filter->contains[i]),
                              collation ? collation : "");
    g_autofree char *condition =
        ks_contains_condition(planner->plan->dialect, searched, filter->name);
    return ks_planner_printf(planner, "%s", condition);
}

/* LIKE fails only when it meets a text, so it is given one that has the expression's collation. */
static bool like_is_refused(ks_planner *planner, const ks_config_text *entry, bool *is_refused)
{
    for (ks_config_text *const *table = planner->config->from; *table; table++) {
        const char *sql = ks_planner_printf(
            planner, "SELECT COALESCE((SELECT %s FROM %s\n WHERE 1 = 0), 'a') %s 'a'",
            searched_text(planner, entry), (*table)->text, planner->plan->dialect->like);
        g_autoptr(GError) failure = NULL;
        g_autoptr(ks_rows) rows = ks_planner_select(planner, sql, &failure);
        if (!ks_planner_check_outage(planner, &failure))
            return false;
        *is_refused |= !rows;
    }
    return true;
}

bool ks_planner_check_searches(ks_planner *planner, GArray *snippets)
{
    const char *collation = planner->plan->dialect->like_collation;
    for (guint i = 0; i < snippets->len; i++) {
        ks_snippet *snippet = &g_array_index(snippets, ks_snippet, i);
        ks_config_text *const *contains = snippet->filter ? snippet->filter->contains : NULL;
        bool is_refused = false;
        for (; contains && *contains; contains++)
            if (!ks_planner_describe(planner, ks_planner_enclose(planner, (*contains)->text), NULL,
                                     (*contains)->location) ||
                (collation && !like_is_refused(planner, *contains, &is_refused)))
                return false;
        if (is_refused)
            ks_snippet_set(planner, snippet,
                           ks_search_condition(planner, snippet->filter, collation));
    }
    return true;
}
