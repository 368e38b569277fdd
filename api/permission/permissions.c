#include "api/permission/permissions.h"

#include "api/permission/index/graph_internal.h"
#include "api/permission/openfga/check.h"
#include "api/permission/sync/follower.h"

enum { LOAD_POLL_INTERVAL = 10 * 1000 };

struct ks_permissions {
    ks_openfga_server *server;
    ks_needs *needs;
    ks_follower *follower;
};

ks_permissions *ks_permissions_open(const ks_openfga_config *config, ks_needs *needs,
                                    GError **error)
{
    g_autoptr(ks_permissions) permissions = g_new0(ks_permissions, 1);
    permissions->needs = needs;
    if (!ks_oauth_check_settings(config, error))
        return NULL;
    permissions->server = ks_openfga_server_new(config);
    permissions->follower = ks_follower_start(permissions->server, needs, error);
    return permissions->follower ? g_steal_pointer(&permissions) : NULL;
}

void ks_permissions_close(ks_permissions *permissions)
{
    if (!permissions)
        return;
    g_clear_pointer(&permissions->follower, ks_follower_stop);
    g_clear_pointer(&permissions->server, ks_openfga_server_free);
    ks_needs_free(permissions->needs);
    g_free(permissions);
}

bool ks_permissions_cover(const ks_permissions *permissions, const ks_needs *needs)
{
    return ks_needs_cover(permissions->needs, needs);
}

ks_graph *ks_permissions_pin(ks_permissions *permissions, int64_t arrived, int64_t deadline,
                             int64_t *as_of, GError **error)
{
    return ks_follower_pin(permissions->follower, arrived, deadline, as_of, error);
}

ks_graph *ks_permissions_pin_provisional(ks_permissions *permissions, int64_t arrived)
{
    return ks_follower_pin_provisional(permissions->follower, arrived);
}

bool ks_permissions_confirm(ks_permissions *permissions, const ks_graph *graph, int64_t arrived,
                            int64_t deadline)
{
    return ks_follower_confirm(permissions->follower, graph, arrived, deadline);
}

bool ks_permissions_ready(ks_permissions *permissions, bool need_index, GError **error)
{
    g_auto(ks_follower_status) status = ks_follower_get_status(permissions->follower);
    g_autoptr(GError) failure = NULL;
    if (ks_follower_status_check(&status, &failure) ||
        (!need_index && failure->code == KS_PERMISSION_ERROR_NO_INDEX))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool ks_permissions_has_loaded(ks_permissions *permissions)
{
    return ks_follower_has_loaded(permissions->follower);
}

int64_t ks_permissions_last_arrival_at_load(ks_permissions *permissions)
{
    g_auto(ks_follower_status) status = ks_follower_get_status(permissions->follower);
    return status.state.last_arrival_at_load;
}

bool ks_permissions_await_load(ks_permissions *permissions, const char **advice, GError **error)
{
    for (;; g_usleep(LOAD_POLL_INTERVAL)) {
        bool has_loaded = ks_permissions_has_loaded(permissions);
        g_auto(ks_follower_status) status = ks_follower_get_status(permissions->follower);
        *advice = status.state.advice;
        if (status.outage)
            return ks_follower_status_check(&status, error);
        if (has_loaded || *advice)
            return true;
    }
}

bool ks_permissions_await_index(ks_permissions *permissions, GError **error)
{
    for (const char *advice; ks_permissions_await_load(permissions, &advice, error);
         g_usleep(LOAD_POLL_INTERVAL))
        if (ks_permissions_has_loaded(permissions))
            return true;
    return false;
}

void ks_permissions_await_model(ks_permissions *permissions)
{
    for (;; g_usleep(LOAD_POLL_INTERVAL)) {
        bool has_loaded = ks_permissions_has_loaded(permissions);
        g_auto(ks_follower_status) status = ks_follower_get_status(permissions->follower);
        if (has_loaded || status.outage || status.state.model_only)
            return;
    }
}

ks_graph *ks_permissions_model(ks_permissions *permissions)
{
    g_auto(ks_follower_status) status = ks_follower_get_status(permissions->follower);
    return g_steal_pointer(&status.state.model_only);
}

bool ks_permissions_has_server(const ks_permissions *permissions)
{
    return permissions->server->endpoint.config->url != NULL;
}

ks_openfga_server *ks_permissions_server(ks_permissions *permissions, ks_ulid *store)
{
    g_auto(ks_follower_status) status = ks_follower_get_status(permissions->follower);
    *store = status.state.store;
    return permissions->server;
}

ks_permissions_statistics ks_permissions_stats(ks_permissions *permissions)
{
    const ks_openfga_endpoint *endpoint = &permissions->server->endpoint;
    g_auto(ks_follower_status) status = ks_follower_get_status(permissions->follower);
    ks_permissions_statistics stats = {.failures = endpoint->failures,
                                       .repairs = status.state.repairs};
    for (size_t kind = 0; kind < KS_OPENFGA_CALL_KINDS; kind++)
        stats.calls[kind] = endpoint->calls[kind];
    if (status.state.graph) {
        stats.indexed = true;
        stats.tuples = status.state.graph->tuple_count;
        stats.index_age = MAX(g_get_monotonic_time() - status.state.as_of, 0);
    }
    return stats;
}

static ks_verdict ask_server(const ks_openfga_config *config, const ks_tuple_text *question,
                             json_t *context, GError **error)
{
    g_autoptr(ks_openfga_server) server = ks_openfga_server_new(config);
    g_autoptr(ks_openfga_client) client = ks_openfga_client_new(&server->endpoint);
    ks_ulid store = {0};
    if (!ks_store_find(client, config->store, &store, error))
        return KS_UNKNOWN;
    return ks_store_check(client, &store, config->model, question, context, error);
}

static ks_verdict ask_files(const ks_openfga_config *config, const ks_tuple_text *question,
                            const ks_reference *object, const json_t *context, GError **error)
{
    g_autofree char *type = g_strndup(object->type.start, object->type.length);
    g_autoptr(ks_permissions) permissions = ks_permissions_open(config, NULL, error);
    g_autoptr(ks_graph) graph =
        permissions ? ks_permissions_pin(permissions, 0, 0, NULL, error) : NULL;
    if (!graph || !ks_graph_defines(graph, type, question->relation, error))
        return KS_UNKNOWN;
    g_autoptr(ks_evaluator) evaluator = ks_evaluator_new(graph, question->user, error);
    if (!evaluator)
        return KS_UNKNOWN;
    ks_evaluator_set_context(evaluator, context, false);
    ks_verdict verdict =
        ks_evaluator_check_id(evaluator, ks_graph_name(graph, type),
                              ks_graph_name(graph, question->relation), object->id.start);
    if (verdict == KS_UNKNOWN)
        ks_evaluator_report_failure(evaluator, error);
    return verdict;
}

ks_verdict ks_permissions_ask_once(const ks_openfga_config *config, const char *user,
                                   const char *relation, const char *object, json_t *context,
                                   GError **error)
{
    ks_reference who, what;
    if (!ks_parse_user(user, &who, error) || !ks_parse_relation(relation, error) ||
        !ks_parse_object(object, &what, error))
        return KS_UNKNOWN;
    ks_tuple_text question = {.user = user, .relation = relation, .object = object};
    return config->url ? ask_server(config, &question, context, error)
                       : ask_files(config, &question, &what, context, error);
}
