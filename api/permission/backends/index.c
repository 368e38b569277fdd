/*
 * The permission backend that evaluates each question in process, on a snapshot of the index. It
 * passes a row on to BatchCheck only if the answer depends on a condition that it cannot evaluate.
 */
#include "api/permission/backends/backend.h"

#include <string.h>

#include "api/permission/evaluator/explainer.h"

typedef struct {
    ks_permission_session base;
    ks_graph *graph;
    ks_evaluator *evaluator;
    ks_permission_request request;
    bool is_provisional;
} index_session;

/*
 * An import can write changes faster than OpenFGA's API gives them out. A request therefore waits
 * for only half of its time, and leaves the rest to a backend that needs no index.
 */
static int64_t halfway_from(int64_t start, const ks_permission_request *request)
{
    return start + (request->deadline - start) / 2;
}

static bool confirm_graph(const ks_graph *graph, const ks_permission_request *request)
{
    return ks_permissions_confirm(request->permissions, graph, request->arrived,
                                  halfway_from(g_get_monotonic_time(), request));
}

static ks_graph *pin(const ks_permission_request *request, GError **error)
{
    ks_permissions *permissions = request->permissions;
    int64_t halfway = halfway_from(request->arrived, request);
    ks_graph *graph = ks_permissions_pin(permissions, request->arrived, halfway, NULL, NULL);
    if (graph)
        return graph;
    if (g_get_monotonic_time() < halfway || !ks_permissions_ready(permissions, true, NULL))
        return ks_permissions_pin(permissions, request->arrived, request->deadline, NULL, error);
    g_set_error(error, KS_PERMISSION_ERROR, KS_PERMISSION_ERROR_NO_INDEX, "the index is behind");
    return NULL;
}

static ks_permission_session *open_on(ks_graph *graph, bool is_provisional,
                                      const ks_permission_request *request, GError **error)
{
    g_autoptr(ks_evaluator) evaluator = ks_evaluator_new(graph, request->user, error);
    if (!evaluator)
        return NULL;
    ks_evaluator_set_context(evaluator, request->context,
                             ks_permissions_has_server(request->permissions));
    for (size_t i = 0; i < request->n_tuples; i++)
        if (!ks_evaluator_add_tuple(evaluator, &request->tuples[i], error))
            return NULL;
    index_session *self = g_new(index_session, 1);
    *self = (index_session){{.backend = &ks_index_backend},
                            ks_graph_ref(graph),
                            g_steal_pointer(&evaluator),
                            *request,
                            is_provisional};
    return &self->base;
}

static ks_permission_session *open_provisional(const ks_permission_request *request)
{
    g_autoptr(ks_graph) graph =
        ks_permissions_pin_provisional(request->permissions, request->arrived);
    ks_permission_session *session = graph ? open_on(graph, true, request, NULL) : NULL;
    if (graph && !session)
        confirm_graph(graph, request);
    return session;
}

/* Only a current model may refuse the request, so a provisional session reports no error. */
static ks_permission_session *open_session(const ks_permission_request *request, GError **error)
{
    ks_permission_session *session = request->may_be_provisional ? open_provisional(request) : NULL;
    if (session)
        return session;
    g_autoptr(ks_graph) graph = pin(request, error);
    return graph ? open_on(graph, false, request, error) : NULL;
}

static bool confirm(ks_permission_session *session)
{
    index_session *self = (index_session *)session;
    bool holds = !self->is_provisional || confirm_graph(self->graph, &self->request);
    self->is_provisional = false;
    return holds;
}

static void close_session(ks_permission_session *session)
{
    index_session *self = (index_session *)session;
    g_assert(!self->is_provisional);
    ks_evaluator_free(self->evaluator);
    ks_graph_unref(self->graph);
    g_free(self);
}

/* `ids` has a NULL id for each row that is decided already. */
static bool ask_server(index_session *self, const ks_question *question, const char *const *ids,
                       size_t count, bool *allowed, GError **error)
{
    g_autoptr(ks_permission_session) remote = ks_batch_check_backend.open(&self->request, error);
    g_autofree bool *answers = g_new(bool, count);
    if (!remote || !ks_permission_session_check(remote, question, ids, count, answers, error))
        return false;
    for (size_t i = 0; i < count; i++)
        allowed[i] |= answers[i];
    return true;
}

static bool check(ks_permission_session *session, const ks_question *question,
                  const char *const *ids, size_t count, bool *allowed, GError **error)
{
    index_session *self = (index_session *)session;
    ks_graph_question resolved;
    if (!ks_question_resolve(question, self->graph, &resolved, error))
        return false;
    size_t width = 1 + question->n_row_relations;
    g_autofree const char **undecided = NULL;
    for (size_t i = 0, prefetched = 0; i < count; i++) {
        if (i == prefetched)
            prefetched += ks_graph_prefetch(self->graph, resolved.relation->type, ids + i * width,
                                            width, count - i);
        ks_verdict verdict = ks_evaluator_check_row(self->evaluator, &resolved, ids + i * width, i);
        allowed[i] = verdict == KS_ALLOWED;
        if (verdict != KS_UNKNOWN)
            continue;
        if (!ks_evaluator_needs_server(self->evaluator) ||
            !ks_permissions_has_server(self->request.permissions))
            return ks_evaluator_report_failure(self->evaluator, error);
        if (!undecided)
            undecided = g_new0(const char *, count *width);
        memcpy(undecided + i * width, ids + i * width, width * sizeof *ids);
        session->remote_rows++;
    }
    return !undecided || ask_server(self, question, undecided, count, allowed, error);
}

static ks_listing candidates(ks_permission_session *session, const ks_question *question,
                             size_t cap, GPtrArray *const *ids)
{
    index_session *self = (index_session *)session;
    ks_graph_question resolved;
    return ks_question_resolve(question, self->graph, &resolved, NULL)
               ? ks_evaluator_row_candidates(self->evaluator, &resolved, cap, ids)
               : KS_UNLISTABLE;
}

static void explain(ks_permission_session *session, const ks_question *question,
                    const char *const *ids, GString *out)
{
    index_session *self = (index_session *)session;
    ks_graph_question resolved;
    if (ks_question_resolve(question, self->graph, &resolved, NULL))
        ks_explain_verdict(self->evaluator, &resolved, ids, out);
}

const ks_permission_backend ks_index_backend = {
    .open = open_session,
    .close = close_session,
    .confirm = confirm,
    .check = check,
    .candidates = candidates,
    .explain = explain,
};
