#include "api/declared/plan/conditions.h"

#include <string.h>

#include "api/declared/plan/parse.h"
#include "api/declared/plan/syntax.h"

#define PLACEHOLDER ":[\\w.]+"
#define VALUE                                                                                      \
    "(?:" PLACEHOLDER "|\\w+\\(\\s*" PLACEHOLDER "(?:\\s+AS\\s+\\w+)?\\s*\\)"                      \
    "|-?[\\d.]+|'(?:[^']|'')*'|TRUE|FALSE)(?:::\\w+)?"

static void add_condition(ks_planner *planner, const char *sql, const ks_filter_config *filter)
{
    static const struct {
        const char *pattern;
        ks_constraint constraint;
    } forms[] = {
        {"^" KS_OPERAND "\\s*=\\s*" VALUE "$", KS_EQUALS_VALUE},
        {"^" VALUE "\\s*=\\s*" KS_OPERAND "$", KS_EQUALS_VALUE},
        {"^" KS_OPERAND "\\s+IN\\s*\\(\\s*:([\\w.]+)\\s*\\)$", KS_EQUALS_VALUE},
        {"^" KS_OPERAND "\\s+IS\\s+NULL$", KS_IS_NULL},
    };
    ks_plan *plan = planner->plan;
    ks_condition condition = {.sql = ks_planner_printf(planner, "%s", sql), .filter = filter};
    for (size_t i = 0; i < G_N_ELEMENTS(forms) && !condition.constraint; i++) {
        g_auto(GStrv) parts = ks_match_groups(forms[i].pattern, sql, 3);
        if (!parts || g_ascii_isdigit(parts[1][0]) || ks_has_placeholder(plan->dialect, parts[1]))
            continue;
        condition.constraint = forms[i].constraint;
        condition.operand = ks_planner_enclose(planner, parts[1]);
        condition.list_input = parts[3][0] ? ks_planner_printf(planner, "%s", parts[3]) : NULL;
    }
    if (plan->conditions->len == KS_MAX_CONDITIONS)
        return;
    if (ks_has_placeholder(plan->dialect, sql))
        plan->with_inputs |= KS_CONDITION(plan->conditions->len);
    g_array_append_val(plan->conditions, condition);
}

/* `sql` with its comments turned to spaces and, if `hide_quotes`, all that is quoted to `_`. */
static char *blank(const ks_dialect *dialect, const char *sql, bool hide_quotes)
{
    char *copy = g_strdup(sql);
    size_t length;
    for (const char *at = sql; *at; at += length) {
        ks_token token = ks_sql_token(dialect, sql, at, &length);
        if (token == KS_TOKEN_COMMENT || (hide_quotes && token != KS_TOKEN_PLAIN))
            memset(copy + (at - sql), token == KS_TOKEN_COMMENT ? ' ' : '_', length);
    }
    return copy;
}

/* The offsets of the outermost ANDs; none if an OR binds less tightly than they do. */
static GArray *find_ands(const char *outline)
{
    GArray *ands = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GRegex) words =
        g_regex_new("[()]|\\b(?:CASE|END|BETWEEN|AND|OR)\\b", G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool in_between = false;
    g_regex_match(words, outline, 0, &match);
    for (int depth = 0, start; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_match_info_fetch_pos(match, 0, &start, NULL);
        char word = g_ascii_toupper(outline[start]);
        depth += (word == '(' || word == 'C') - (word == ')' || word == 'E');
        if (depth == 0 && word == 'O')
            return g_array_set_size(ands, 0);
        if (depth == 0 && word == 'A' && !in_between)
            g_array_append_val(ands, start);
        if (depth == 0 && (word == 'A' || word == 'B'))
            in_between = word == 'B';
    }
    return ands;
}

static void add_conditions(ks_planner *planner, const char *sql, const ks_filter_config *filter)
{
    g_autofree char *text = g_strstrip(blank(planner->plan->dialect, sql, false));
    g_autofree char *outline = blank(planner->plan->dialect, text, true);
    g_autoptr(GArray) ands = find_ands(outline);
    if (ks_matches("^(?!\\(\\s*SELECT\\b)(\\((?:[^()]++|(?1))*\\))$", outline)) {
        text[strlen(text) - 1] = '\0';
        add_conditions(planner, text + 1, filter);
    } else if (ands->len == 0) {
        add_condition(planner, text, filter);
    } else {
        const char *start = text;
        for (guint i = 0; i < ands->len; i++) {
            char *and = text + g_array_index(ands, int, i);
            *and = '\0';
            add_conditions(planner, start, filter);
            start = and+strlen("AND");
        }
        add_conditions(planner, start, filter);
    }
}

/* Postgres can reject a placeholder where it would take NULL. */
static bool check_condition(ks_planner *planner, const char *condition, const char *location)
{
    g_auto(ks_params) samples;
    ks_plan_samples(planner->plan, &samples);
    for (ks_config_text *const *table = planner->config->from; condition && *table; table++) {
        const char *sql = ks_planner_printf(planner, "SELECT 1 FROM %s\n WHERE 1 = 0 AND (%s\n)",
                                            (*table)->text, condition);
        g_autoptr(GError) failure = NULL;
        g_autoptr(ks_rows) none = ks_session_select(planner->session, sql, &samples, &failure);
        if (!ks_planner_check_outage(planner, &failure))
            return false;
        if (!none && failure->code != KS_DB_ERROR_VALUE)
            return ks_config_fail(planner->error, location, "in \"%s\": %s", condition,
                                  failure->message);
    }
    return true;
}

static bool check_conditions(ks_planner *planner)
{
    const ks_list_config *config = planner->config;
    for (size_t i = 0; i < ks_array_length(config->filters); i++)
        if (!check_condition(planner, config->filters[i]->where, config->filters[i]->location))
            return false;
    return check_condition(planner, config->where, config->location);
}

bool ks_planner_add_conditions(ks_planner *planner)
{
    if (!check_conditions(planner))
        return false;

    const ks_list_config *config = planner->config;
    if (config->where)
        add_conditions(planner, config->where, NULL);
    for (size_t i = 0; i < ks_array_length(config->filters); i++)
        if (config->filters[i]->where)
            add_conditions(planner, config->filters[i]->where, config->filters[i]);
    return true;
}
