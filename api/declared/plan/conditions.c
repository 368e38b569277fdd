#include "api/declared/plan/conditions.h"

#include <string.h>

#include "api/declared/plan/parse.h"
#include "api/declared/plan/syntax.h"

#define WRAPPER "(?:\\{[^}]*\\})?"
#define PLACEHOLDER ":[\\w.]+" WRAPPER
#define VALUE                                                                                      \
    "(?:" PLACEHOLDER "|\\w+\\(\\s*" PLACEHOLDER "(?:\\s+AS\\s+\\w+)?\\s*\\)"                      \
    "|-?[\\d.]+|'(?:[^']|'')*'|TRUE|FALSE)(?:::\\w+)?"

/* `is_run` says that requests run the condition as it is written. */
static void add_condition(ks_planner *planner, const char *sql, const ks_filter_config *filter,
                          bool is_run)
{
    static const struct {
        const char *pattern;
        ks_constraint constraint;
    } shapes[] = {
        {"^" KS_OPERAND "\\s*=\\s*" VALUE "$", KS_EQUALS_VALUE},
        {"^" VALUE "\\s*=\\s*" KS_OPERAND "$", KS_EQUALS_VALUE},
        {"^" KS_OPERAND "\\s+IN\\s*\\(\\s*(:([\\w.]+)" WRAPPER ")\\s*\\)$", KS_EQUALS_VALUE},
        {"^" KS_OPERAND "\\s+IS\\s+NULL$", KS_IS_NULL},
    };
    ks_plan *plan = planner->plan;
    ks_condition condition = {.sql = ks_planner_printf(planner, "%s", sql), .filter = filter};
    for (size_t i = 0; i < G_N_ELEMENTS(shapes) && !condition.constraint; i++) {
        g_auto(GStrv) groups = ks_match_groups(shapes[i].pattern, sql, 4);
        if (!groups || g_ascii_isdigit(groups[1][0]) ||
            ks_has_placeholder(plan->dialect, groups[1]))
            continue;
        condition.constraint = shapes[i].constraint;
        condition.operand = ks_planner_enclose(planner, groups[1]);
        if (groups[4][0]) {
            condition.list_input = ks_planner_printf(planner, "%s", groups[4]);
            condition.list_placeholder =
                is_run ? ks_planner_printf(planner, "%s", groups[3]) : NULL;
        }
    }
    if (plan->conditions->len == KS_MAX_CONDITIONS)
        return;
    if (ks_has_placeholder(plan->dialect, sql))
        plan->with_inputs |= KS_CONDITION(plan->conditions->len);
    g_array_append_val(plan->conditions, condition);
}

/*
 * Copies `sql` with spaces in place of its comments. With `hide_quotes`, quoted text and
 * placeholders become underscores, so that no word in them is taken for a keyword. Offsets stay the
 * same.
 */
static char *mask(const ks_dialect *dialect, const char *sql, bool hide_quotes)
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

/*
 * Returns the offsets of the outermost ANDs, other than that of a BETWEEN. If there is an outermost
 * OR it returns none, because the operands of the ANDs then need not all hold.
 */
static GArray *find_ands(const char *masked)
{
    GArray *ands = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GRegex) words =
        g_regex_new("[()]|\\b(?:CASE|END|BETWEEN|AND|OR)\\b", G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool in_between = false;
    g_regex_match(words, masked, 0, &match);
    for (int depth = 0, start; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_match_info_fetch_pos(match, 0, &start, NULL);
        /* The first character is enough to tell these words apart. */
        char initial = g_ascii_toupper(masked[start]);
        depth += (initial == '(' || initial == 'C') - (initial == ')' || initial == 'E');
        if (depth == 0 && initial == 'O')
            return g_array_set_size(ands, 0);
        if (depth == 0 && initial == 'A' && !in_between)
            g_array_append_val(ands, start);
        if (depth == 0 && (initial == 'A' || initial == 'B'))
            in_between = initial == 'B';
    }
    return ands;
}

