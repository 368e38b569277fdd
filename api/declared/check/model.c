#include "api/declared/check/model.h"

typedef struct {
    const ks_checker *check;
    const char *const *given; /* These are the names in `context`. */
    GArray *missing;          /* of ks_missing_parameter */
} model_checker;

static void check_relation(const model_checker *model, const char *type, const char *relation)
{
    const ks_checker *check = model->check;
    g_autofree char *user = g_strconcat(check->plan->user.type, ":keysetd-check", NULL);
    g_autoptr(GError) misfit = NULL;
    g_autoptr(ks_graph) graph = ks_permissions_model(check->report->permissions);
    g_autoptr(ks_evaluator) evaluator = graph ? ks_evaluator_new(graph, user, &misfit) : NULL;
    if (misfit || (graph && !ks_graph_defines(graph, type, relation, &misfit)))
        ks_checker_note(check, true, "%s: %s", check->plan->config->permission->location,
                        misfit->message);
    if (check->report->conditions)
        ks_condition_survey_find(check->report->conditions, check->plan->user.type, type, relation,
                                 model->given, model->missing);
}

/*
 * Tuples commonly store some of a condition's parameters, and leave the rest to the context. So
 * with no tuple to go by, the list is at fault only if it gives none of them.
 */
static void note_missing(const ks_checker *check, const ks_missing_parameter *missing)
{
    ks_checker_note(
        check, missing->has_tuples || !missing->is_partly_given,
        "%s: the condition %s needs %s, which `context` lacks%s",
        check->plan->config->permission->location, missing->condition, missing->parameter,
        missing->has_tuples ? ", and so do stored tuples; add it to `context`"
                            : "; add it, unless every tuple with that condition stores it");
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
    g_autofree const char **given = g_new0(const char *, ks_array_length(permission->context) + 1);
    for (size_t i = 0; i < ks_array_length(permission->context); i++)
        given[i] = permission->context[i]->name;
    g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(ks_missing_parameter));
    const model_checker model = {check, given, missing};

    size_t n_objects = ks_array_length(permission->type ? permission->type : permission->object);
    for (size_t source = 0; source < n_objects; source++) {
        const ks_id_template *object = plan->row_ids[source];
        for (size_t i = 0; i < ks_array_length(permission->include); i++)
            check_relation(&model, object->type, permission->include[i]->text);
        if (permission->relation)
            check_relation(&model, object->type, permission->relation);
    }
    if (permission->entry)
        check_relation(&model, plan->entry.type, permission->entry->relation);
    for (guint i = 0; i < missing->len; i++)
        note_missing(check, &g_array_index(missing, ks_missing_parameter, i));
}
