#include "api/declared/provider.h"

#include "api/declared/check.h"
#include "api/declared/declared.h"
#include "api/declared/describe.h"
#include "config/reader.h"

typedef struct {
    GPtrArray *lists; /* of ks_list */
    ks_permissions *permissions;
} declared_lists;

static bool finish_settings(ks_config *config, void *settings, G_GNUC_UNUSED const char *location,
                            GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (ks_list_config *const *each = settings; *each; each++) {
        const ks_list_config *list = *each;
        if (!g_hash_table_add(names, (void *)list->name))
            return ks_config_fail(error, list->location, "a second list is named %s", list->name);
        if (!list->permission->is_public && !config->openfga)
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

static void *open_lists(const ks_provider_context *context, GPtrArray *lists,
                        G_GNUC_UNUSED GError **error)
{
    declared_lists *self = g_new(declared_lists, 1);
    self->lists = g_ptr_array_new_with_free_func((GDestroyNotify)ks_declared_free);
    self->permissions = context->permissions;
    for (ks_list_config *const *config = context->settings; *config; config++)
        g_ptr_array_add(self->lists,
                        ks_declared_new(*config, context->config->auth, context->permissions));
    g_ptr_array_extend(lists, self->lists, NULL, NULL);
    return self;
}

static void close_lists(void *state)
{
    declared_lists *self = state;
    g_ptr_array_unref(self->lists);
    g_free(self);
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
    return succeeded;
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
    for (guint i = 0; i < self->lists->len; i++) {
        g_auto(ks_session) session = ks_check_session(db);
        ks_check_report report = {
            .session = &session, .permissions = self->permissions, .script = output->script};
        g_autoptr(ks_plan) plan = ks_declared_plan(self->lists->pdata[i], &session, error);
        bool was_checked = plan && ks_check_list(&report, plan, error);
        output->faults += report.faults;
        if (!was_checked)
            return false;
    }
    return true;
}

const ks_provider ks_declared_provider = {
    .settings = &lists_extension,
    .open = open_lists,
    .refresh = refresh_lists,
    .describe = describe_lists,
    .check = check_lists,
    .close = close_lists,
};
