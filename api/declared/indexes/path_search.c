#include "api/declared/indexes/path_search.h"

#include <string.h>

#include "api/declared/indexes/base_table.h"
#include "api/declared/indexes/paths.h"
#include "api/declared/plan/syntax.h"
#include "db/sql/seek_ranges.h"

static bool is_fixed(const ks_plan *plan, ks_conditions conditions, const char *sql)
{
    for (guint i = 0; i < plan->conditions->len; i++)
        if (conditions & KS_CONDITION(i) &&
            ks_plan_condition(plan, i)->constraint == KS_EQUALS_VALUE &&
            g_str_equal(ks_plan_condition(plan, i)->operand, sql))
            return true;
    return false;
}

/*
 * Whether the index's parts from `at` on hold the sort's order, forward or backward, once the
 * path's `needs` are met. It also sets the path's `directions`, `descending` and
 * `nulls_indexed`.
 */
static bool holds_order(const ks_plan *plan, const ks_sort *sort, const ks_index *index, size_t at,
                        ks_index_path *path)
{
    const ks_base_table *base = &plan->base_tables[path->source];
    ks_conditions fixed = path->needs | ks_default_conditions(plan).active;
    size_t first = at;
    bool backward = false;
    path->directions = KS_BOTH_DIRECTIONS;
    for (const ks_term *term = sort->terms; term < sort->terms + sort->n_terms; term++) {
        if (!term->sql || is_fixed(plan, fixed, term->sql))
            continue;
        /* A part that a condition fixes may stand between the terms without breaking the order. */
        while (at > first && at < index->parts->len &&
               !ks_index_part_holds(base, ks_index_at(index, at), term->sql) &&
               ks_conditions_fixing(plan, base, ks_index_at(index, at), fixed))
            at++;
        if (at == index->parts->len)
            return false;

        const ks_index_part *part = ks_index_at(index, at);
        bool wants_nulls_moved = !ks_seek_term_of(plan->dialect, term, false).nulls_match_index;
        if (at++ == first)
            backward = part->descending != term->descending;
        /* The index is not used to find an expression's NULLs, so pages must start at that end. */
        if (plan->dialect->indexes_only_columns && !part->column && term->nullable)
            path->directions &= term->descending ? KS_BACKWARD : KS_FORWARD;
        if (term == sort->terms)
            path->nulls_indexed = wants_nulls_moved && part->nulls_moved;
        if (!ks_index_part_holds(base, part, term->sql) || part->is_prefix ||
            backward != (part->descending != term->descending) ||
            part->nulls_moved != (term == sort->terms ? path->nulls_indexed : wants_nulls_moved))
            return false;
    }

    path->descending ^= backward ? path->needs : 0;
    for (size_t i = 0; i < at && plan->variant->descending_index_is_one_way; i++)
        if (ks_index_at(index, i)->descending)
            path->directions &= backward ? KS_BACKWARD : KS_FORWARD;
    return true;
}

/*
 * Asks EXPLAIN whether forcing the index really avoids a sort. An index that is hidden from the
 * planner fails here too. Where no index can be forced, a wrong path does no harm.
 */
static bool confirm_by_explain(ks_planner *planner, const ks_sort *sort, const ks_index_path *path,
                               ks_conditions conditions, bool *is_usable)
{
    const ks_plan *plan = planner->plan;
    ks_explanation explanation = {.is_ordered = true};
    g_autoptr(GError) failure = NULL;
    *is_usable = !plan->dialect->force_index ||
                 (ks_index_path_explain(plan, sort, path->source, path, conditions,
                                        planner->session, &explanation, &failure) &&
                  explanation.is_ordered);
    return ks_planner_check_outage(planner, &failure);
}

/*
 * Adds every path that continues `path` from part `at`. The part may be fixed by one of several
 * conditions, each of which is tried, or the sort's terms may begin there.
 */
