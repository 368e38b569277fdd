#include "api/permission/session.h"

#include "api/permission/sync/follower.h"

struct ks_permission_session {
    ks_graph *graph;
    ks_evaluator *evaluator;

    /* Or else, to ask the server: */
    ks_follower *follower;
    char *user;
    json_t *context;
    int64_t deadline;
};

ks_permission_session *ks_permission_session_new(ks_permissions *permissions, const char *user,
                                                 json_t *context, int64_t arrived, int64_t deadline,
                                                 GError **error)
{
    g_autoptr(ks_permission_session) session = g_new0(ks_permission_session, 1);
    g_autoptr(GError) problem = NULL;
    session->graph = ks_permissions_pin(permissions, arrived, deadline, NULL, &problem);
    if (session->graph) {
        session->evaluator = ks_evaluator_new(session->graph, user, error);
        return session->evaluator ? g_steal_pointer(&session) : NULL;
    }
    if (problem->code != KS_PERMISSION_ERROR_NO_INDEX) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    if (!ks_parse_user(user, &(ks_reference){0}, error))
        return NULL;
    *session = (ks_permission_session){
        .follower = ks_permissions_follower(permissions),
        .user = g_strdup(user),
        .context = context,
        .deadline = deadline,
    };
    return g_steal_pointer(&session);
}

void ks_permission_session_free(ks_permission_session *session)
{
    if (!session)
        return;
    ks_evaluator_free(session->evaluator);
    ks_graph_unref(session->graph);
    g_free(session->user);
    g_free(session);
}

bool ks_permission_session_is_remote(const ks_permission_session *session)
{
    return !session->evaluator;
}

/* The server reports a question that does not fit the model as it does any other failure. */
static bool fits_model(const ks_permission_session *session, const char *type, const char *relation,
                       GError **error)
{
    g_autoptr(ks_graph) model_only = ks_follower_model(session->follower);
    if (!model_only)
        return true;
    g_autoptr(ks_evaluator) evaluator = ks_evaluator_new(model_only, session->user, error);
    return evaluator && ks_graph_defines(model_only, type, relation, error);
}

static bool check_remotely(const ks_permission_session *session, const char *type,
                           const char *relation, const char *const *ids, size_t count,
                           bool *allowed, GError **error)
{
    ks_question question = {session->user, relation, type, session->context};
    g_autoptr(GError) problem = NULL;
    if (!fits_model(session, type, relation, error))
        return false;
    return ks_follower_check_all(session->follower, &question, ids, count, session->deadline,
                                 allowed, &problem) ||
           ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE, "%s", problem->message);
}

bool ks_permission_session_check(ks_permission_session *session, const char *type,
                                 const char *relation, const char *const *ids, size_t count,
                                 bool *allowed, GError **error)
{
    if (ks_permission_session_is_remote(session))
        return check_remotely(session, type, relation, ids, count, allowed, error);
    if (!ks_graph_defines(session->graph, type, relation, error))
        return false;
    ks_name type_name = ks_graph_name(session->graph, type);
    ks_name relation_name = ks_graph_name(session->graph, relation);
    for (size_t i = 0; i < count; i++) {
        ks_verdict verdict =
            ids[i] ? ks_evaluator_check_id(session->evaluator, type_name, relation_name, ids[i])
                   : KS_DENIED;
        if (verdict == KS_UNKNOWN)
            return ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE,
                                      "the permissions of a %s are nested too deeply", type);
        allowed[i] = verdict == KS_ALLOWED;
    }
    return true;
}

bool ks_permission_session_candidates(ks_permission_session *session, const char *type,
                                      const char *relation, size_t cap, GPtrArray *ids)
{
    return session->evaluator && ks_graph_defines(session->graph, type, relation, NULL) &&
           ks_evaluator_candidate_ids(session->evaluator, ks_graph_name(session->graph, type),
                                      ks_graph_name(session->graph, relation), cap, ids);
}
