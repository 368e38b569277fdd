#include "api/declared/indexes/paths.h"

#include "api/declared/plan/parse.h"
#include "api/declared/plan/syntax.h"

bool ks_has_subquery(const char *sql)
{
    return ks_matches("(?:'[^']*'|\"[^\"]*\"|`[^`]*`)(*SKIP)(*FAIL)|\\bSELECT\\b", sql);
}

ks_conditions ks_conditions_with_subquery(const ks_plan *plan)
{
    ks_conditions found = 0;
    for (guint i = 0; i < plan->conditions->len; i++)
        if (ks_has_subquery(ks_plan_condition(plan, i)->sql))
            found |= KS_CONDITION(i);
    return found;
}

/*
 * One condition on an input counts for more than all constant ones, as it is likely selective.
 * Holding the candidate columns only breaks a tie.
 */
int ks_index_path_score(const ks_plan *plan, const ks_index_path *path, ks_conditions active)
{
    ks_conditions served = path->serves & active;
    return 2 * (KS_MAX_CONDITIONS * __builtin_popcountll(served & plan->with_inputs) +
                __builtin_popcountll(served)) +
           path->holds_candidates;
}

const ks_index_path *ks_index_path_choose(const ks_plan *plan, const ks_sort *sort, size_t source,
                                          const ks_active_conditions *conditions,
                                          ks_directions direction)
{
    g_assert(source < plan->n_sources);
    ks_conditions active = conditions->active;
    ks_conditions single_valued = active & ~conditions->multi_valued;
    const ks_index_path *best = NULL;
    for (guint i = 0; i < sort->paths->len; i++) {
        const ks_index_path *path = &g_array_index(sort->paths, ks_index_path, i);
        bool is_possible = path->source == source && !path->is_unforced &&
                           path->directions & direction && !(path->needs & ~single_valued);
        if (is_possible && (!best || ks_index_path_score(plan, path, active) >
                                         ks_index_path_score(plan, best, active)))
            best = path;
    }
    if (!best)
        return NULL;

    /*
     * If another index might serve a condition that this one does not, the database chooses. A
     * constant condition competes only with an index that serves no condition at all.
     */
    ks_conditions competing = plan->base_tables[source].indexable & active & ~best->serves;
    if (best->serves & active)
        competing &= plan->with_inputs;
    return competing ? NULL : best;
}

void ks_index_paths_apply(const ks_plan *plan, const ks_sort *sort,
                          const ks_active_conditions *conditions, ks_keyset *keyset)
{
    for (size_t i = 0; plan->dialect->force_index && i < plan->n_sources; i++) {
        const ks_index_path *forward = ks_index_path_choose(plan, sort, i, conditions, KS_FORWARD);
        const ks_index_path *backward =
            forward && forward->directions != KS_BOTH_DIRECTIONS
                ? ks_index_path_choose(plan, sort, i, conditions, KS_BACKWARD)
                : NULL;
        ks_source_use_index(&keyset->sources[i], forward ? forward->index : NULL,
                            backward ? backward->index : NULL);
    }
}

bool ks_index_paths_hold_candidates(const ks_plan *plan, const ks_sort *sort,
                                    const ks_active_conditions *conditions)
{
    for (size_t i = 0; i < plan->n_sources; i++) {
        const ks_index_path *path = ks_index_path_choose(plan, sort, i, conditions, KS_FORWARD);
        if (!path || !path->holds_candidates ||
            conditions->active & plan->with_inputs & ~path->serves)
            return false;
    }
    return true;
}

bool ks_index_path_explain(const ks_plan *plan, const ks_sort *sort, size_t source,
                           const ks_index_path *path, ks_conditions conditions, ks_session *session,
                           ks_explanation *explanation, GError **error)
{
    g_auto(ks_params) samples;
    ks_plan_samples(plan, &samples);
    g_autofree char *where =
        ks_plan_where(plan, conditions & ~(path ? plan->base_tables[source].needs_join : 0));

    ks_keyset keyset = {.params = &samples};
    ks_plan_keyset(plan, sort, &keyset);
    keyset.n_narrow = 0;
    keyset.n_sources = 1;
    keyset.sources[0] = plan->sources[source];
    keyset.sources[0].where = where;
    if (path) {
        /*
         * The joins are left out, because the plan for empty tables says nothing about full ones.
         */
        keyset.sources[0].joins = NULL;
        ks_source_use_index(&keyset.sources[0], path->index, NULL);
    }
    return ks_explain(session, &keyset, explanation, error);
}
