#include "api/permission/index/model.h"

ks_model *ks_model_ref(ks_model *model)
{
    atomic_fetch_add(&model->references, 1);
    return model;
}

static void clear_rule(ks_rule *rule)
{
    for (size_t i = 0; i < rule->child_count; i++)
        clear_rule(&rule->children[i]);
    g_free(rule->children);
}

void ks_model_unref(ks_model *model)
{
    if (!model || atomic_fetch_sub(&model->references, 1) > 1)
        return;
    for (size_t type = 0; model->types && type < model->name_count; type++) {
        for (size_t name = 0; model->types[type] && name < model->name_count; name++) {
            ks_relation *relation = model->types[type][name];
            if (!relation)
                continue;
            clear_rule(&relation->rule);
            g_free(relation->forms);
            g_free(relation->conditions);
            g_free(relation);
        }
        g_free(model->types[type]);
    }
    g_free(model->types);
    g_hash_table_unref(model->conditions);
    g_free(model);
}

/* OpenFGA matches a condition by the user's type alone, and the form by itself. */
const ks_cel_condition *ks_relation_condition(const ks_relation *relation, ks_user_form form,
                                              ks_name name)
{
    bool has_form = false;
    for (size_t i = 0; i < relation->form_count; i++)
        has_form |= ks_same_form(relation->forms[i], form);
    for (size_t i = 0; has_form && i < relation->condition_count; i++)
        if (relation->conditions[i].name == name && relation->conditions[i].user_type == form.type)
            return relation->conditions[i].condition;
    return NULL;
}