static bool add_paths(ks_planner *planner, ks_sort *sort, const ks_index *index, size_t at,
                      ks_index_path path)
{
    const ks_plan *plan = planner->plan;
    const ks_base_table *base = &plan->base_tables[path.source];
    const ks_index_part *part = at < index->parts->len ? ks_index_at(index, at) : NULL;
    ks_conditions defaults = ks_default_conditions(plan).active;
    ks_conditions fixing = part ? ks_conditions_fixing(plan, base, part, ~path.needs) : 0;
    /* If every request fixes this part, the optional filters that also fix it do not matter. */
    fixing = fixing & defaults ? fixing & defaults : fixing;
    for (guint i = 0; i < plan->conditions->len; i++) {
        ks_index_path extended = path;
        extended.needs |= KS_CONDITION(i);
        extended.serves |= KS_CONDITION(i);
        extended.descending |= part && part->descending ? KS_CONDITION(i) : 0;
        if (fixing & KS_CONDITION(i) && !add_paths(planner, sort, index, at + 1, extended))
            return false;
    }
    if (fixing & defaults || !holds_order(plan, sort, index, at, &path))
        return true;

    ks_conditions ranges = part ? ks_conditions_bounding(plan, base, part) : 0;
    for (guint i = 0; i < plan->conditions->len; i++)
        if (!ks_matches("\\b(SELECT|OR)\\b", ks_plan_condition(plan, i)->sql))
            path.serves |= ranges & KS_CONDITION(i);
    bool is_usable;
    ks_conditions active = path.needs | defaults, subqueries = ks_conditions_with_subquery(plan);
    if (!confirm_by_explain(planner, sort, &path, active, &is_usable))
        return false;
    path.is_unforced = !is_usable && active & subqueries;
    if (path.is_unforced &&
        !confirm_by_explain(planner, sort, &path, active & ~subqueries, &is_usable))
        return false;
    if (is_usable)
        g_array_append_val(sort->paths, path);
    return true;
}

/*
 * Whether the index that fixes the most columns has the first term's NULLs where the sort wants
 * them. EXPLAIN must agree, because the catalog does not tell one expression from another.
 */
static bool find_indexed_nulls(ks_planner *planner, const ks_sort *sort, size_t source,
                               bool *are_indexed)
{
    const ks_plan *plan = planner->plan;
    ks_conditions defaults = ks_default_conditions(plan).active;
    const ks_index_path *best = NULL;
    int best_rank = -1;
    for (guint i = 0; i < sort->paths->len; i++) {
        const ks_index_path *path = &g_array_index(sort->paths, ks_index_path, i);
        int rank = 2 * __builtin_popcountll(path->needs) + path->nulls_indexed;
        if (path->source == source && !(path->needs & ~defaults) && rank > best_rank) {
            best = path;
            best_rank = rank;
        }
    }
    *are_indexed = best && best->nulls_indexed;
    if (!*are_indexed)
        return true;

    ks_sort trial = *sort;
    trial.terms[0].nulls_indexed = true;
    ks_explanation explanation;
    g_autoptr(GError) failure = NULL;
    if (ks_index_path_explain(plan, &trial, source, best,
                              defaults & ~ks_conditions_with_subquery(plan), planner->session,
                              &explanation, &failure))
        *are_indexed = explanation.is_ordered;
    return ks_planner_check_outage(planner, &failure);
}

/* Where every index ends with the primary key, that key's own index is the table. */
static bool holds_candidates(const ks_plan *plan, size_t source, const ks_index *index)
{
    for (guint i = 0; i < plan->candidate_columns->len; i++) {
        const ks_candidate_column *column =
            &g_array_index(plan->candidate_columns, ks_candidate_column, i);
        bool is_held = column->source != source ||
                       (index->is_primary && plan->dialect->indexes_hold_primary_key);
        for (guint at = 0; at < index->parts->len && !is_held; at++)
            is_held = ks_index_part_holds(&plan->base_tables[source], ks_index_at(index, at),
                                          column->sql);
        if (!is_held)
            return false;
    }
    return true;
}

static bool add_sort_paths(ks_planner *planner, ks_sort *sort)
{
    const ks_plan *plan = planner->plan;
    /* The sources share their terms, so the NULLs count as indexed only if they are in each one. */
    bool nulls_indexed = true;
    for (size_t source = 0; source < plan->n_sources; source++) {
        const ks_table *table = plan->base_tables[source].table;
        for (guint i = 0; table && i < table->indexes->len; i++) {
            const ks_index *index = ks_table_index(table, i);
            g_autofree char *quoted = ks_quote(index->name);
            ks_index_path path = {.source = source,
                                  .holds_candidates = holds_candidates(plan, source, index),
                                  .index = index->name[0] ? ks_planner_printf(planner, "%s", quoted)
                                                          : NULL};
            if (!add_paths(planner, sort, index, 0, path))
                return false;
        }
        if (nulls_indexed && !find_indexed_nulls(planner, sort, source, &nulls_indexed))
            return false;
    }
    sort->terms[0].nulls_indexed = nulls_indexed;
    return true;
}

bool ks_planner_add_index_paths(ks_planner *planner)
{
    GArray *sorts = planner->plan->sorts;
    for (guint i = 0; i < sorts->len; i++)
        if (!add_sort_paths(planner, &g_array_index(sorts, ks_sort, i)))
            return false;
    return true;
}
