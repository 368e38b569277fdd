#include "api/bisheng/bisheng.h"

#include "api/bisheng/call.h"
#include "api/bisheng/compat/errors.h"
#include "migrations/bisheng/migrations.h"

/* Under /api/v1, each list has the default that BiSheng gives it. */
enum { SHORT_PATH_PAGE_SIZE = 20 };

/*
 * config/keysetd.nginx adds this parameter, because it can send a request on to BiSheng. It needs a
 * status of its own for that: after a 503, BiSheng might show too much.
 */
static const char FALLBACK_PARAMETER[] = "keysetd_fallback";
enum { MISDIRECTED_REQUEST = 421 };

static const ks_bisheng_list *const kinds[] = {
    &ks_knowledge_list, &ks_workflow_list,   &ks_children_list,
    &ks_assistant_list, &ks_department_tree,
};

static void write_error(const ks_query *query, const GError *error, ks_response *response)
{
    const ks_bisheng_route *route = query->list->data;
    const ks_bisheng_call *call = ks_bisheng_call_of(query);
    int cursor_code = route->kind->cursor_code;
    if (!route->is_api) {
        ks_bisheng_write_problem(error, cursor_code, response);
        return;
    }
    ks_bisheng_write_error(error, cursor_code, call->validation_errors, response);
    if (call->is_left_to_bisheng && ks_argument_find(query->request->arguments, FALLBACK_PARAMETER))
        response->status = MISDIRECTED_REQUEST;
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
        .schema_watch = &bisheng->schema.watch,
        .default_page_size = is_api ? kind->page_size : SHORT_PATH_PAGE_SIZE,
        .max_page_size = KS_MAX_PAGE_SIZE,
        .before = is_api ? "{\"status_code\":200,\"status_message\":\"SUCCESS\",\"data\":" : NULL,
        .after = is_api ? "}" : NULL,
        .scans_to_the_end = is_api,
        .prefers_cookie = is_api,
        .id_header = is_api ? "X-Trace-ID" : NULL,
        .write_whole = kind->write_whole,
        .write_error = write_error,
    };
    g_ptr_array_add(bisheng->routes, route);
    return &route->list;
}

void *ks_bisheng_open(const ks_provider_context *context, GPtrArray *lists, GError **error)
{
    const ks_bisheng_config *config = context->settings;
    ks_scopes *scopes = config->redis_url ? ks_scopes_new(config, error) : NULL;
    if (config->redis_url && !scopes)
        return NULL;

    ks_bisheng *bisheng = g_new(ks_bisheng, 1);
    *bisheng = (ks_bisheng){
        .config = config,
        .permissions = context->permissions,
        .rules = ks_rules_cache_new(),
        .paths = ks_path_cache_new(),
        .holds = ks_hold_cache_new(config->hold_per_user),
        .version = ks_version_new(config->alembic_version),
        .scopes = scopes,
        .routes = g_ptr_array_new_with_free_func(g_free),
    };
    ks_schema_init(&bisheng->schema);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (kinds[i]->short_path)
            g_ptr_array_add(lists, add_route(bisheng, kinds[i], false));
        g_ptr_array_add(lists, add_route(bisheng, kinds[i], true));
    }
    return bisheng;
}

void ks_bisheng_close(void *state)
{
    ks_bisheng *bisheng = state;
    g_ptr_array_unref(bisheng->routes);
    ks_path_cache_free(bisheng->paths);
    ks_hold_cache_free(bisheng->holds);
    ks_version_free(bisheng->version);
    g_clear_pointer(&bisheng->scopes, ks_scopes_free);
    ks_rules_cache_unref(bisheng->rules);
    g_free(bisheng);
}

void ks_bisheng_inherit(void *state, const void *earlier)
{
    ks_bisheng *bisheng = state;
    const ks_bisheng *old = earlier;
    ks_rules_cache_unref(bisheng->rules);
    bisheng->rules = ks_rules_cache_ref(old->rules);
    if (old->permissions == bisheng->permissions)
        bisheng->released_through = old->released_through;
}

/* Returns the last arrival among the loaded tuples if one of them may still be held, or else 0. */
static int64_t unreleased_arrival(const ks_bisheng *bisheng)
{
    int64_t arrival = ks_permissions_last_arrival_at_load(bisheng->permissions);
    int64_t latest_end = arrival + ks_hold_longest(bisheng->config->hold_per_user);
    return arrival > bisheng->released_through && g_get_monotonic_time() < latest_end ? arrival : 0;
}

