#include "api/declared/indexes/paths.h"

#include "api/declared/plan/parse.h"

/* A condition on an input is taken to select more sharply than a constant one. */
static int score(const ks_plan *plan, ks_conditions served)
{
    return KS_MAX_CONDITIONS * __builtin_popcountll(served & plan->with_inputs) +
           __builtin_popcountll(served);
}

const ks_index_path *ks_index_path_choose(const ks_plan *plan, const ks_sort *sort, size_t source,
                                          const ks_active_conditions *conditions,
                                          ks_directions direction)
{
    const ks_index_path *best = NULL;
    for (guint i = 0; i < sort->paths->len; i++) {
        const ks_index_path *path = &g_array_index(sort->paths, ks_index_path, i);
        if (path->source == source && path->directions & direction &&
            !(path->needs & ~(conditions->active & ~conditions->multi_valued)) &&
            (!best || score(plan, path->serves & conditions->active) >
                          score(plan, best->serves & conditions->active)))
            best = path;
    }
    if (!best)
        return NULL;
    ks_conditions competing =
        plan->base_tables[source].indexable & conditions->active & ~best->serves;
    return (best->serves & conditions->active ? competing & plan->with_inputs : competing) ? NULL
                                                                                           : best;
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
        /* How empty tables are joined says nothing of how full ones will be. */
        keyset.sources[0].joins = NULL;
        ks_source_use_index(&keyset.sources[0], path->index, NULL);
    }
    return ks_explain(session, &keyset, explanation, error);
}
