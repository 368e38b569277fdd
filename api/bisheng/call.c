#include "api/bisheng/call.h"

#include "api/bisheng/compat/errors.h"
#include "util/json.h"

static void free_call(void *data)
{
    ks_bisheng_call *call = data;
    ks_access_free(call->access);
    ks_rules_unref(call->rules);
    ks_caller_clear(&call->caller);
    json_decref(call->validation_errors);
    g_free(call->signer);
    g_free(call->state);
    g_free(call);
}

/* This asks no server and never waits, so that requests do not slow the first load. */
static bool can_serve(const ks_bisheng *bisheng, GError **error)
{
    if (!ks_version_is_known(bisheng->version, NULL))
        return ks_api_fail(error, KS_API_UNAVAILABLE, KS_UNKNOWN_VERSION_MESSAGE);
    if (ks_permissions_has_loaded(bisheng->permissions))
        return true;
    g_set_error(error, KS_PERMISSION_ERROR, KS_PERMISSION_ERROR_UNAVAILABLE,
                "the tuples have not been loaded yet");
    return false;
}

static bool log_in(ks_query *query, ks_bisheng_call *call, GError **error)
{
    const ks_bisheng *bisheng = call->route->bisheng;
    g_autoptr(GError) failure = NULL;
    if (ks_caller_log_in(&call->caller, query, bisheng->paths, bisheng->version, &failure))
        return true;
    call->is_left_to_bisheng = call->caller.found_unknown_version;
    /* The query is tried again after this error, and table alembic_version may be its cause. */
    if (g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_SCHEMA) &&
        !ks_version_refresh(bisheng->version, &query->session, error))
        return false;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

ks_bisheng_call *ks_bisheng_call_begin(ks_query *query, size_t state_size, GError **error)
{
    const ks_bisheng_route *route = query->list->data;
    ks_bisheng_call *call = g_new0(ks_bisheng_call, 1);
    call->route = route;
    call->indexes = route->bisheng->schema.present;
    call->state = g_malloc0(state_size);
    query->state = ks_query_own(query, call, free_call);
    query->keyset.key_indexed = true;
    /* The migrations end each index with the narrow columns. */
    query->narrow_is_in_index = true;

    call->is_left_to_bisheng = !can_serve(route->bisheng, error);
    if (call->is_left_to_bisheng)
        return NULL;
    if (!query->request->claims) {
        ks_api_fail(error, KS_API_UNAUTHORIZED, "%s", query->request->login_fault);
        return NULL;
    }
    if (!log_in(query, call, error))
        return NULL;
    /* BiSheng checks the account behind a Bearer token, and then still requires the cookie. */
    if (route->is_api && !query->request->from_cookie) {
        ks_api_fail(error, KS_API_UNAUTHORIZED, "The login cookie is missing.");
        return NULL;
    }
    return call;
}

/*
 * The rules are read before the tuples are pinned, so the tuples are never the older of the two.
 * The hold deals with their being newer.
 */
static bool load_permissions(ks_query *query, ks_bisheng_call *call, GError **error)
{
    ks_bisheng *bisheng = call->route->bisheng;
    call->rules =
        ks_rules_cache_get(bisheng->rules, &query->session, &call->caller.versions, error);
    if (!call->rules)
        return false;

    ks_session_end(&query->session);
    int64_t as_of;
    g_autoptr(ks_graph) graph = ks_permissions_pin(bisheng->permissions, g_get_monotonic_time(),
                                                   query->request->deadline, &as_of, error);
    if (!graph || !ks_names_check_model(graph, error))
        return false;
    call->access = ks_access_new(&call->caller, call->rules, graph, as_of, bisheng->holds,
                                 &query->session, error);
    return call->access != NULL;
}

static bool choose_tenants(ks_query *query, ks_bisheng_call *call, GError **error)
{
    ks_caller *caller = &call->caller;
    ks_scopes *scopes = call->route->bisheng->scopes;
    caller->is_super = caller->is_admin || ks_access_is_super(call->access);
    if (caller->is_super && scopes && call->route->kind->follows_scope) {
        ks_session_end(&query->session);
        if (!ks_scopes_read(scopes, caller->id, &caller->scope, error))
            return false;
    }
    ks_caller_choose_tenants(caller);

    ks_params_begin(&query->params, "tenants");
    for (size_t i = 0; i < caller->n_tenants; i++) {
        ks_params_add_int(&query->params, caller->tenants[i]);
        ks_query_bind_int(query, "tenant", caller->tenants[i]);
    }
    ks_params_set_int(&query->params, "tenant0", caller->tenants[0]);
    ks_params_set_int(&query->params, "tenant1", caller->tenants[1]);
    return true;
}

bool ks_bisheng_call_admit(ks_query *query, GError **error)
{
    ks_bisheng_call *call = ks_bisheng_call_of(query);
    if (call->validation_errors)
        return ks_bisheng_fail_parameters(error, call->validation_errors);
    ks_query_bind_int(query, "user", call->caller.id);

    if (!call->caller.is_admin && !load_permissions(query, call, error))
        return false;
    if (!choose_tenants(query, call, error))
        return false;
    query->is_filtered = call->access != NULL;
    if (call->access)
        ks_access_start(call->access);
    return true;
}

void ks_bisheng_call_add_per_tenant(ks_query *query, ks_source source)
{
    static const char *const tests[] = {"tenant_id = :tenant0", "tenant_id = :tenant1"};
    ks_keyset *keyset = &query->keyset;
    size_t n_tenants = ks_bisheng_call_of(query)->caller.n_tenants;
    g_assert(n_tenants <= G_N_ELEMENTS(tests) && keyset->n_sources + n_tenants <= KS_MAX_SOURCES);
    for (size_t i = 0; i < n_tenants; i++) {
        keyset->sources[keyset->n_sources] = source;
        keyset->sources[keyset->n_sources++].where = ks_query_and(query, source.where, tests[i]);
    }
}

void ks_bisheng_call_write_link(ks_query *query, const ks_value *object, GString *out)
{
    ks_bisheng_call *call = ks_bisheng_call_of(query);
    ks_json_raw(out, "\"");
    if (object->length) {
        if (!call->signer)
            call->signer = ks_signer_new(call->route->bisheng->config->minio, time(NULL));
        ks_signer_write(call->signer, object->text, out);
    }
    ks_json_raw(out, "\"");
}

bool ks_bisheng_call_limit_to_few(ks_query *query, const char *fragment, ks_type id_type,
                                  bool *are_few, GError **error)
{
    enum { MAX_LOOKED_UP = 250 };
    size_t cap =
        MIN(ks_db_dialect(query->session.db)->max_values / KS_MAX_SOURCES / 2, MAX_LOOKED_UP);
    g_autofree char *limited = g_strdup_printf("%s LIMIT %zu", fragment, cap + 1);
    g_autoptr(ks_rows) ids = ks_query_select(query, limited, error);
    *are_few = ids && ids->count <= cap;
    if (!*are_few)
        return ids != NULL;

    ks_params_begin(&query->params, "few");
    for (size_t i = 0; i < ids->count; i++) {
        const ks_value *id = ks_rows_at(ids, i);
        ks_params_add(&query->params, &(ks_value){id->text, id->length, id_type});
    }
    if (ids->count == 0)
        query->keyset.n_sources = 0;
    for (size_t i = 0; i < query->keyset.n_sources; i++)
        ks_query_require_keys(query, &query->keyset.sources[i], "id IN (:few)");
    return true;
}