/* Most grants are small or have a binding, so readiness seldom waits for the longest hold. */
static void note_if_released(ks_bisheng *bisheng, ks_session *session, const ks_rules *rules,
                             int64_t rules_read_at)
{
    int64_t arrival = unreleased_arrival(bisheng);
    if (!arrival)
        return;
    ks_session_end(session);
    int64_t now = g_get_monotonic_time(), as_of;
    g_autoptr(ks_graph) graph =
        ks_permissions_pin(bisheng->permissions, now, now + G_USEC_PER_SEC, &as_of, NULL);
    if (!graph)
        return;
    g_auto(ks_hold) hold = {.cache = bisheng->holds,
                            .session = session,
                            .rules = rules,
                            .now = MIN(as_of, rules_read_at)};
    ks_names_init(&hold.names, graph);
    if (!ks_hold_has_any(&hold, arrival))
        bisheng->released_through = arrival;
}

static bool refresh_rules(ks_bisheng *bisheng, ks_session *session, GError **error)
{
    ks_rule_versions versions;
    if (!ks_rule_versions_read(&versions, session, error))
        return false;
    g_autoptr(GError) failure = NULL;
    g_autoptr(ks_rules) rules = ks_rules_cache_get(bisheng->rules, session, &versions, &failure);
    if (rules) {
        note_if_released(bisheng, session, rules, versions.read_at);
    } else if (g_error_matches(failure, KS_PERMISSION_ERROR, KS_PERMISSION_ERROR_INVALID)) {
        /* Only admins are served while the rules cannot be parsed, and no hold affects them. */
        bisheng->released_through = ks_permissions_last_arrival_at_load(bisheng->permissions);
    } else {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    return true;
}

bool ks_bisheng_refresh(void *state, ks_session *session, GError **error)
{
    ks_bisheng *bisheng = state;
    if (!ks_version_refresh(bisheng->version, session, error))
        return false;
    /* An unknown version may lack the tables that are read next, and the server must still start.
     */
    if (!ks_version_is_known(bisheng->version, NULL))
        return true;

    g_autoptr(GError) failure = NULL;
    if (ks_schema_watch_refresh(&bisheng->schema.watch, session, &failure) &&
        refresh_rules(bisheng, session, &failure))
        return true;
    if (g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_SCHEMA))
        g_prefix_error(&failure, "BiSheng's tables are not in this database "
                                 "(without BiSheng, run `keysetd migrate up --create-tables`): ");
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool ks_bisheng_ready(void *state, GError **error)
{
    const ks_bisheng *bisheng = state;
    if (!ks_version_is_known(bisheng->version, error))
        return false;
    g_autoptr(ks_graph) model =
        bisheng->permissions ? ks_permissions_model(bisheng->permissions) : NULL;
    if (model && !ks_names_check_model(model, error))
        return false;
    if (!unreleased_arrival(bisheng))
        return true;
    g_set_error(error, KS_PERMISSION_ERROR, KS_PERMISSION_ERROR_UNAVAILABLE,
                "grants that were written just before the load are still held");
    return false;
}

static void append_line(const char *line, void *text)
{
    g_string_append_printf(text, "%s\n", line);
}

bool ks_bisheng_check(void *state, ks_db *db, ks_check_output *output, GError **error)
{
    const ks_bisheng *bisheng = state;
    g_auto(ks_session) session = ks_check_session(db);
    g_autoptr(GError) refusal = NULL;
    if (!ks_version_refresh(bisheng->version, &session, error))
        return false;
    if (!ks_version_is_known(bisheng->version, &refusal)) {
        g_string_append_printf(output->script, "-- bisheng: %s\n", refusal->message);
        output->faults++;
        return true;
    }

    g_autoptr(GString) missing = g_string_new(NULL);
    ks_migrate_options options = {
        .print_only = true, .attempts = 1, .report = append_line, .report_data = missing};
    if (!ks_migrate(&ks_bisheng_migrations, &session, KS_MIGRATE_UP, &options, error))
        return false;
    g_string_append_printf(output->script, "-- bisheng: %s\n%s",
                           missing->len ? "indexes are missing; `keysetd migrate up` adds them"
                                        : "its indexes are in place",
                           missing->str);
    output->faults += missing->len > 0;
    return true;
}
