#include "api/permission/index/cycles.h"

static bool reads_tuples(const ks_rule *rule)
{
    return rule->kind == KS_RULE_DIRECT || rule->kind == KS_RULE_FROM;
}

/*
 * Appends the relations that a rule names. Those on the same object go to `computed`, and those on
 * other objects go to `hops`. The two may be the same array.
 */
static void list_references(const ks_model *model, const ks_rule *rule, GPtrArray *computed,
                            GPtrArray *hops)
{
    if (rule->kind == KS_RULE_COMPUTED)
        g_ptr_array_add(computed, (gpointer)rule->relation);
    for (size_t i = 0; reads_tuples(rule) && i < rule->relation->form_count; i++) {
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

static void add_direct_user_types(const ks_rule *rule, GHashTable *types)
{
    for (size_t i = 0; rule->kind == KS_RULE_DIRECT && i < rule->relation->form_count; i++)
        if (!rule->relation->forms[i].relation)
            g_hash_table_add(types, GUINT_TO_POINTER(rule->relation->forms[i].type));
    for (size_t i = 0; i < rule->child_count; i++)
        add_direct_user_types(&rule->children[i], types);
}

/* Returns the set of the types of plain users that a rule can lead to. */
static GHashTable *find_user_types(const ks_model *model, const ks_rule *rule)
{
    GHashTable *types = g_hash_table_new(NULL, NULL);
    add_direct_user_types(rule, types);
    g_autoptr(GHashTable) dependencies = find_dependencies(model, rule, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, dependencies);
    for (gpointer dependency; g_hash_table_iter_next(&each, &dependency, NULL);)
        add_direct_user_types(&((const ks_relation *)dependency)->rule, types);
    return types;
}

static bool leads_to_user(const ks_model *model, const ks_relation *relation, ks_user_form user)
{
    if (!user.relation) {
        g_autoptr(GHashTable) types = find_user_types(model, &relation->rule);
        return g_hash_table_contains(types, GUINT_TO_POINTER(user.type));
    }
    const ks_relation *userset = ks_model_relation(model, user.type, user.relation);
    g_autoptr(GHashTable) dependencies = find_dependencies(model, &relation->rule, NULL);
    return relation == userset || g_hash_table_contains(dependencies, userset);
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

static bool depends_on(const ks_model *model, const ks_rule *rule, const ks_relation *relation)
{
    g_autoptr(GHashTable) dependencies = find_dependencies(model, rule, NULL);
    return g_hash_table_contains(dependencies, relation);
}

bool ks_cycle_can_deny(const ks_model *model, const ks_relation *relation, ks_user_form user)
{
    if (!relation->is_subtracted)
        return false;
    g_autoptr(GHashTable) dependencies = find_dependencies(model, &relation->rule, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, dependencies);
    for (gpointer key; g_hash_table_iter_next(&each, &key, NULL);) {
        const ks_relation *dependency = key;
        if (depends_on(model, &dependency->rule, dependency) &&
            ks_cycle_handling_of(model, dependency, user) == KS_CYCLE_DENIES)
            return true;
    }
    return false;
}

bool ks_relation_reaches_type(const ks_model *model, const ks_relation *relation, ks_name type)
{
    g_autoptr(GHashTable) dependencies = find_dependencies(model, &relation->rule, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, dependencies);
    for (gpointer dependency; g_hash_table_iter_next(&each, &dependency, NULL);)
        if (((const ks_relation *)dependency)->type == type)
            return true;
    return relation->type == type;
}

bool ks_userset_is_read_apart(const ks_model *model, const ks_relation *owner,
                              const ks_relation *userset, ks_user_form user)
{
    if (!model->permits_search || user.relation || depends_on(model, &owner->rule, owner))
        return false;
    g_autoptr(GPtrArray) hops = g_ptr_array_new();
    g_hash_table_unref(find_dependencies(model, &userset->rule, hops));
    for (guint i = 0; i < hops->len; i++)
        if (leads_to_user(model, hops->pdata[i], user))
            return false;
    return leads_to_user(model, userset, user);
}

static bool reads_conditions(const ks_rule *rule)
{
    for (size_t i = 0; i < rule->child_count; i++)
        if (reads_conditions(&rule->children[i]))
            return true;
    return reads_tuples(rule) && rule->relation->condition_count > 0;
}

bool ks_relation_reaches_condition(const ks_model *model, const ks_relation *relation)
{
    g_autoptr(GHashTable) dependencies = find_dependencies(model, &relation->rule, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, dependencies);
    for (gpointer dependency; g_hash_table_iter_next(&each, &dependency, NULL);)
        if (reads_conditions(&((const ks_relation *)dependency)->rule))
            return true;
    return reads_conditions(&relation->rule);
}

static void mark_named_relations(ks_model *model, const ks_rule *rule)
{
    if (rule->relation)
        model->types[rule->relation->type][rule->relation->name]->is_subtracted = true;
    for (size_t i = 0; i < rule->child_count; i++)
        mark_named_relations(model, &rule->children[i]);
}

void ks_mark_subtracted(ks_model *model, const ks_rule *rule)
{
    for (size_t i = 0; i < rule->child_count; i++)
        ks_mark_subtracted(model, &rule->children[i]);
    if (rule->kind != KS_RULE_DIFFERENCE)
        return;
    mark_named_relations(model, &rule->children[1]);
    g_autoptr(GHashTable) dependencies = find_dependencies(model, &rule->children[1], NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, dependencies);
    for (gpointer key; g_hash_table_iter_next(&each, &key, NULL);) {
        ks_relation *dependency = key;
        dependency->is_subtracted = true;
        mark_named_relations(model, &dependency->rule);
    }
}

static bool all_parents_have_relation(const ks_model *model, const ks_rule *rule)
{
    for (size_t i = 0; i < rule->relation->form_count; i++)
        if (!ks_model_relation(model, rule->relation->forms[i].type, rule->inherited))
            return false;
    return true;
}

static gboolean is_missing_from(gpointer key, gpointer value G_GNUC_UNUSED, gpointer set)
{
    return !g_hash_table_contains(set, key);
}

static bool parts_share_user_type(const ks_model *model, const ks_rule *rule)
{
    g_autoptr(GHashTable) shared = find_user_types(model, &rule->children[0]);
    for (size_t i = 1; i < rule->child_count; i++) {
        g_autoptr(GHashTable) types = find_user_types(model, &rule->children[i]);
        g_hash_table_foreach_remove(shared, is_missing_from, types);
    }
    return g_hash_table_size(shared) > 0;
}

/* OpenFGA merges two equal references to one form of user, and then misses the second operand. */
static bool subtracts_itself(const ks_rule *rule)
{
    const ks_rule *base = &rule->children[0], *subtracted = &rule->children[1];
    return reads_tuples(base) && base->relation->form_count == 1 &&
           subtracted->kind == base->kind && subtracted->relation == base->relation &&
           subtracted->inherited == base->inherited;
}

static bool rule_permits_search(const ks_model *model, const ks_relation *owner,
                                const ks_rule *rule)
{
    for (size_t i = 0; i < rule->child_count; i++)
        if (!rule_permits_search(model, owner, &rule->children[i]))
            return false;
    switch (rule->kind) {
    case KS_RULE_FROM:
        return all_parents_have_relation(model, rule);
    case KS_RULE_INTERSECTION:
        return !depends_on(model, rule, owner) && parts_share_user_type(model, rule);
    case KS_RULE_DIFFERENCE:
        return !depends_on(model, rule, owner) && !subtracts_itself(rule);
    default:
        return true;
    }
}

bool ks_relation_permits_search(const ks_model *model, const ks_relation *relation)
{
    return rule_permits_search(model, relation, &relation->rule);
}
