#include "api/declared/declared.h"

#include <pthread.h>

#include "api/declared/arguments.h"
#include "api/declared/candidates.h"
#include "api/declared/detail_rows.h"
#include "api/declared/item_key.h"
#include "api/declared/list_permission.h"
#include "api/declared/memberships.h"
#include "api/declared/plan_builder.h"
#include "api/declared/row_explainer.h"
#include "api/declared/row_security/request.h"
#include "api/permission/evaluator/reason.h"
#include "api/routes/csv.h"
#include "api/row_json.h"

/* A list is planned again to notice a new index. Changes that could alter an answer show at once.
 */
enum { REPLAN_INTERVAL = 30 * G_USEC_PER_SEC };

typedef struct {
    ks_list list;
    const ks_list_config *config;
    const ks_auth_config *auth;
    ks_permissions *permissions;
    ks_schema_watch schema_watch;
    pthread_mutex_t lock; /* This guards `plan`. */
    ks_plan *plan;
} declared_list;

typedef struct {
    ks_list_permission permission;
    ks_selection selection;
    const ks_details **details; /* For each detail, this says where each row's entries are. */
    bool *included; /* For each relation in `include`, this holds one answer for each row. */
    size_t n_rows, n_written;
} query_state;

static bool replan(void *data, ks_session *session, GError **error)
{
    declared_list *self = data;
    g_autoptr(ks_plan) plan = ks_plan_new(self->config, session, error);
    if (!plan)
        return false;
    if (self->auth->is_none && self->config->permission->row_security)
        return ks_config_fail(error, self->config->location,
                              "row_security needs the caller's claims, but with `auth: none` "
                              "nobody logs in");
    for (guint i = 0; self->auth->is_none && i < plan->inputs->len; i++)
        if (g_array_index(plan->inputs, ks_input, i).origin == KS_FROM_CLAIM)
            return ks_config_fail(error, self->config->location,
                                  "this list needs the caller's %s, but with `auth: none` nobody "
                                  "logs in",
                                  g_array_index(plan->inputs, ks_input, i).name);
    pthread_mutex_lock(&self->lock);
    ks_plan *old_plan = self->plan;
    if (!old_plan || !ks_schema_guards_agree(old_plan->schema_guard, plan->schema_guard))
        ks_db_forget_statements(session->db);
    self->plan = g_steal_pointer(&plan);
    pthread_mutex_unlock(&self->lock);
    g_clear_pointer(&old_plan, ks_plan_unref);
    return true;
}

ks_plan *ks_declared_plan(const ks_list *list, ks_session *session, GError **error)
{
    declared_list *self = list->data;
    pthread_mutex_lock(&self->lock);
    ks_plan *plan = self->plan ? ks_plan_ref(self->plan) : NULL;
    pthread_mutex_unlock(&self->lock);
    if (plan || !ks_schema_watch_read(&self->schema_watch, session, error))
        return plan;
    return ks_declared_plan(list, session, error);
}

static bool prepare(ks_query *query, GError **error)
{
    declared_list *self = query->list->data;
    if (query->request->login_fault)
        return ks_api_fail(error, KS_API_UNAUTHORIZED, "%s", query->request->login_fault);
    ks_plan *plan = ks_declared_plan(query->list, &query->session, error);
    if (!ks_query_own(query, plan, (GDestroyNotify)ks_plan_unref))
        return false;

    query_state *state = query->state = ks_query_keep(query, g_new0(query_state, 1));
    state->permission = (ks_list_permission){.query = query, .plan = plan, .auth = self->auth};
    if (!ks_declared_read_request(query, plan, self->auth, &state->selection, error))
        return false;
    if (self->config->permission->row_security &&
        !ks_row_security_open(query, plan, self->auth, error))
        return false;
    if (plan->memberships->len)
        ks_memberships_open(query, plan);
    if (ks_permission_uses_openfga(self->config->permission) &&
        !ks_list_permission_open(&state->permission, self->permissions, error))
        return false;
    return query->request->route != KS_ROUTE_ITEM || ks_item_key_apply(&state->permission, error);
}

static bool confirm_schema(ks_query *query, uint64_t signature, GError **error)
{
    const query_state *state = query->state;
    return !state || ks_schema_guard_confirm(state->permission.plan->schema_guard, &query->session,
                                             signature, query->request->arrived, error);
}

static bool confirm_permissions(ks_query *query)
{
    const query_state *state = query->state;
    return !state || !state->permission.session ||
           ks_permission_session_confirm(state->permission.session);
}

bool ks_declared_prepare_trial(ks_query *query, const ks_plan *plan, GError **error)
{
    static const ks_auth_config no_short_names;
    query_state *state = query->state = ks_query_keep(query, g_new0(query_state, 1));
    state->permission = (ks_list_permission){.query = query, .plan = plan};
    return ks_declared_read_request(query, plan, &no_short_names, &state->selection, error);
}

