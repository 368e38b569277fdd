#include "api/declared/check/seeks.h"

#include "api/declared/indexes/base_table.h"
#include "api/declared/indexes/merge_paths.h"
#include "api/declared/indexes/paths.h"
#include "api/declared/plan/syntax.h"
#include "api/declared/row_security/seeks.h"

/*
 * Subqueries are left out. Whether the database starts from one depends on the sizes of the tables,
 * and no index on the list's own table would change that.
 */
static bool explain(const ks_checker *check, const ks_sort *sort, size_t source,
                    const ks_index_path *path, ks_explanation *explanation)
{
    const ks_plan *plan = check->plan;
    ks_conditions conditions =
        ks_default_conditions(plan).active & ~ks_conditions_with_subquery(plan);
    g_autoptr(GError) failure = NULL;
    if (ks_index_path_explain(plan, sort, source, path, conditions, check->session, explanation,
                              &failure))
        return true;
    /* Some types reject the sample values, and the trial has reported any other rejection. */
    *explanation = (ks_explanation){.is_ordered = path != NULL};
    if (!ks_db_is_unavailable(failure))
        return true;
    g_propagate_error(check->error, g_steal_pointer(&failure));
    return false;
}

/*
 * A sort seeks if an index has both its order and the equalities on inputs. With the order alone,
 * the page for a small project would read past the rows of every other project.
 */
static bool sort_seeks(const ks_checker *check, const ks_sort *sort, size_t source,
                       ks_directions direction, bool *seeks)
{
    const ks_plan *plan = check->plan;
    ks_conditions equalities = ks_index_advice_equalities(plan, source) & plan->with_inputs;
    ks_explanation explanation = {0};
    bool has_order = false;
    for (guint i = 0; i < sort->paths->len && !explanation.is_ordered; i++) {
        const ks_index_path *path = &g_array_index(sort->paths, ks_index_path, i);
        if (path->source != source || !(path->directions & direction) ||
            path->needs & ~ks_default_conditions(plan).active)
            continue;
        has_order = true;
        if (!(equalities & ~path->serves) && !explain(check, sort, source, path, &explanation))
            return false;
    }
    *seeks = explanation.is_ordered;

    /* A joined table's index may give the order, but only if the planner takes it unforced. */
    const ks_table *table = plan->base_tables[source].table;
    bool needs_path = table && table->is_known &&
                      (!plan->sources[source].joins || plan->dialect->seeks_only_when_forced);
    /* A policy may fix the first columns of an index, which then gives the order too. */
    if (*seeks || (!ks_plan_preamble(plan) && (has_order || needs_path)))
        return true;
    if (!explain(check, sort, source, NULL, &explanation))
        return false;
    *seeks = explanation.is_ordered && (!equalities || explanation.is_bounded);
    return true;
}

static void note_seeking(const ks_checker *check, const ks_sort *sort, size_t source,
                         const char *title)
{
    const ks_plan *plan = check->plan;
    ks_active_conditions defaults = ks_default_conditions(plan);
    bool has_rival =
        defaults.active & ks_conditions_with_subquery(plan) ||
        (sort->paths->len && !ks_index_path_choose(plan, sort, source, &defaults, KS_FORWARD));
    ks_checker_note(check, false, "%s seeks%s", title,
                    has_rival ? ", unless the database finds it cheaper to start from `where`"
                              : "");
}

/* This is no fault, because many clients never page backward and every index slows writes. */
static void note_one_way(const ks_checker *check, const char *title, const ks_index_advice *advice)
{
    ks_checker_note(check, false, "%s seeks, but not with prev_cursor%s", title,
                    advice->statements->len ? ", which needs:" : "");
    for (guint i = 0; i < advice->statements->len; i++)
        ks_checker_note(check, false, "    %s", (char *)advice->statements->pdata[i]);
}

