#include "api/declared/plan_builder.h"

#include "api/declared/indexes/base_table.h"
#include "api/declared/indexes/key.h"
#include "api/declared/indexes/merge_paths.h"
#include "api/declared/indexes/path_search.h"
#include "api/declared/indexes/unindexed.h"
#include "api/declared/plan/candidate_columns.h"
#include "api/declared/plan/conditions.h"
#include "api/declared/plan/facets.h"
#include "api/declared/plan/fields.h"
#include "api/declared/plan/inputs.h"
#include "api/declared/plan/permission.h"
#include "api/declared/plan/sorts.h"
#include "api/declared/row_security/plan.h"
#include "api/declared/search/plan.h"
#include "api/scan/signature.h"
#include "db/catalog/catalog.h"

/* A migration that is under way can make the planning fail. */
enum { MAX_ATTEMPTS = 3 };

static bool add_sources(ks_planner *planner)
{
    ks_plan *plan = planner->plan;
    const ks_list_config *config = planner->config;
    if (ks_array_length(config->from) > KS_MAX_SOURCES)
        return ks_config_fail(planner->error, config->location, "from takes at most %d tables",
                              KS_MAX_SOURCES);
    plan->n_sources = ks_array_length(config->from);
    for (size_t i = 0; i < plan->n_sources; i++)
        plan->sources[i] =
            (ks_source){.from = config->from[i]->text, .where = plan->where, .rank = (int)i};
    return true;
}

static bool read_variant(ks_planner *planner)
{
    planner->plan->variant = ks_catalog_read_variant(planner->session, planner->error);
    return planner->plan->variant != NULL;
}

static bool run_stages(ks_planner *planner)
{
    /* Each stage's header says which earlier stages it needs. */
    static bool (*const stages[])(ks_planner *) = {
        read_variant,
        ks_planner_take_role,
        ks_planner_add_inputs,
        add_sources,
        ks_planner_add_conditions,
        ks_planner_add_permission,
        ks_planner_add_fields,
        ks_planner_add_facets,
        ks_planner_add_sorts,
        ks_planner_add_rankings,
        ks_planner_add_base_tables,
        ks_planner_add_row_security,
        ks_planner_find_unindexed_inputs,
        ks_planner_prove_key,
        ks_planner_add_candidate_columns,
        ks_planner_add_index_paths,
        ks_planner_add_merge_paths,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++)
        if (!stages[i](planner))
            return false;
    return true;
}

static bool schema_has_changed(const ks_plan *plan, ks_session *session)
{
    g_autoptr(GError) change = NULL;
    return plan->schema_guard &&
           !ks_schema_guard_confirm(plan->schema_guard, session, KS_SIGNATURE_OF_FAILURE, 0,
                                    &change) &&
           g_error_matches(change, KS_DB_ERROR, KS_DB_ERROR_SCHEMA);
}

static ks_plan *build(const ks_list_config *config, ks_session *session, GError **error)
{
    for (unsigned attempts = 1;; attempts++) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(ks_plan) plan = ks_plan_new_empty(config, ks_db_dialect(session->db));
        session->preamble = NULL;
        if (run_stages(&(ks_planner){
                .plan = plan, .config = config, .session = session, .error = &failure}))
            return g_steal_pointer(&plan);
        if (attempts == MAX_ATTEMPTS || ks_db_is_unavailable(failure) ||
            !schema_has_changed(plan, session)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
    }
}

/* The planning runs as the list's own role, whatever the session was doing before. */
ks_plan *ks_plan_new(const ks_list_config *config, ks_session *session, GError **error)
{
    const ks_preamble *earlier = session->preamble;
    ks_plan *plan = build(config, session, error);
    session->preamble = earlier;
    return plan;
}