const ks_selection *ks_declared_selection(const ks_query *query)
{
    return &((const query_state *)query->state)->selection;
}

static bool check_rows(ks_query *query, const ks_rows *batch, size_t first, size_t count,
                       bool *visible, GError **error)
{
    const ks_list_permission *permission = &((query_state *)query->state)->permission;
    if (permission->plan->memberships->len) {
        ks_memberships_check(batch, first, count, visible);
        return true;
    }
    g_autofree ks_row *rows = g_new(ks_row, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = ks_rows_at(batch, first + i);
    return ks_list_permission_check(permission, permission->plan->config->permission->relation,
                                    rows, batch->width, count, visible, error);
}

static bool list_candidates(ks_query *query, size_t cap, ks_candidates *candidates,
                            ks_listing *listing, GError **error)
{
    const query_state *state = query->state;
    if (state->selection.plan->memberships->len)
        return ks_memberships_list_candidates(query, &state->selection, cap, candidates, listing,
                                              error);
    return ks_declared_list_candidates(&state->permission, &state->selection, cap, candidates,
                                       listing, error);
}

static bool find_key(ks_query *query, bool *is_visible, GError **error)
{
    return ks_item_key_find(query, ks_declared_selection(query)->plan, is_visible, error);
}

static bool attach_details(ks_query *query, const ks_row *rows, size_t count, GError **error)
{
    query_state *state = query->state;
    const ks_plan *plan = state->permission.plan;
    state->details = ks_query_keep(query, g_new(const ks_details *, plan->details->len *count));
    if (!ks_detail_rows_read(query, plan->details, rows, count, state->details, error))
        return false;

    ks_config_text *const *include = plan->config->permission->include;
    state->n_rows = count;
    state->included = ks_query_keep(query, g_new(bool, ks_array_length(include) * count));
    for (size_t i = 0; state->permission.session && i < ks_array_length(include); i++)
        if (!ks_list_permission_check(&state->permission, include[i]->text, rows,
                                      ks_keyset_layout(&query->keyset, false).width, count,
                                      state->included + i * count, error))
            return false;
    return true;
}

static bool write_row(ks_query *query, ks_row row, GString *out, G_GNUC_UNUSED GError **error)
{
    query_state *state = query->state;
    const ks_plan *plan = state->permission.plan;
    g_assert(state->n_written < state->n_rows);
    for (guint i = 0; i < plan->members->len; i++) {
        const ks_member *member = &g_array_index(plan->members, ks_member, i);
        ks_json_key(out, member->name);
        ks_json_value(out, &row[member->column], member->type);
    }
    for (guint i = 0; i < plan->details->len; i++) {
        const ks_detail *detail = &g_array_index(plan->details, ks_detail, i);
        ks_json_key(out, detail->name);
        ks_detail_rows_write(detail, state->details[i * state->n_rows + state->n_written], row,
                             out);
    }
    ks_config_text *const *include = plan->config->permission->include;
    for (size_t i = 0; include && include[i]; i++) {
        ks_json_key(out, include[i]->text);
        ks_json_bool(out, state->included[i * state->n_rows + state->n_written]);
    }
    state->n_written++;
    return true;
}

static void write_names(const ks_plan *plan, GString *out)
{
    for (guint i = 0; i < plan->members->len; i++)
        ks_csv_name(out, g_array_index(plan->members, ks_member, i).name);
    for (guint i = 0; i < plan->details->len; i++)
        ks_csv_name(out, g_array_index(plan->details, ks_detail, i).name);
    ks_config_text *const *include = plan->config->permission->include;
    for (size_t i = 0; include && include[i]; i++)
        ks_csv_name(out, include[i]->text);
}

static void write_cells(ks_query *query, ks_row row, GString *out)
{
    query_state *state = query->state;
    const ks_plan *plan = state->permission.plan;
    if (!row) {
        write_names(plan, out);
        return;
    }
    g_assert(state->n_written < state->n_rows);
    for (guint i = 0; i < plan->members->len; i++) {
        const ks_member *member = &g_array_index(plan->members, ks_member, i);
        ks_csv_value(out, &row[member->column], member->type);
    }
    for (guint i = 0; i < plan->details->len; i++) {
        g_autoptr(GString) json = g_string_new(NULL);
        ks_detail_rows_write(&g_array_index(plan->details, ks_detail, i),
                             state->details[i * state->n_rows + state->n_written], row, json);
        ks_csv_text(out, json->str, json->len);
    }
    for (size_t i = 0; i < ks_array_length(plan->config->permission->include); i++) {
        bool is_included = state->included[i * state->n_rows + state->n_written];
        ks_csv_value(out, &(ks_value){is_included ? "1" : "0", 1, KS_BOOL}, KS_BOOL);
    }
    state->n_written++;
}

static bool explain_row(ks_query *query, const char *const *key, GString *out, bool *is_shown,
                        GError **error)
{
    g_autoptr(GError) refusal = NULL;
    bool is_prepared = prepare(query, &refusal);
    const query_state *state = query->state;
    if (state && !ks_list_permission_explain_entry(&state->permission, out, error))
        return false;
    if (is_prepared)
        return state && ks_declared_explain_row(&state->permission, key, out, is_shown, error);
    if (!g_error_matches(refusal, KS_API_ERROR, KS_API_FORBIDDEN)) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    g_assert(refusal);
    ks_reason_write_line(out, KS_DENIED, "the list accepts this caller; it answers 403: %s",
                         refusal->message);
    *is_shown = false;
    return true;
}

/* Only a plan that fits the schema shows that the policies apply. */
static bool leaves_policies_in_doubt(const ks_query *query, const GError *error)
{
    const declared_list *self = query->list->data;
    return self->config->permission->row_security &&
           (error->domain == KS_CONFIG_ERROR ||
            g_error_matches(error, KS_DB_ERROR, KS_DB_ERROR_SCHEMA));
}

/*
 * Some types can be validated only by the database. When it rejects a value, the error is put down
 * to the request's parameters, or else to the login's claims.
 */
static void write_error(const ks_query *query, const GError *error, ks_response *response)
{
    ks_problem problem =
        leaves_policies_in_doubt(query, error) ? ks_permissions_problem : ks_problem_of(error);
    g_autoptr(GString) detail = g_string_new(NULL);
    const query_state *state = query->state;
    const GArray *inputs = state && g_error_matches(error, KS_DB_ERROR, KS_DB_ERROR_VALUE)
                               ? state->permission.plan->inputs
                               : NULL;
    bool uses_claims = inputs && query->session.preamble;
    for (guint i = 0; inputs && i < inputs->len; i++) {
        const ks_input *input = &g_array_index(inputs, ks_input, i);
        uses_claims |= input->appears_in_sql && input->origin == KS_FROM_CLAIM;
        const ks_request *request = query->request;
        const GArray *given = input->is_key ? request->path_arguments : request->arguments;
        if (input->filter ? ks_argument_find(given, input->name) != NULL
                          : input->appears_in_sql && input->origin == KS_FROM_PATH)
            g_string_append_printf(detail, "%s%s",
                                   detail->len ? " or " : "The database cannot use the value of ",
                                   input->name);
    }
    if (detail->len)
        problem = (ks_problem){400, "invalid_parameter", g_string_append_c(detail, '.')->str, 0};
    else if (uses_claims)
        problem = (ks_problem){403, "forbidden", "The database cannot use the login's claims.", 0};
    /* The cause is still logged, because a stored row may be to blame after all. */
    if (problem.status < 500 && inputs)
        response->fault = g_strdup(error->message);
    ks_problem_write(&problem, response);
}

ks_list *ks_declared_new(const ks_list_config *config, const ks_auth_config *auth,
                         ks_permissions *permissions)
{
    static const ks_hooks hooks = {.prepare = prepare,
                                   .check = check_rows,
                                   .candidates = list_candidates,
                                   .confirm_schema = confirm_schema,
                                   .confirm_permissions = confirm_permissions,
                                   .find_key = find_key,
                                   .attach = attach_details,
                                   .write = write_row,
                                   .write_cells = write_cells,
                                   .explain_row = explain_row};
    declared_list *self = g_new(declared_list, 1);
    *self = (declared_list){
        .list = {.name = config->name,
                 .path = config->path,
                 .location = config->location,
                 .hooks = &hooks,
                 .data = self,
                 .schema_watch = &self->schema_watch,
                 .default_page_size = config->page_size,
                 .max_page_size = config->max_page_size,
                 .route_paths = config->route_paths,
                 .count_limit = config->count ? config->count->limit : 0,
                 .takes_post = true,
                 .works_without_openfga = !ks_permission_uses_openfga(config->permission),
                 .pages_backward = true,
                 .write_error = write_error},
        .config = config,
        .auth = auth,
        .permissions = permissions,
        .schema_watch = {.read = replan,
                         .data = self,
                         .interval = REPLAN_INTERVAL,
                         .reading = PTHREAD_MUTEX_INITIALIZER},
    };
    pthread_mutex_init(&self->lock, NULL);
    return &self->list;
}

void ks_declared_free(ks_list *list)
{
    declared_list *self = list->data;
    g_clear_pointer(&self->plan, ks_plan_unref);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}