static void advise(const ks_checker *check, const char *title, const char *fault,
                   const ks_index_advice *advice)
{
    const ks_dialect *dialect = check->plan->dialect;
    g_autofree char *finding =
        ks_can_explain(dialect)
            ? g_strconcat(title, " ", fault, NULL)
            : g_strconcat(title, " cannot be checked on ", dialect->title, NULL);
    ks_checker_advise(check, ks_can_explain(dialect) && !advice->is_followed, finding, advice);
}

/* Whether the path's index lacks a candidate column, although an index could hold them all. */
static bool could_hold_candidates(const ks_plan *plan, const ks_index_path *path)
{
    bool could = path->index && !path->holds_candidates;
    for (guint i = 0; i < plan->candidate_columns->len; i++) {
        const ks_candidate_column *column =
            &g_array_index(plan->candidate_columns, ks_candidate_column, i);
        could &= column->source != path->source || column->is_short;
    }
    return could;
}

/* This is no fault, since it makes a page only a few times slower. */
static bool check_candidate_columns(const ks_checker *check, const ks_sort *sort, size_t source,
                                    const char *title)
{
    const ks_plan *plan = check->plan;
    ks_active_conditions defaults = ks_default_conditions(plan);
    const ks_index_path *path = ks_index_path_choose(plan, sort, source, &defaults, KS_FORWARD);
    if (!path || !could_hold_candidates(plan, path))
        return true;
    g_auto(ks_index_advice) advice = {0};
    if (!ks_index_advice_for_sort(&advice, plan, sort, source, NULL, KS_FORWARD, check->session,
                                  check->error))
        return false;
    g_autofree char *finding = g_strconcat(
        title, " would pass hidden rows faster with an index that holds the permission's columns",
        NULL);
    if (advice.statements->len)
        ks_checker_advise(check, false, finding, &advice);
    return true;
}

static char *title_of(const ks_plan *plan, const ks_sort *sort, size_t source)
{
    return plan->n_sources == 1
               ? g_strconcat("sort ", sort->name, NULL)
               : g_strconcat("sort ", sort->name, " of ", plan->sources[source].from, NULL);
}

static bool note_policies(const ks_checker *check, size_t number, size_t source, const char *title)
{
    const ks_plan *plan = check->plan;
    const ks_sort *sort = &g_array_index(plan->sorts, ks_sort, number);
    ks_policy_effect effect;
    if (!ks_policy_effect_find(&effect, plan, sort, source, check->session, check->error))
        return false;
    if (effect.unusable)
        ks_checker_note(check, !plan->config->sorts || plan->config->sorts[number]->seeks,
                        "%s does not seek under the policies: the comparison of %s is not "
                        "leakproof. Sort by a stored integer, text or time, or accept that with "
                        "`seeks: false`",
                        title, effect.unusable->sql);
    else if (effect.passes_hidden_rows)
        ks_checker_note(check, false,
                        "%s seeks, but passes the rows that the policies hide; an index that "
                        "starts with a policy's column may skip them",
                        title);
    else
        note_seeking(check, sort, source, title);
    return true;
}

