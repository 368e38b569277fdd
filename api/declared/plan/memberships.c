#include "api/declared/plan/memberships.h"

/* The query must stand alone, so it cannot read the list's own columns by mistake. */
static bool check_query(ks_planner *planner, const ks_membership_config *config, const char *table)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GArray) columns =
        ks_plan_describe(planner->plan, planner->session, "*", table, &failure);
    if (!ks_planner_check_outage(planner, &failure))
        return false;
    if (!columns)
        return ks_config_fail(planner->error, config->location, "in allowed: %s", failure->message);
    return columns->len == 1 ||
           ks_config_fail(planner->error, config->location,
                          "allowed must select one column, but it selects %u", columns->len);
}

bool ks_planner_add_memberships(ks_planner *planner)
{
    ks_plan *plan = planner->plan;
    g_autoptr(GString) verdict = g_string_new("COALESCE(");
    for (ks_membership_config *const *each = planner->config->permission->memberships; *each;
         each++) {
        const ks_membership_config *config = *each;
        if (!check_query(planner, config, config->table))
            return false;
        /* Renaming the query's column keeps it from hiding the row's column of the same name. */
        const char *with = ks_planner_printf(
            planner, "WITH ks_members (ks_value) AS (SELECT * FROM %s)", config->table);
        ks_membership membership = {
            .column = ks_planner_enclose(planner, config->column),
            .values = ks_planner_printf(planner, "%s SELECT ks_value FROM ks_members", with),
        };
        /* Given IN, a planner may read all of the caller's memberships to decide a few rows. */
        membership.test =
            ks_planner_printf(planner, "(%s SELECT 1 FROM ks_members WHERE %s = ks_value LIMIT 1)",
                              with, membership.column);
        const char *comparison =
            ks_planner_printf(planner, "CASE WHEN %s IN (SELECT * FROM %s) THEN 1 END",
                              membership.column, config->table);
        if (!ks_planner_describe(planner, membership.column, NULL, config->location) ||
            !ks_planner_describe(planner, comparison, NULL, config->location) ||
            !ks_planner_describe(planner, membership.test, NULL, config->location))
            return false;
        g_string_append_printf(verdict, "%s, ", membership.test);
        g_array_append_val(plan->memberships, membership);
    }
    ks_planner_column(planner, ks_planner_printf(planner, "%s0)", verdict->str));
    plan->n_narrow = plan->columns->len;
    return true;
}
