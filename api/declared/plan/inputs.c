#include "api/declared/plan/inputs.h"

#include <string.h>

#include "api/declared/plan/parse.h"
#include "api/declared/plan/syntax.h"
#include "config/reserved.h"

#define COMPARISON "(?:[<>!]?=|<>?|>)"
#define CONDITION_START "(?:^|\\(|\\b(?:AND|OR|NOT|WHEN|WHERE|ON)\\s)\\s*"

/* These match the other side of a comparison, in the text before or after a placeholder. */
static const char OPERAND_BEFORE[] = CONDITION_START KS_OPERAND
    "\\s*(?:" COMPARISON "|(?:\\sNOT)?\\sIN\\s*\\(|(?:\\sNOT)?\\sBETWEEN(?:\\s+\\S+\\s+AND)?)\\s*$";
static const char OPERAND_AFTER[] =
    "^\\s*(?:" COMPARISON "|BETWEEN\\s)\\s*" KS_OPERAND "\\s*(?:$|\\)|AND\\b|OR\\b)";

/* One piece of the list's SQL. */
typedef struct {
    const char *sql;
    const char *location;
    const char *from;               /* The tables that it reads, or NULL for the list's own. */
    const ks_filter_config *filter; /* The filter whose placeholder it may use, or NULL. */
} fragment;

static ks_input *add_input(ks_planner *planner, const char *name, ks_origin origin)
{
    ks_input input = {
        .name = ks_planner_printf(planner, "%s", name), .origin = origin, .type = KS_TEXT};
    GArray *inputs = planner->plan->inputs;
    g_array_append_val(inputs, input);
    return &g_array_index(inputs, ks_input, inputs->len - 1);
}

ks_input *ks_planner_input(ks_planner *planner, const char *name)
{
    ks_input *input = ks_plan_input(planner->plan, name);
    bool is_claim = g_str_equal(name, "sub") || g_str_has_prefix(name, "claims.");
    return input || !is_claim ? input : add_input(planner, name, KS_FROM_CLAIM);
}

static bool declare_input(ks_planner *planner, const char *name, const ks_filter_config *filter)
{
    if (ks_plan_input(planner->plan, name) || ks_is_reserved_sql_name(name))
        return ks_config_fail(planner->error, filter ? filter->location : planner->config->location,
                              "the name %s is taken; rename this parameter", name);
    add_input(planner, name, filter ? KS_FROM_FILTER : KS_FROM_PATH)->filter = filter;
    return true;
}

static void add_fragment(GArray *fragments, fragment added)
{
    if (added.sql)
        g_array_append_val(fragments, added);
}

static void add_fragments(GArray *fragments, ks_config_text *const *entries, const char *from)
{
    for (size_t i = 0; i < ks_array_length(entries); i++)
        add_fragment(fragments, (fragment){entries[i]->text, entries[i]->location, from, NULL});
}

static GArray *all_fragments(const ks_list_config *config)
{
    GArray *fragments = g_array_new(FALSE, FALSE, sizeof(fragment));
    add_fragment(fragments, (fragment){config->where, config->location, NULL, NULL});
    add_fragments(fragments, config->from, NULL);
    add_fragments(fragments, config->key, NULL);
    add_fragments(fragments, config->fields, NULL);
    for (size_t i = 0; i < ks_array_length(config->sorts); i++)
        add_fragments(fragments, config->sorts[i]->terms, NULL);
    for (size_t i = 0; i < ks_array_length(config->filters); i++) {
        const ks_filter_config *filter = config->filters[i];
        add_fragment(fragments, (fragment){filter->where, filter->location, NULL, filter});
        add_fragments(fragments, filter->contains, NULL);
    }
    for (size_t i = 0; i < ks_array_length(config->details); i++) {
        const ks_detail_config *detail = config->details[i];
        const char *texts[] = {detail->from,   detail->where, detail->match,
                               detail->parent, detail->value, detail->order};
        for (size_t k = 0; k < G_N_ELEMENTS(texts); k++)
            add_fragment(fragments, (fragment){texts[k], detail->location, detail->from, NULL});
        add_fragments(fragments, detail->fields, detail->from);
    }
    return fragments;
}

/* `before` and `after` are the texts of the fragment on either side of the placeholder. */
typedef bool (*placeholder_visitor)(ks_planner *planner, const fragment *within, const char *name,
                                    const char *before, const char *after);

static bool each_placeholder(ks_planner *planner, const GArray *fragments,
                             placeholder_visitor visit)
{
    for (guint i = 0; i < fragments->len; i++) {
        const fragment *within = &g_array_index(fragments, fragment, i);
        size_t length;
        for (const char *at = within->sql; *at; at += length) {
            if (ks_sql_token(planner->plan->dialect, within->sql, at, &length) !=
                KS_TOKEN_PLACEHOLDER)
                continue;
            g_autofree char *name = g_strndup(at + 1, length - 1);
            g_autofree char *before = g_strndup(within->sql, at - within->sql);
            if (!visit(planner, within, name, before, at + length))
                return false;
        }
    }
    return true;
}

static bool record_use(ks_planner *planner, const fragment *within, const char *name,
                       const char *before, const char *after)
{
    ks_input *input = ks_planner_input(planner, name);
    if (!input || (input->filter && input->filter != within->filter))
        return ks_config_fail(
            planner->error, within->location,
            ":%s is not a path parameter, this filter's name, :sub or :claims.NAME", name);
    bool is_in_list = ks_matches("\\bIN\\s*\\(\\s*$", before) && ks_matches("^\\s*\\)", after);
    input->is_list = is_in_list && (input->is_list || !input->appears_in_sql);
    input->appears_in_sql = true;
    return true;
}