static bool check_sort(const ks_checker *check, size_t number, size_t source)
{
    const ks_plan *plan = check->plan;
    const ks_sort *sort = &g_array_index(plan->sorts, ks_sort, number);
    if (sort->is_ranked || plan->uses_text_index) {
        g_autofree char *title = title_of(plan, sort, source);
        ks_checker_note(check, false, "%s %s", title,
                        sort->is_approximate ? "is approximate, where an index serves its distance"
                                             : "sorts all the rows that match");
        return true;
    }
    bool seeks = false, seeks_backward = false;
    if (ks_can_explain(plan->dialect) &&
        (!sort_seeks(check, sort, source, KS_FORWARD, &seeks) ||
         !sort_seeks(check, sort, source, KS_BACKWARD, &seeks_backward)))
        return false;
    g_autofree char *title = title_of(plan, sort, source);
    if (seeks && ks_plan_preamble(plan))
        return note_policies(check, number, source, title);
    if (seeks && seeks_backward) {
        note_seeking(check, sort, source, title);
        return check_candidate_columns(check, sort, source, title);
    }
    if (plan->config->sorts && !plan->config->sorts[number]->seeks) {
        ks_checker_note(check, false, "%s need not seek", title);
        return true;
    }

    g_auto(ks_index_advice) advice = {0};
    ks_directions directions = (seeks ? 0 : KS_FORWARD) | (seeks_backward ? 0 : KS_BACKWARD);
    if (!ks_index_advice_for_sort(&advice, plan, sort, source, NULL, directions, check->session,
                                  check->error))
        return false;
    if (seeks) {
        note_one_way(check, title, &advice);
        return true;
    }
    advise(check, title, "does not seek", &advice);
    if (advice.statements->len || advice.is_followed || !ks_can_explain(plan->dialect))
        return true;

    g_autoptr(GString) terms = g_string_new(NULL);
    ks_config_text *const *term = plan->config->sorts ? NULL : plan->config->key;
    for (; term && *term; term++)
        g_string_append_printf(terms, "%s%s", terms->len ? ", " : "", (*term)->text);
    ks_checker_note(check, false,
                    "    To accept that, write under sorts: %s: {terms: [%s], seeks: false}",
                    sort->name, terms->len ? terms->str : "...");
    return true;
}

/* Whether the source's rows are merged on the condition's column, and not only fixed by `where`. */
static bool wants_merge(const ks_plan *plan, const ks_sort *sort, size_t source, size_t index)
{
    const ks_condition *condition = ks_plan_condition(plan, index);
    ks_conditions equalities = ks_index_advice_equalities(plan, source);
    for (guint i = 0; i < plan->conditions->len; i++)
        if (equalities & KS_CONDITION(i) &&
            g_strcmp0(ks_plan_condition(plan, i)->operand, condition->operand) == 0)
            return false;
    /* A merge compares the expression itself, so it would not use a generated column. */
    if (!ks_merge_is_possible(plan, sort, KS_CONDITION(index)) ||
        (plan->dialect->indexes_only_columns && !ks_is_column(condition->operand)))
        return false;
    if (!condition->sample)
        return !ks_base_table_unique_index(&plan->base_tables[source],
                                           (const char *[]){condition->operand, NULL});
    for (guint i = 0; i < plan->candidate_columns->len; i++) {
        const ks_candidate_column *column =
            &g_array_index(plan->candidate_columns, ks_candidate_column, i);
        if (column->source == source && column->condition == KS_CONDITION(index))
            return true;
    }
    return false;
}

/* A missing index is no fault here, because the sort still seeks and the answers are the same. */
static bool check_merges(const ks_checker *check, size_t number, size_t source)
{
    const ks_plan *plan = check->plan;
    const ks_sort *sort = &g_array_index(plan->sorts, ks_sort, number);
    const ks_selection selection = {plan, sort, ks_default_conditions(plan)};
    if (!ks_can_explain(plan->dialect) || sort->is_ranked || plan->uses_text_index ||
        (plan->config->sorts && !plan->config->sorts[number]->seeks))
        return true;
    for (guint i = 0; i < plan->conditions->len; i++) {
        const ks_index_path *path = ks_merge_path_choose(&selection, source, KS_CONDITION(i));
        if (!wants_merge(plan, sort, source, i) || (path && !could_hold_candidates(plan, path)))
            continue;
        const ks_condition *condition = ks_plan_condition(plan, i);
        g_auto(ks_index_advice) advice = {0};
        if (!ks_index_advice_for_sort(&advice, plan, sort, source, condition->operand, KS_FORWARD,
                                      check->session, check->error))
            return false;
        g_autofree char *title = title_of(plan, sort, source);
        g_autofree char *finding =
            condition->sample
                ? g_strdup_printf("%s is slow for a caller who sees few values of %s", title,
                                  condition->operand)
                : g_strdup_printf("%s is slow for rare values of %s", title, condition->list_input);
        if (advice.statements->len)
            ks_checker_advise(check, false, finding, &advice);
    }
    return true;
}