/* Appends the conditions that AND joins in `sql`. */
static void split_conditions(const ks_dialect *dialect, const char *sql, GPtrArray *parts)
{
    g_autofree char *text = g_strstrip(mask(dialect, sql, false));
    g_autofree char *masked = mask(dialect, text, true);
    g_autoptr(GArray) ands = find_ands(masked);
    bool is_in_brackets = ks_matches("^(?!\\(\\s*SELECT\\b)(\\((?:[^()]++|(?1))*\\))$", masked);
    if (is_in_brackets) {
        text[strlen(text) - 1] = '\0';
        split_conditions(dialect, text + 1, parts);
    } else if (ands->len == 0) {
        g_ptr_array_add(parts, g_steal_pointer(&text));
    } else {
        const char *start = text;
        for (guint i = 0; i < ands->len; i++) {
            char *keyword = text + g_array_index(ands, int, i);
            *keyword = '\0';
            split_conditions(dialect, start, parts);
            start = keyword + strlen("AND");
        }
        split_conditions(dialect, start, parts);
    }
}

static void add_conditions(ks_planner *planner, const char *written, const char *run,
                           const ks_filter_config *filter)
{
    if (!written)
        return;
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) run_parts = g_ptr_array_new_with_free_func(g_free);
    split_conditions(planner->plan->dialect, written, parts);
    split_conditions(planner->plan->dialect, run, run_parts);
    for (guint i = 0; i < parts->len; i++)
        add_condition(
            planner, parts->pdata[i], filter,
            g_ptr_array_find_with_equal_func(run_parts, parts->pdata[i], g_str_equal, NULL));
}

/* The trial binds sample values, because Postgres can reject a value where it would accept NULL. */
static bool check_condition(ks_planner *planner, const char *condition, const char *location)
{
    g_auto(ks_params) samples;
    ks_plan_samples(planner->plan, &samples);
    for (ks_config_text *const *table = planner->config->from; condition && *table; table++) {
        const char *sql = ks_planner_printf(planner, "SELECT 1 FROM %s\n WHERE 1 = 0 AND (%s\n)",
                                            (*table)->text, condition);
        g_autoptr(GError) failure = NULL;
        g_autoptr(ks_rows) no_rows = ks_session_select(planner->session, sql, &samples, &failure);
        if (!ks_planner_check_outage(planner, &failure))
            return false;
        if (!no_rows && failure->code != KS_DB_ERROR_VALUE)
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
    ks_plan *plan = planner->plan;
    add_conditions(planner, config->where, plan->where, NULL);
    for (ks_filter_config *const *filter = config->filters; filter && *filter; filter++)
        add_conditions(planner, (*filter)->where, ks_plan_input(plan, (*filter)->name)->condition,
                       *filter);
    return true;
}

ks_conditions ks_planner_add_merge_condition(ks_planner *planner, const char *column, ks_type type)
{
    /* No request has this filter. */
    static const ks_filter_config unused;
    GArray *conditions = planner->plan->conditions;
    for (guint i = 0; i < conditions->len; i++) {
        const ks_condition *other = ks_plan_condition(planner->plan, i);
        if (other->sample && g_str_equal(other->operand, column))
            return KS_CONDITION(i);
    }
    if (conditions->len == KS_MAX_CONDITIONS)
        return 0;
    const char *sample = type == KS_UUID   ? "00000000-0000-4000-8000-000000000000"
                         : type == KS_DATE ? "2020-01-01"
                                           : "1";
    ks_condition condition = {.sql = ks_planner_printf(planner, "%s = '%s'", column, sample),
                              .filter = &unused,
                              .constraint = KS_EQUALS_VALUE,
                              .operand = column,
                              .sample = sample};
    g_array_append_val(conditions, condition);
    return KS_CONDITION(conditions->len - 1);
}
