#include "api/permission/permissions.h"

#include "api/permission/index/graph_internal.h"
#include "api/permission/sources/files.h"
#include "api/permission/sync/follower.h"

/* One or the other. */
struct ks_permissions {
    ks_follower *follower;
    ks_graph *graph;
};

ks_permissions *ks_permissions_open(const ks_openfga_config *config, GError **error)
{
    g_autoptr(ks_permissions) permissions = g_new0(ks_permissions, 1);
    if (config->url)
        permissions->follower = ks_follower_start(config, error);
    else
        permissions->graph = ks_graph_from_files(config->model_file, config->tuples_file, error);
    return permissions->follower || permissions->graph ? g_steal_pointer(&permissions) : NULL;
}

void ks_permissions_close(ks_permissions *permissions)
{
    if (!permissions)
        return;
    g_clear_pointer(&permissions->follower, ks_follower_stop);
    ks_graph_unref(permissions->graph);
    g_free(permissions);
}

ks_follower *ks_permissions_follower(ks_permissions *permissions)
{
    return permissions->follower;
}

ks_graph *ks_permissions_pin(ks_permissions *permissions, int64_t arrived, int64_t deadline,
                             int64_t *as_of, GError **error)
{
    if (permissions->follower)
        return ks_follower_pin(permissions->follower, arrived, deadline, as_of, error);
    if (as_of)
        *as_of = g_get_monotonic_time();
    return ks_graph_ref(permissions->graph);
}

bool ks_permissions_ready(ks_permissions *permissions, bool need_index, GError **error)
{
    return !permissions->follower || ks_follower_ready(permissions->follower, need_index, error);
}

bool ks_permissions_has_loaded(ks_permissions *permissions)
{
    return !permissions->follower || ks_follower_has_loaded(permissions->follower);
}

int64_t ks_permissions_last_arrival_at_load(ks_permissions *permissions)
{
    return permissions->follower ? ks_follower_last_arrival_at_load(permissions->follower) : 0;
}

ks_permissions_statistics ks_permissions_stats(ks_permissions *permissions)
{
    if (permissions->follower)
        return ks_follower_stats(permissions->follower);
    return (ks_permissions_statistics){.indexed = true, .tuples = permissions->graph->tuple_count};
}

static ks_verdict ask_server(const ks_openfga_config *config, const ks_tuple_text *question,
                             GError **error)
{
    ks_openfga_endpoint endpoint = {.config = config};
    g_autoptr(ks_openfga_client) client = ks_openfga_client_new(&endpoint);
    ks_ulid store = {0};
    if (!ks_store_find(client, config->store, &store, error))
        return KS_UNKNOWN;
    return ks_store_check(client, &store, config->model, question, error);
}

static ks_verdict ask_files(const ks_openfga_config *config, const ks_tuple_text *question,
                            const ks_reference *object, GError **error)
{
    g_autofree char *type = g_strndup(object->type.start, object->type.length);
    g_autoptr(ks_graph) graph = ks_graph_from_files(config->model_file, config->tuples_file, error);
    if (!graph || !ks_graph_defines(graph, type, question->relation, error))
        return KS_UNKNOWN;
    g_autoptr(ks_evaluator) evaluator = ks_evaluator_new(graph, question->user, error);
    if (!evaluator)
        return KS_UNKNOWN;
    ks_verdict verdict =
        ks_evaluator_check_id(evaluator, ks_graph_name(graph, type),
                              ks_graph_name(graph, question->relation), object->id.start);
    if (verdict == KS_UNKNOWN)
        ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE,
                           "the permissions of %s are nested too deeply", question->object);
    return verdict;
}

ks_verdict ks_permissions_ask_once(const ks_openfga_config *config, const char *user,
                                   const char *relation, const char *object, GError **error)
{
    ks_reference who, what;
    if (!ks_parse_user(user, &who, error) || !ks_parse_relation(relation, error) ||
        !ks_parse_object(object, &what, error))
        return KS_UNKNOWN;
    ks_tuple_text question = {.user = user, .relation = relation, .object = object};
    return config->url ? ask_server(config, &question, error)
                       : ask_files(config, &question, &what, error);
}
