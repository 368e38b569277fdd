/* The permission backend that sends each question to OpenFGA. It serves when there is no index. */
#include "api/permission/backends/backend.h"
#include "api/permission/openfga/check.h"
#include "api/permission/openfga/server.h"

typedef struct {
    ks_permission_session base;
    ks_permissions *permissions;
    char *user;
    json_t *context;
    int64_t deadline;
} remote_session;

static ks_permission_session *open_session(const ks_permission_request *request, GError **error)
{
    if (!ks_parse_user(request->user, &(ks_reference){0}, error))
        return NULL;
    remote_session *self = g_new(remote_session, 1);
    *self = (remote_session){{&ks_batch_check_backend},
                             request->permissions,
                             g_strdup(request->user),
                             request->context,
                             request->deadline};
    return &self->base;
}

static void close_session(ks_permission_session *session)
{
    g_free(((remote_session *)session)->user);
    g_free(session);
}

static bool check(ks_permission_session *session, const char *type, const char *relation,
                  const char *const *ids, size_t count, bool *allowed, GError **error)
{
    remote_session *self = (remote_session *)session;
    /* OpenFGA would report a question that does not fit the model like any other failure. */
    if (!ks_permissions_fit_model(self->permissions, self->user, type, relation, error))
        return false;
    ks_ulid store;
    ks_openfga_server *server = ks_permissions_server(self->permissions, &store);
    ks_openfga_client *client = ks_openfga_server_take_client(server);
    ks_question question = {self->user, relation, type, self->context};
    g_autoptr(GError) failure = NULL;
    bool is_known = ks_store_check_all(client, &store, server->endpoint.config->model, &question,
                                       ids, count, self->deadline, allowed, &failure);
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
