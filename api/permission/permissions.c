#include "api/permission/permissions.h"

#include "api/permission/index/graph_internal.h"
#include "api/permission/sources/files.h"
#include "api/permission/sync/follower.h"

/* One or the other. */
struct ks_authority {
    ks_follower *follower;
    ks_graph *graph;
};

ks_authority *ks_authority_open(const ks_openfga_config *config, GError **error)
{
    g_autoptr(ks_authority) authority = g_new0(ks_authority, 1);
    if (config->url)
        authority->follower = ks_follower_start(config, error);
    else
        authority->graph = ks_graph_from_files(config->model_file, config->tuples_file, error);
    return authority->follower || authority->graph ? g_steal_pointer(&authority) : NULL;
}

void ks_authority_close(ks_authority *authority)
{
    if (!authority)
        return;
    g_clear_pointer(&authority->follower, ks_follower_stop);
    ks_graph_unref(authority->graph);
    g_free(authority);
}

ks_follower *ks_authority_follower(ks_authority *authority)
{
    return authority->follower;
}

ks_graph *ks_authority_pin(ks_authority *authority, int64_t arrived, int64_t deadline,
                           int64_t *as_of, GError **error)
{
    if (authority->follower)
        return ks_follower_pin(authority->follower, arrived, deadline, as_of, error);
    if (as_of)
        *as_of = g_get_monotonic_time();
    return ks_graph_ref(authority->graph);
}

bool ks_authority_ready(ks_authority *authority, bool need_index, GError **error)
{
    return !authority->follower || ks_follower_ready(authority->follower, need_index, error);
}

bool ks_authority_settled(ks_authority *authority, GError **error)
{
    return !authority->follower || ks_follower_settled(authority->follower, error);
}

ks_authority_statistics ks_authority_stats(ks_authority *authority)
{
    if (authority->follower)
        return ks_follower_stats(authority->follower);
    return (ks_authority_statistics){.indexed = true, .tuples = authority->graph->tuple_count};
}

static ks_verdict ask_server(const ks_openfga_config *config, const ks_tuple_text *question,
                             GError **error)
{
    ks_endpoint endpoint = {.config = config};
    g_autoptr(ks_client) client = ks_client_new(&endpoint);
    ks_id store = {0};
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

ks_verdict ks_authority_ask_once(const ks_openfga_config *config, const char *user,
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
