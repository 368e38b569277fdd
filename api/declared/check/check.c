#include "api/declared/check/check.h"

#include "api/declared/check/collisions.h"
#include "api/declared/check/conditions.h"
#include "api/declared/check/keys.h"
#include "api/declared/check/model.h"
#include "api/declared/check/seeks.h"
#include "api/declared/check/trial.h"

/* What these parts find never stops a list from being served. */
static bool check_further(const ks_checker *check)
{
    if (!ks_check_seeks(check))
        return false;
    ks_check_model(check);
    return true;
}

bool ks_check_list(ks_check_report *report, const ks_list *list, const ks_plan *plan,
                   ks_session *session, GError **error)
{
    g_autoptr(GError) failure = NULL;
    session->preamble = ks_plan_preamble(plan);
    const ks_checker check = {report, list, plan, session, &failure};
    if (ks_check_statements(&check) && ks_check_keys(&check) && ks_check_collisions(&check) &&
        ks_check_given_tuples(&check) && ks_check_conditions(&check) &&
        (ks_checker_is_start_up(&check) || check_further(&check)))
        return true;
    if (failure->domain != KS_CONFIG_ERROR)
        g_prefix_error(&failure, "%s: list %s: ", plan->config->location, plan->config->name);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

void ks_check_report_finish(const ks_check_report *report, const ks_dialect *dialect)
{
    if (dialect->ddl.online_keyword && report->online_indexes)
        g_string_append_printf(report->script,
                               "-- On a table in use%s, add %s so that writes go on during the "
                               "build.\n",
                               report->blocking_indexes ? " that is not partitioned" : "",
                               dialect->ddl.online_keyword);
}
