/* The permission backend that sends each question to OpenFGA. It serves when there is no index. */
#include "api/permission/backends/backend.h"
#include "api/permission/openfga/check.h"
#include "api/permission/openfga/server.h"

typedef struct {
    ks_permission_session base;
    ks_permission_request request;
} remote_session;

static ks_permission_session *open_session(const ks_permission_request *request, GError **error)
{
    if (!ks_parse_user(request->user, &(ks_reference){0}, error))
        return NULL;
    remote_session *self = g_new(remote_session, 1);
    *self = (remote_session){{.backend = &ks_batch_check_backend}, *request};
    return &self->base;
}

static void close_session(ks_permission_session *session)
{
    g_free(session);
}

/*
 * Fails if the request does not fit the model, which OpenFGA would report like any other failure.
 * Without a model that keysetd can read, it assumes that any relation may be subtracted.
 */
static bool consult_model(const ks_permission_request *request, ks_remote_check *check,
                          GError **error)
{
    g_autoptr(ks_graph) model = ks_permissions_model(request->permissions);
    check->tuples_can_deny = !model;
    if (!model)
        return true;
    g_autoptr(ks_evaluator) evaluator = ks_evaluator_new(model, request->user, error);
    ks_graph_question resolved;
    if (!evaluator || !ks_question_resolve(check->question, model, &resolved, error))
        return false;
    for (size_t i = 0; i < request->n_tuples; i++)
        if (!ks_evaluator_add_tuple(evaluator, &request->tuples[i], error))
            return false;
    for (size_t i = 0; i < resolved.n_row_relations; i++)
        check->tuples_can_deny |= resolved.row_relations[i].relation->is_subtracted;
    return true;
}

static bool check(ks_permission_session *session, const ks_question *question,
                  const char *const *ids, size_t count, bool *allowed, GError **error)
{
    const ks_permission_request *request = &((remote_session *)session)->request;
    ks_remote_check remote = {.user = request->user,
                              .question = question,
                              .context = request->context,
                              .tuples = request->tuples,
                              .n_tuples = request->n_tuples,
                              .deadline = request->deadline};
    if (!consult_model(request, &remote, error))
        return false;
    if (request->before_asking_server)
        request->before_asking_server(request->data);
    session->remote_rows += count;
    ks_openfga_server *server = ks_permissions_server(request->permissions, &remote.store);
    remote.model = server->endpoint.config->model;
    ks_openfga_client *client = ks_openfga_server_take_client(server);
    g_autoptr(GError) failure = NULL;
    bool is_known = ks_store_check_all(client, &remote, ids, count, allowed, &failure);
    ks_openfga_server_return_client(server, client);
    return is_known ||
           ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE, "%s", failure->message);
}

const ks_permission_backend ks_batch_check_backend = {
    .is_remote = true,
    .open = open_session,
    .close = close_session,
    .check = check,
};
