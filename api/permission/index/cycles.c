#include "api/permission/index/cycles.h"

/*
 * Appends the relations that a rule names. Those on the same object go to `computed`, and those on
 * other objects go to `hops`. The two may be the same array.
 */
static void list_references(const ks_model *model, const ks_rule *rule, GPtrArray *computed,
                            GPtrArray *hops)
{
    if (rule->kind == KS_RULE_COMPUTED)
        g_ptr_array_add(computed, (gpointer)rule->relation);
    bool reads_tuples = rule->kind == KS_RULE_DIRECT || rule->kind == KS_RULE_FROM;
    for (size_t i = 0; reads_tuples && i < rule->relation->form_count; i++) {
        ks_user_form form = rule->relation->forms[i];
        const ks_relation *next = ks_model_relation(
            model, form.type, rule->kind == KS_RULE_FROM ? rule->inherited : form.relation);
        if (next)
            g_ptr_array_add(hops, (gpointer)next);
    }
    for (size_t i = 0; i < rule->child_count; i++)
        list_references(model, &rule->children[i], computed, hops);
}

/*
 * Returns the set of relations that a rule depends on, directly or not. If `hops` is given, the
 * search stays on one object, and `hops` receives each reference that would have left it.
 */
static GHashTable *find_dependencies(const ks_model *model, const ks_rule *rule, GPtrArray *hops)
{
    GHashTable *found = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    list_references(model, rule, queue, hops ? hops : queue);
    for (guint i = 0; i < queue->len; i++) {
        ks_relation *relation = queue->pdata[i];
        if (g_hash_table_add(found, relation))
            list_references(model, &relation->rule, queue, hops ? hops : queue);
    }
    return found;
}

static bool mentions_user(const ks_relation *relation, ks_user_form user)
{
    if (user.relation)
        return relation->type == user.type && relation->name == user.relation;
    return ks_relation_admits(relation, (ks_user_form){user.type, 0, false}) ||
           ks_relation_admits(relation, (ks_user_form){user.type, 0, true});
}

static bool leads_to_user(const ks_model *model, const ks_relation *relation, ks_user_form user)
{
    if (mentions_user(relation, user))
        return true;
    g_autoptr(GHashTable) dependencies = find_dependencies(model, &relation->rule, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, dependencies);
    for (gpointer dependency; g_hash_table_iter_next(&each, &dependency, NULL);)
        if (mentions_user(dependency, user))
            return true;
    return false;
}

/* Tells whether the relation's own rule names it, and no other hop could lead to the user. */
static bool hops_only_to_itself(const ks_model *model, const ks_relation *relation,
                                ks_user_form user)
{
    g_autoptr(GPtrArray) own_references = g_ptr_array_new();
    list_references(model, &relation->rule, own_references, own_references);
    if (!g_ptr_array_find(own_references, relation, NULL))
        return false;

    g_autoptr(GPtrArray) hops = g_ptr_array_new();
    g_hash_table_unref(find_dependencies(model, &relation->rule, hops));
    g_ptr_array_remove(hops, (gpointer)relation);
    for (guint i = 0; i < hops->len; i++)
        if (leads_to_user(model, hops->pdata[i], user))
            return false;
    return true;
}

ks_cycle_handling ks_cycle_handling_of(const ks_model *model, const ks_relation *relation,
                                       ks_user_form user)
{
    if (!leads_to_user(model, relation, user))
        return KS_CYCLE_SKIPPED;
    return model->permits_search && !user.relation && hops_only_to_itself(model, relation, user)
               ? KS_CYCLE_SEARCHED
               : KS_CYCLE_DENIES;
}

static bool has_recursive_constraint(const ks_model *model, const ks_relation *owner,
                                     const ks_rule *rule)
{
    if (rule->kind == KS_RULE_INTERSECTION || rule->kind == KS_RULE_DIFFERENCE) {
        g_autoptr(GHashTable) dependencies = find_dependencies(model, rule, NULL);
        return g_hash_table_contains(dependencies, owner);
    }
    for (size_t i = 0; i < rule->child_count; i++)
        if (has_recursive_constraint(model, owner, &rule->children[i]))
            return true;
    return false;
}

static bool inherits_missing_relation(const ks_model *model, const ks_rule *rule)
{
    for (size_t i = 0; rule->kind == KS_RULE_FROM && i < rule->relation->form_count; i++)
        if (!ks_model_relation(model, rule->relation->forms[i].type, rule->inherited))
            return true;
    for (size_t i = 0; i < rule->child_count; i++)
        if (inherits_missing_relation(model, &rule->children[i]))
            return true;
    return false;
}

bool ks_relation_permits_search(const ks_model *model, const ks_relation *relation)
{
    return !inherits_missing_relation(model, &relation->rule) &&
           !has_recursive_constraint(model, relation, &relation->rule);
}
