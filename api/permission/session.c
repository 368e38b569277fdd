#include "api/permission/session.h"

#include "api/permission/sync/follower.h"

struct ks_guard {
    ks_graph *graph;
    ks_evaluator *evaluator;

    /* Or else, to ask the server: */
    ks_follower *follower;
    char *user;
    json_t *context;
    int64_t deadline;
};

ks_guard *ks_guard_new(ks_authority *authority, const char *user, json_t *context, int64_t arrived,
                       int64_t deadline, GError **error)
{
    g_autoptr(ks_guard) guard = g_new0(ks_guard, 1);
    g_autoptr(GError) problem = NULL;
    guard->graph = ks_authority_pin(authority, arrived, deadline, NULL, &problem);
    if (guard->graph) {
        guard->evaluator = ks_evaluator_new(guard->graph, user, error);
        return guard->evaluator ? g_steal_pointer(&guard) : NULL;
    }
    if (problem->code != KS_PERMISSION_ERROR_NO_INDEX) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    if (!ks_parse_user(user, &(ks_reference){0}, error))
        return NULL;
    *guard = (ks_guard){
        .follower = ks_authority_follower(authority),
        .user = g_strdup(user),
        .context = context,
        .deadline = deadline,
    };
    return g_steal_pointer(&guard);
}

void ks_guard_free(ks_guard *guard)
{
    if (!guard)
        return;
    ks_evaluator_free(guard->evaluator);
    ks_graph_unref(guard->graph);
    g_free(guard->user);
    g_free(guard);
}

bool ks_guard_is_remote(const ks_guard *guard)
{
    return !guard->evaluator;
}

/* The server reports a question that does not fit the model as it does any other failure. */
static bool fits_model(const ks_guard *guard, const char *type, const char *relation,
                       GError **error)
{
    g_autoptr(ks_graph) outline = ks_follower_outline(guard->follower);
    if (!outline)
        return true;
    g_autoptr(ks_evaluator) evaluator = ks_evaluator_new(outline, guard->user, error);
    return evaluator && ks_graph_defines(outline, type, relation, error);
}

static bool check_remotely(const ks_guard *guard, const char *type, const char *relation,
                           const char *const *ids, size_t count, bool *allowed, GError **error)
{
    ks_question question = {guard->user, relation, type, guard->context};
    g_autoptr(GError) problem = NULL;
    if (!fits_model(guard, type, relation, error))
        return false;
    return ks_follower_check_all(guard->follower, &question, ids, count, guard->deadline, allowed,
                                 &problem) ||
           ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE, "%s", problem->message);
}

bool ks_guard_check(ks_guard *guard, const char *type, const char *relation, const char *const *ids,
                    size_t count, bool *allowed, GError **error)
{
    if (ks_guard_is_remote(guard))
        return check_remotely(guard, type, relation, ids, count, allowed, error);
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
