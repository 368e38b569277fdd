#include "api/declared/search/plan.h"

#include <string.h>

#include "api/declared/plan/syntax.h"

static bool uses_text_index(const ks_dialect *dialect, const ks_snippet *snippet)
{
    const ks_tokens *tokens = snippet->tokens;
    /* The word may also be a column's name, but then it is neither an operator nor a call. */
    for (int i = 1; dialect->search.match_words && i + 1 < (int)tokens->len; i++)
        if (ks_token_is(tokens, i, dialect->search.match_words) &&
            (ks_token_at(tokens, i)->role == KS_COMPARING || ks_token_is(tokens, i + 1, "|(|")))
            return true;
    for (guint i = 0; i < snippet->uses->len; i++) {
        const ks_column *compared = ks_snippet_use(snippet, i)->compared;
        if (compared && compared->is_text_index)
            return true;
    }
    return false;
}

void ks_planner_find_text_indexes(ks_planner *planner, const GArray *snippets)
{
    ks_plan *plan = planner->plan;
    for (guint i = 0; i < snippets->len; i++) {
        const ks_snippet *snippet = &g_array_index(snippets, ks_snippet, i);
        if (!uses_text_index(plan->dialect, snippet))
            continue;
        if (snippet->filter)
            ks_plan_input(plan, snippet->filter->name)->uses_text_index = true;
        plan->uses_text_index |= snippet->filter ? snippet->filter->required : !snippet->from;
    }
}

#define DISTANCE "\\s*<[-=#+]>\\s*"
#define COLUMN "(" KS_NAME "(?:\\." KS_NAME ")*+)"

/* Returns the column at the other side of the value's distance operator, or NULL. */
static char *find_measured_column(const ks_snippet *snippet, const ks_use *use)
{
    const ks_sql_word *word = ks_token_at(snippet->tokens, use->usage.placeholder);
    g_autofree char *before = g_strndup(*snippet->setting, word->start - *snippet->setting);
    g_auto(GStrv) groups = ks_match_groups(COLUMN DISTANCE "(?:CAST\\s*\\(\\s*)?$", before, 1);
    if (!groups)
        groups = ks_match_groups("^(?:::\\w+)?" DISTANCE COLUMN "(?!\\s*[(:])", word->end, 1);
    return groups ? g_strdup(groups[1]) : NULL;
}

bool ks_planner_find_vector_lengths(ks_planner *planner, const GArray *snippets)
{
    for (guint i = 0; i < snippets->len; i++) {
        const ks_snippet *snippet = &g_array_index(snippets, ks_snippet, i);
        for (guint k = 0; k < snippet->uses->len; k++) {
            const ks_use *use = ks_snippet_use(snippet, k);
            ks_array_type *array = &ks_plan_input(planner->plan, use->name)->array;
            g_autofree char *name = array->is_vector ? find_measured_column(snippet, use) : NULL;
            const ks_column *column = NULL;
            if (name && !ks_planner_try_describe(planner, name, snippet->from, &column))
                return false;
            if (column && column->array.length)
                array->length = column->array.length;
        }
    }
    return true;
}

static bool uses_filter_value(const ks_plan *plan, const char *sql)
{
    size_t length;
    for (const char *at = sql; *at; at += length) {
        if (ks_sql_token(plan->dialect, sql, at, &length) != KS_TOKEN_PLACEHOLDER)
            continue;
        g_autofree char *name = g_strndup(at + 1, MIN(length, strcspn(at, "{")) - 1);
        if (ks_plan_input(plan, name)->filter)
            return true;
    }
    return false;
}

static bool has_required_filter(const ks_list_config *config)
{
    for (size_t i = 0; i < ks_array_length(config->filters); i++)
        if (config->filters[i]->required)
            return true;
    return false;
}

/* The database writes the term out, so that no view or function can hide an operator. */
static bool is_distance(ks_planner *planner, const ks_term *term, const ks_rows *pattern,
                        bool *answer)
{
    bool is_float = term->ordering.type == KS_FLOAT || term->ordering.type == KS_DOUBLE;
    *answer = false;
    for (ks_config_text *const *table = planner->config->from;
         *table && is_float && pattern && pattern->count; table++) {
        const char *sql =
            ks_planner_printf(planner, "%sSELECT %s\n FROM %s",
                              planner->plan->dialect->search.expand, term->sql, (*table)->text);
        g_autoptr(ks_rows) lines = ks_planner_select(planner, sql, planner->error);
        if (!lines)
            return false;
        for (size_t i = 0; i < lines->count; i++)
            *answer |= g_regex_match_simple(ks_rows_at(pattern, 0)->text,
                                            ks_rows_at(lines, i)->text, 0, 0);
    }
    return true;
}

static bool examine_term(ks_planner *planner, ks_sort *sort, ks_term *term, const ks_rows *pattern)
{
    const char *rank = planner->plan->dialect->search.relative_rank;
    bool is_first = term == sort->terms, has_distance;
    term->is_relative |= rank && ks_matches(rank, term->sql);
    sort->has_relative_rank |= term->is_relative;
    if (!is_distance(planner, term, pattern, &has_distance))
        return false;
    sort->is_ranked |= is_first && (has_distance || uses_filter_value(planner->plan, term->sql));
    if (is_first && has_distance && !term->descending)
        sort->distance = term->sql;
    /* An approximate index would lose rows, and no index serves the sum. */
    if (has_distance)
        term->sql = ks_planner_printf(planner, "(%s + 0)", term->sql);
    return true;
}

bool ks_planner_add_rankings(ks_planner *planner)
{
    const ks_list_config *config = planner->config;
    const char *query = planner->plan->dialect->search.distance_pattern;
    g_autoptr(ks_rows) pattern = query ? ks_planner_select(planner, query, planner->error) : NULL;
    if (query && !pattern)
        return false;
    for (guint i = 0; i < planner->plan->sorts->len; i++) {
        ks_sort *sort = &g_array_index(planner->plan->sorts, ks_sort, i);
        for (ks_term *term = sort->terms; term < sort->terms + sort->n_terms; term++)
            if (term->sql && !examine_term(planner, sort, term, pattern))
                return false;
        const ks_sort_config *written = config->sorts ? config->sorts[i] : NULL;
        sort->is_ranked |=
            sort->has_relative_rank || (written && !written->seeks && has_required_filter(config));
        sort->is_approximate = written && written->approximate;
        if (sort->is_approximate && !sort->distance)
            return ks_config_fail(planner->error, written->location,
                                  "approximate needs a first term that ascends by a distance of "
                                  "pgvector, such as `embedding <=> :near`; remove it here");
    }
    return true;
}
