#include "api/declared/check/model.h"

static void check_relation(const ks_checker *check, const char *type, const char *relation)
{
    g_autofree char *user = g_strconcat(check->plan->user.type, ":keysetd-check", NULL);
    g_autoptr(GError) misfit = NULL;
    g_autoptr(ks_graph) graph = ks_permissions_model(check->report->permissions);
    if (!graph)
        return;
    g_autoptr(ks_evaluator) evaluator = ks_evaluator_new(graph, user, &misfit);
    if (!evaluator || !ks_graph_defines(graph, type, relation, &misfit))
        ks_checker_note(check, true, "%s: %s", check->plan->config->permission->location,
                        misfit->message);
}

static bool check_tuple(const ks_checker *check, const ks_graph *model, const char *location,
                        const ks_id_template *user, const char *relation, const char *type)
{
    bool is_wildcard = user->id->n_names == 0 && g_str_equal(user->id->parts[0], "*");
    ks_row_relation given = {relation, user->type, user->relation, is_wildcard ? "*" : NULL};
    g_autoptr(GError) misfit = NULL;
    return ks_row_relation_resolve(&given, type, model, &(ks_graph_row_relation){0}, &misfit) ||
           ks_checker_refuse(check, location, "%s", misfit->message);
}

bool ks_check_given_tuples(const ks_checker *check)
{
    const ks_plan *plan = check->plan;
    const ks_permission_config *permission = plan->config->permission;
    if (plan->n_row_ids <= 1 && plan->contextual_tuples->len == 0)
        return true;
    ks_permissions_await_model(check->report->permissions);
    g_autoptr(ks_graph) model = ks_permissions_model(check->report->permissions);
    if (!model)
        return true;

    size_t n_objects = ks_array_length(permission->type ? permission->type : permission->object);
    for (size_t source = 0; source < n_objects; source++) {
        const ks_id_template *ids = plan->row_ids[source];
        for (size_t i = 1; i < plan->n_row_ids; i++) {
            const ks_config_text *entry = permission->row_relations[i - 1];
            if (!check_tuple(check, model, entry->location, &ids[i], entry->name, ids[0].type))
                return false;
        }
    }
    for (guint i = 0; i < plan->contextual_tuples->len; i++) {
        const ks_tuple_template *tuple =
            &g_array_index(plan->contextual_tuples, ks_tuple_template, i);
        if (!check_tuple(check, model, tuple->config->location, &tuple->user,
                         tuple->config->relation, tuple->object.type))
            return false;
    }
    return true;
}

void ks_check_model(const ks_checker *check)
{
    const ks_plan *plan = check->plan;
    const ks_permission_config *permission = plan->config->permission;
    size_t n_objects = ks_array_length(permission->type ? permission->type : permission->object);
    for (size_t source = 0; source < n_objects; source++) {
        const ks_id_template *object = plan->row_ids[source];
        for (size_t i = 0; i < ks_array_length(permission->include); i++)
            check_relation(check, object->type, permission->include[i]->text);
        if (permission->relation)
            check_relation(check, object->type, permission->relation);
    }
    if (permission->entry)
        check_relation(check, plan->entry.type, permission->entry->relation);
}
