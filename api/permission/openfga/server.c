#include "api/permission/openfga/server.h"

enum { MAX_IDLE_CLIENTS = 32 };

ks_openfga_server *ks_openfga_server_new(const ks_openfga_config *config)
{
    ks_openfga_server *server = g_new0(ks_openfga_server, 1);
    server->endpoint.config = config;
    pthread_mutex_init(&server->lock, NULL);
    return server;
}

void ks_openfga_server_free(ks_openfga_server *server)
{
    g_queue_clear_full(&server->idle_clients, ks_openfga_client_free);
    ks_store_model_clear(&server->model);
    pthread_mutex_destroy(&server->lock);
    g_free(server);
}

void ks_openfga_server_cancel(ks_openfga_server *server)
{
    server->endpoint.closing = true;
    server->statements.is_cancelled = true;
}

ks_openfga_client *ks_openfga_server_take_client(ks_openfga_server *server)
{
    pthread_mutex_lock(&server->lock);
    ks_openfga_client *client = g_queue_pop_head(&server->idle_clients);
    pthread_mutex_unlock(&server->lock);
    return client ? client : ks_openfga_client_new(&server->endpoint);
}

void ks_openfga_server_return_client(ks_openfga_server *server, ks_openfga_client *client)
{
    pthread_mutex_lock(&server->lock);
    if (server->idle_clients.length < MAX_IDLE_CLIENTS)
        g_queue_push_head(&server->idle_clients, g_steal_pointer(&client));
    pthread_mutex_unlock(&server->lock);
    ks_openfga_client_free(client);
}

bool ks_openfga_server_model(ks_openfga_server *server, const ks_ulid *store, const char *id,
                             ks_store_model *model, GError **error)
{
    pthread_mutex_lock(&server->lock);
    bool is_known =
        ks_ulid_equal(&server->model.store, store) && g_str_equal(server->model.id.text, id);
    if (is_known)
        ks_store_model_assign(model, &server->model);
    pthread_mutex_unlock(&server->lock);
    if (is_known)
        return true;

    g_autoptr(ks_openfga_client) client = ks_openfga_client_new(&server->endpoint);
    g_autoptr(ks_openfga_call) call = ks_store_model_call(store, id);
    if (!ks_openfga_client_run(client, &call, 1, KS_NO_DEADLINE, error) ||
        !ks_store_model_parse(client, call, store, model, error))
        return false;
    pthread_mutex_lock(&server->lock);
    ks_store_model_assign(&server->model, model);
    pthread_mutex_unlock(&server->lock);
    return true;
}
