#include "api/bisheng/access/names.h"

#include "db/value.h"

void ks_names_init(ks_names *names, const ks_graph *graph)
{
    *names = (ks_names){.graph = graph};
    for (size_t i = 0; i < KS_RESOURCE_COUNT; i++)
        names->resources[i] = ks_graph_name(graph, ks_resource_names[i]);
    for (size_t i = KS_VIEWER; i < KS_ROLE_COUNT; i++)
        names->roles[i] = ks_graph_name(graph, ks_role_names[i]);
    for (size_t i = 0; i < KS_NO_SUBJECT; i++)
        names->subject_kinds[i] = ks_graph_name(graph, ks_subject_names[i]);
}

static bool check_types(const ks_graph *graph, const char *const *types, size_t count,
                        GError **error)
{
    for (size_t i = 0; i < count; i++) {
        if (!ks_graph_type_reaches_condition(graph, types[i]))
            continue;
        g_set_error(error, KS_PERMISSION_ERROR, KS_PERMISSION_ERROR_NO_INDEX,
                    "the model has conditions that affect BiSheng's type %s", types[i]);
        return false;
    }
    return true;
}

bool ks_names_check_model(const ks_graph *graph, GError **error)
{
    static const char *const others[] = {"system", "tenant"};
    return check_types(graph, ks_resource_names, KS_RESOURCE_COUNT, error) &&
           check_types(graph, ks_subject_names, KS_NO_SUBJECT, error) &&
           check_types(graph, others, G_N_ELEMENTS(others), error);
}

ks_resource ks_names_resource(const ks_names *names, ks_node object)
{
    ks_name type = ks_graph_node_type(names->graph, object);
    ks_resource resource = 0;
    while (resource < KS_RESOURCE_COUNT && names->resources[resource] != type)
        resource++;
    return resource;
}

ks_role ks_names_role(const ks_names *names, ks_name relation)
{
    ks_role role = KS_OWNER;
    while (role > KS_NO_ROLE && names->roles[role] != relation)
        role--;
    return role;
}

ks_subject_kind ks_names_subject_kind(const ks_names *names, ks_node user)
{
    ks_name type = ks_graph_node_type(names->graph, user);
    ks_subject_kind kind = 0;
    while (kind < KS_NO_SUBJECT && names->subject_kinds[kind] != type)
        kind++;
    return kind;
}

ks_node ks_names_subject_node(const ks_names *names, ks_subject_kind kind, int64_t id)
{
    g_assert(kind < KS_NO_SUBJECT);
    char text[KS_SCALAR_SIZE];
    ks_format_int(text, id);
    return ks_graph_node(names->graph, names->subject_kinds[kind], text);
}

int64_t ks_names_subject_id(const ks_names *names, ks_node user)
{
    return g_ascii_strtoll(ks_graph_node_id(names->graph, user), NULL, 10);
}
