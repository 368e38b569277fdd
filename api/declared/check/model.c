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
    if (!ks_permissions_fit_model(check->report->permissions, user, type, relation, &misfit))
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
    for (const ks_id_template *object = plan->objects; object < plan->objects + n_objects;
         object++) {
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