/*
 * If one index has the order and another has a filter's column, the database chooses between them
 * by averages, which mislead it for a large tenant or a rare value. One index with both is safe.
 */
static bool check_rival_indexes(const ks_checker *check, size_t number, size_t source)
{
    const ks_plan *plan = check->plan;
    const ks_sort *sort = &g_array_index(plan->sorts, ks_sort, number);
    const ks_active_conditions defaults = ks_default_conditions(plan);
    if (!ks_can_explain(plan->dialect) ||
        !ks_index_path_choose(plan, sort, source, &defaults, KS_FORWARD))
        return true;
    for (guint i = 0; i < plan->conditions->len; i++) {
        const ks_condition *condition = ks_plan_condition(plan, i);
        ks_active_conditions filtered = defaults;
        filtered.active |= KS_CONDITION(i);
        if (condition->constraint != KS_EQUALS_VALUE || condition->sample ||
            condition->list_input || !ks_is_column(condition->operand) ||
            ks_base_table_unique_index(&plan->base_tables[source],
                                       (const char *[]){condition->operand, NULL}) ||
            ks_index_path_choose(plan, sort, source, &filtered, KS_FORWARD))
            continue;
        g_auto(ks_index_advice) advice = {0};
        if (!ks_index_advice_for_sort(&advice, plan, sort, source, condition->operand, KS_FORWARD,
                                      check->session, check->error))
            return false;
        g_autofree char *title = title_of(plan, sort, source);
        g_autofree char *finding =
            g_strdup_printf("%s is slow for some values of %s", title, condition->operand);
        if (advice.statements->len)
            ks_checker_advise(check, false, finding, &advice);
    }
    return true;
}

static bool check_search(const ks_checker *check, const ks_filter_config *filter, size_t source)
{
    if (!filter->contains || !check->plan->dialect->catalog.search_indexes)
        return true;
    g_auto(ks_index_advice) advice = {0};
    if (!ks_index_advice_for_search(&advice, check->plan, source, filter, check->session,
                                    check->error))
        return false;
    g_autofree char *finding = g_strdup_printf("filter %s is slow for a rare word", filter->name);
    if (advice.statements->len)
        ks_checker_advise(check, false, finding, &advice);
    return true;
}

static bool check_detail(const ks_checker *check, const ks_detail_config *detail)
{
    g_auto(ks_index_advice) advice = {0};
    if (!ks_index_advice_for_detail(&advice, check->plan, detail, check->session, check->error))
        return false;
    g_autofree char *title = g_strconcat("detail ", detail->name, NULL);
    g_autofree char *fault = g_strconcat("has no index on ", detail->match, NULL);
    if (advice.statements->len)
        advise(check, title, fault, &advice);
    else if (advice.remark)
        ks_checker_note(check, false, "%s may read all its rows for each page: %s", title,
                        advice.remark);
    return true;
}

bool ks_check_seeks(const ks_checker *check)
{
    const ks_plan *plan = check->plan;
    for (size_t source = 0; source < plan->n_sources; source++)
        for (guint i = 0; i < plan->sorts->len; i++)
            if (!check_sort(check, i, source) || !check_merges(check, i, source) ||
                !check_rival_indexes(check, i, source))
                return false;
    for (size_t source = 0; source < plan->n_sources; source++)
        for (size_t i = 0; i < ks_array_length(plan->config->filters); i++)
            if (!check_search(check, plan->config->filters[i], source))
                return false;
    for (size_t i = 0; i < ks_array_length(plan->config->details); i++)
        if (!check_detail(check, plan->config->details[i]))
            return false;
    return true;
}
