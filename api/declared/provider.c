#include "api/declared/provider.h"

#include "api/declared/check/check.h"
#include "api/declared/declared.h"
#include "api/declared/demo/demo.h"
#include "api/declared/describe.h"
#include "api/declared/list_permission.h"
#include "config/reader.h"

/* What the check at start-up has found out about one list. Only refresh() uses it. */
typedef struct {
    bool is_accepted;
    ks_plan *refused_plan;
    GError *refusal;
} verdict;

typedef struct {
    GPtrArray *lists;  /* of ks_list */
    verdict *verdicts; /* There is one for each list. */
    ks_permissions *permissions;
    int64_t timeout;
    bool is_for_check;
} declared_lists;

static bool finish_settings(ks_config *config, void *settings, G_GNUC_UNUSED const char *location,
                            GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (ks_list_config *const *each = settings; *each; each++) {
        const ks_list_config *list = *each;
        if (!g_hash_table_add(names, (void *)list->name))
            return ks_config_fail(error, list->location, "a second list is named %s", list->name);
        if (ks_permission_uses_openfga(list->permission) && !config->openfga)
            return ks_config_fail(error, list->permission->location,
                                  "this permission needs an openfga section");
    }
    return true;
}

static const ks_config_extension lists_extension = {
    .setting =
        &(const ks_setting){.name = "lists", .read = ks_read_sections, .section = &ks_list_section},
    .finish = finish_settings,
};

static void add_needs(const void *settings, ks_needs *needs)
{
    for (ks_list_config *const *list = settings; *list; list++)
        ks_list_permission_add_needs((*list)->permission, needs);
}

static void *open_lists(const ks_provider_context *context, GPtrArray *lists,
                        G_GNUC_UNUSED GError **error)
{
    declared_lists *self = g_new(declared_lists, 1);
    self->lists = g_ptr_array_new_with_free_func((GDestroyNotify)ks_declared_free);
    self->permissions = context->permissions;
    self->timeout = context->config->timeout;
    self->is_for_check = context->is_for_check;
    for (ks_list_config *const *config = context->settings; *config; config++)
        g_ptr_array_add(self->lists,
                        ks_declared_new(*config, context->config->auth, context->permissions));
    self->verdicts = g_new0(verdict, self->lists->len);
    g_ptr_array_extend(lists, self->lists, NULL, NULL);
    return self;
}

static void forget_refusal(verdict *known)
{
    g_clear_pointer(&known->refused_plan, ks_plan_unref);
    g_clear_error(&known->refusal);
}

static void close_lists(void *state)
{
    declared_lists *self = state;
    for (guint i = 0; i < self->lists->len; i++)
        forget_refusal(&self->verdicts[i]);
    g_free(self->verdicts);
    g_ptr_array_unref(self->lists);
    g_free(self);
}

/*
 * A list is checked once, so that a server that is running keeps it whatever its rows become. If
 * the database was down at start-up, a refusal keeps the server unready, until a new plan passes.
 */
static bool accept_list(const ks_list *list, verdict *known, ks_check_report *report,
                        const ks_session *refresh, GError **error)
{
    if (known->is_accepted)
        return true;
    g_auto(ks_session) session = ks_check_session(refresh->db);
    session.request_context = refresh->request_context;
    g_autoptr(ks_plan) plan = ks_declared_plan(list, &session, error);
    if (!plan)
        return false;
    if (plan != known->refused_plan) {
        forget_refusal(known);
        known->is_accepted = ks_check_list(report, list, plan, &session, &known->refusal);
        if (known->is_accepted)
            return true;
        if (!ks_db_is_unavailable(known->refusal))
            known->refused_plan = g_steal_pointer(&plan);
    }
    g_propagate_error(error, g_error_copy(known->refusal));
    return false;
}

static bool accept_lists(const declared_lists *self, ks_session *session, GError **error)
{
    ks_session_end(session);
    g_auto(ks_check_report) report = {.permissions = self->permissions};
    for (guint i = 0; i < self->lists->len && !self->is_for_check; i++)
        if (!accept_list(self->lists->pdata[i], &self->verdicts[i], &report, session, error))
            return false;
    return true;
}

/* It goes on after a list fails, so that one broken list does not leave the rest with old plans. */
static bool refresh_lists(void *state, ks_session *session, GError **error)
{
    const declared_lists *self = state;
    g_autoptr(GError) first_failure = NULL;
    bool succeeded = true;
    for (guint i = 0; i < self->lists->len; i++) {
        const ks_list *list = self->lists->pdata[i];
        succeeded &=
            ks_schema_watch_refresh(list->schema_watch, session, succeeded ? &first_failure : NULL);
        if (g_error_matches(first_failure, KS_DB_ERROR, KS_DB_ERROR_DOWN))
            break;
    }
    if (!succeeded)
        g_propagate_error(error, g_steal_pointer(&first_failure));
    return succeeded && accept_lists(self, session, error);
}

static bool describe_lists(void *state, ks_session *session, json_t *document, GError **error)
{
    const declared_lists *self = state;
    for (guint i = 0; i < self->lists->len; i++) {
        const ks_list *list = self->lists->pdata[i];
        g_autoptr(ks_plan) plan = ks_declared_plan(list, session, error);
        if (!plan)
            return false;
        ks_declared_describe(list, plan, document);
    }
    return true;
}

static bool check_lists(void *state, ks_db *db, ks_check_output *output, GError **error)
{
    const declared_lists *self = state;
    g_auto(ks_check_report) report = {
        .permissions = self->permissions, .script = output->script, .timeout = self->timeout};
    bool was_checked = true;
    for (guint i = 0; was_checked && i < self->lists->len; i++) {
        g_auto(ks_session) session = ks_check_session(db);
        g_autoptr(ks_plan) plan = ks_declared_plan(self->lists->pdata[i], &session, error);
        was_checked = plan && ks_check_list(&report, self->lists->pdata[i], plan, &session, error);
    }
    ks_check_report_finish(&report, ks_db_dialect(db));
    output->faults += report.faults;
    return was_checked;
}

const ks_provider ks_declared_provider = {
    .settings = &lists_extension,
    .demo = &ks_declared_demo,
    .add_needs = add_needs,
    .open = open_lists,
    .refresh = refresh_lists,
    .describe = describe_lists,
    .check = check_lists,
    .close = close_lists,
};