/* If the text before the operand has opened a subquery, that subquery's tables are tried first. */
static bool probe_operand(ks_planner *planner, const fragment *within, const char *operand,
                          const char *before, const ks_column **column)
{
    g_auto(GStrv) subquery =
        ks_match_groups("^.*\\bFROM\\s+(.*?)\\s+WHERE\\b((?:[^()]++|\\((?2)\\)|\\()*)$", before, 1);
    return (!subquery || ks_planner_probe(planner, operand, subquery[1], column)) &&
           (*column || ks_planner_probe(planner, operand, within->from, column));
}

/*
 * SQLite compares times as whatever text or number the application stored, and gives an expression
 * no type. So a stored value is read, and inputs are given its form.
 */
static bool sample_stored_value(ks_planner *planner, ks_input *input, const char *operand,
                                const char *from)
{
    const char *sql = ks_planner_printf(
        planner, "SELECT v FROM (SELECT %s AS v FROM %s\n LIMIT 10000) WHERE v <> '' LIMIT 1",
        operand, from);
    g_auto(ks_params) nulls;
    ks_plan_nulls(planner->plan, &nulls);
    g_autoptr(GError) failure = NULL;
    g_autoptr(ks_rows) rows = ks_session_select(planner->session, sql, &nulls, &failure);
    bool is_text = rows && rows->count && ks_rows_at(rows, 0)->type == KS_TEXT;
    if (input->type == KS_NULL)
        input->type = is_text ? KS_TEXT : KS_NULL;
    else if (is_text)
        input->stored_like = ks_planner_printf(planner, "%s", ks_rows_at(rows, 0)->text);
    else if (rows && rows->count)
        input->type = KS_DOUBLE;
    return ks_planner_check_outage(planner, &failure);
}

/* A value has the type of what it is compared with. If that is unknown, it is text. */
static bool infer_type(ks_planner *planner, const fragment *within, const char *name,
                       const char *before, const char *after)
{
    g_auto(GStrv) groups = ks_match_groups(OPERAND_BEFORE, before, 1);
    groups = groups ? groups : ks_match_groups(OPERAND_AFTER, after, 1);
    const ks_column *column = NULL;
    if (groups && !probe_operand(planner, within, groups[1], before, &column))
        return false;
    if (!column)
        return true;
    ks_input *input = ks_plan_input(planner->plan, name);
    input->type = column->is_array ? KS_TEXT : column->type;
    input->labels = (const char *const *)column->labels;
    return !planner->plan->dialect->is_dynamically_typed ||
           (input->type != KS_TIMESTAMP && input->type != KS_NULL) ||
           sample_stored_value(planner, input, groups[1],
                               within->from ? within->from : planner->config->from[0]->text);
}

static bool override_type(ks_planner *planner, const ks_config_text *entry)
{
    ks_input *input = entry->name ? ks_plan_input(planner->plan, entry->name) : NULL;
    if (!input || !ks_type_named(entry->text))
        return ks_config_fail(planner->error, entry->location,
                              "types maps the name of a :placeholder to one of " KS_TYPE_NAMES);
    input->type = ks_type_named(entry->text);
    input->labels = NULL;
    return true;
}

static bool finish_filter(ks_planner *planner, ks_input *input)
{
    ks_config_text *const *contains = input->filter->contains;
    if (!contains) {
        input->type = input->appears_in_sql ? input->type : KS_BOOL;
        return true;
    }
    input->searched = g_new0(const char *, ks_array_length(contains) + 1);
    for (size_t i = 0; contains[i]; i++) {
        const char *sql = ks_planner_enclose(planner, contains[i]->text);
        if (!ks_planner_describe(planner, sql, NULL, contains[i]->location))
            return false;
        const char *cast = planner->plan->dialect->cast_to_text;
        input->searched[i] = cast ? ks_planner_printf(planner, "%s%s", sql, cast) : sql;
    }
    return true;
}

bool ks_planner_add_inputs(ks_planner *planner)
{
    const ks_list_config *config = planner->config;
    g_autoptr(ks_template) path = ks_template_new(config->path);
    for (size_t i = 0; i < path->n_names; i++)
        if (!declare_input(planner, ks_template_name(path, i), NULL))
            return false;
    for (size_t i = 0; i < ks_array_length(config->filters); i++)
        if (!declare_input(planner, config->filters[i]->name, config->filters[i]))
            return false;

    /* Every name is found before any type, because SQL can be run only once all names are known. */
    g_autoptr(GArray) fragments = all_fragments(config);
    if (!each_placeholder(planner, fragments, record_use))
        return false;
    for (ks_config_text *const *table = config->from; *table; table++)
        if (!ks_planner_describe(planner, "1", (*table)->text, (*table)->location))
            return false;
    if (!each_placeholder(planner, fragments, infer_type))
        return false;

    for (size_t i = 0; i < ks_array_length(config->filters); i++)
        if (!finish_filter(planner, ks_plan_input(planner->plan, config->filters[i]->name)))
            return false;
    for (size_t i = 0; i < ks_array_length(config->types); i++)
        if (!override_type(planner, config->types[i]))
            return false;
    return true;
}
