#include "api/permission/guard.h"

#include "api/permission/evaluator.h"
#include "api/permission/syntax.h"

struct ks_guard {
    ks_graph *graph;
    ks_evaluator *evaluator;
};

ks_guard *ks_guard_new(ks_authority *authority, const char *user, json_t *context G_GNUC_UNUSED,
                       int64_t arrived, int64_t deadline, GError **error)
{
    g_autoptr(ks_guard) guard = g_new0(ks_guard, 1);
    guard->graph = ks_authority_pin(authority, arrived, deadline, NULL, error);
    if (guard->graph)
        guard->evaluator = ks_evaluator_new(guard->graph, user, error);
    return guard->evaluator ? g_steal_pointer(&guard) : NULL;
}

void ks_guard_free(ks_guard *guard)
{
    if (!guard)
        return;
    ks_evaluator_free(guard->evaluator);
    ks_graph_unref(guard->graph);
    g_free(guard);
}

bool ks_guard_is_remote(const ks_guard *guard)
{
    return !guard->evaluator;
}

bool ks_guard_check(ks_guard *guard, const char *type, const char *relation, const char *const *ids,
                    size_t count, bool *allowed, GError **error)
{
    if (!ks_graph_defines(guard->graph, type, relation, error))
        return false;
    ks_name type_name = ks_graph_name(guard->graph, type);
    ks_name relation_name = ks_graph_name(guard->graph, relation);
    for (size_t i = 0; i < count; i++) {
        ks_verdict verdict =
            ids[i] ? ks_evaluator_check_id(guard->evaluator, type_name, relation_name, ids[i])
                   : KS_DENIED;
        if (verdict == KS_UNKNOWN)
            return ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE,
                                      "the permissions of a %s are nested too deeply", type);
        allowed[i] = verdict == KS_ALLOWED;
    }
    return true;
}

bool ks_guard_candidates(ks_guard *guard, const char *type, const char *relation, size_t cap,
                         GPtrArray *ids)
{
    return guard->evaluator && ks_graph_defines(guard->graph, type, relation, NULL) &&
           ks_evaluator_candidate_ids(guard->evaluator, ks_graph_name(guard->graph, type),
                                      ks_graph_name(guard->graph, relation), cap, ids);
}
