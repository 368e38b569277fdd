#include "api/bisheng/bisheng.h"

#include "api/bisheng/call.h"
#include "api/bisheng/compat/errors.h"

static const ks_bisheng_list *const kinds[] = {
    &ks_knowledge_list, &ks_workflow_list,   &ks_children_list,
    &ks_assistant_list, &ks_department_tree,
};

static bool refresh_schema(const ks_list *list, ks_session *session, GError **error)
{
    const ks_bisheng_route *route = list->data;
    return ks_schema_read(&route->bisheng->schema, session, error);
}

static void write_error(const ks_query *query, const GError *error, ks_response *response)
{
    const ks_bisheng_route *route = query->list->data;
    int cursor_code = route->kind->cursor_code;
    if (route->is_api)
        ks_bisheng_write_error(error, cursor_code, ks_bisheng_call_of(query)->validation_errors,
                               response);
    else
        ks_bisheng_write_problem(error, cursor_code, response);
}

static ks_list *add_route(ks_bisheng *bisheng, const ks_bisheng_list *kind, bool is_api)
{
    ks_bisheng_route *route = g_new(ks_bisheng_route, 1);
    *route = (ks_bisheng_route){.bisheng = bisheng, .kind = kind, .is_api = is_api};
    route->list = (ks_list){
        .name = kind->name,
        .path = is_api ? kind->api_path : kind->short_path,
        .hooks = &kind->hooks,
        .data = route,
        .before = is_api ? "{\"status_code\":200,\"status_message\":\"SUCCESS\",\"data\":" : NULL,
        .after = is_api ? "}" : NULL,
        .scans_to_the_end = is_api,
        .prefers_cookie = is_api,
        .id_header = is_api ? "X-Trace-ID" : NULL,
        .write_whole = kind->write_whole,
        .write_error = write_error,
        .refresh_schema = refresh_schema,
    };
    g_ptr_array_add(bisheng->routes, route);
    return &route->list;
}

ks_bisheng *ks_bisheng_new(const ks_bisheng_config *config, ks_permissions *permissions,
                           GPtrArray *lists, GError **error)
{
    ks_scopes *scopes = config->redis_url ? ks_scopes_new(config, error) : NULL;
    if (config->redis_url && !scopes)
        return NULL;

    ks_bisheng *bisheng = g_new(ks_bisheng, 1);
    *bisheng = (ks_bisheng){
        .config = config,
        .permissions = permissions,
        .rules = ks_rules_cache_new(),
        .paths = ks_path_cache_new(),
        .scopes = scopes,
        .routes = g_ptr_array_new_with_free_func(g_free),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (kinds[i]->short_path)
            g_ptr_array_add(lists, add_route(bisheng, kinds[i], false));
        g_ptr_array_add(lists, add_route(bisheng, kinds[i], true));
    }
    return bisheng;
}

void ks_bisheng_free(ks_bisheng *bisheng)
{
    g_ptr_array_unref(bisheng->routes);
    ks_path_cache_free(bisheng->paths);
    g_clear_pointer(&bisheng->scopes, ks_scopes_free);
    ks_rules_cache_unref(bisheng->rules);
    g_free(bisheng);
}

void ks_bisheng_inherit(ks_bisheng *bisheng, const ks_bisheng *earlier)
{
    ks_rules_cache_unref(bisheng->rules);
    bisheng->rules = ks_rules_cache_ref(earlier->rules);
}

bool ks_bisheng_refresh(ks_bisheng *bisheng, ks_session *session, GError **error)
{
    return ks_schema_refresh(&bisheng->schema, session, error) &&
           ks_rules_cache_refresh(bisheng->rules, session, error);
}

bool ks_bisheng_ready(ks_bisheng *bisheng, GError **error)
{
    int64_t arrival = ks_permissions_last_arrival_at_load(bisheng->permissions);
    if (!arrival || g_get_monotonic_time() >= arrival + KS_ARRIVAL_HOLD)
        return true;
    g_set_error(error, KS_PERMISSION_ERROR, KS_PERMISSION_ERROR_UNAVAILABLE,
                "tuples that were written just before the load are settling");
    return false;
}
