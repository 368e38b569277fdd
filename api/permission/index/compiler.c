#include "api/permission/index/compiler.h"

#include <string.h>

#include "api/permission/index/cycles.h"

enum { MAX_TYPES = 1000, MAX_NESTING = 50, LARGE_RULE_COUNT = 64 };

#define INVALID(compiler, ...)                                                                     \
    ks_permission_fail((compiler)->error, KS_PERMISSION_ERROR_INVALID, __VA_ARGS__)

typedef struct {
    ks_model *model;
    ks_namer namer;
    void *data;
    GError **error;
    const json_t *current; /* An error is about this part of the model. */
} compiler;

static const char *string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Protocol Buffers' JSON allows both spellings of a field. */
static json_t *object_at(const json_t *object, const char *key, const char *other_key)
{
    json_t *value = json_object_get(object, key);
    if (!json_is_object(value) && other_key)
        value = json_object_get(object, other_key);
    return json_is_object(value) ? value : NULL;
}

static ks_name name_of(compiler *c, const char *text)
{
    return ks_is_name(ks_slice_of(text)) ? c->namer(c->data, ks_slice_of(text)) : 0;
}

/* Explains why name_of() has refused the name of a type or a relation. */
static bool fail_name(compiler *c, const char *kind, const char *text)
{
    if (ks_is_name(ks_slice_of(text)))
        return INVALID(c, "the model has too many names of types and relations");
    return INVALID(
        c, "\"%s\" cannot name a %s: a name has 1 to 254 characters, and no colon, # or space",
        text, kind);
}

static bool fail_missing_relation(compiler *c, const char *member)
{
    return INVALID(c, "its %s names no relation; write {\"relation\": \"NAME\"}", member);
}

static bool find_sibling(compiler *c, const ks_relation *owner, const char *member,
                         const json_t *json, ks_rule *rule)
{
    c->current = json;
    const char *name = string_at(json, "relation");
    if (!*name)
        return fail_missing_relation(c, member);
    rule->relation = ks_model_relation(c->model, owner->type, name_of(c, name));
    return rule->relation || INVALID(c, "its type has no relation \"%s\"", name);
}

static bool compile_rule(compiler *c, const ks_relation *owner, const json_t *json, ks_rule *rule,
                         int nesting);

static bool compile_operator(compiler *c, const ks_relation *owner, const json_t *json,
                             ks_rule *rule, int nesting)
{
    const json_t *children = json_object_get(json, "child");
    bool difference = rule->kind == KS_RULE_DIFFERENCE;
    rule->child_count = difference ? 2 : json_array_size(children);
    rule->children = g_new0(ks_rule, rule->child_count);
    if (rule->child_count == 0)
        return INVALID(c, "a union or an intersection needs a \"child\" list");
    if (nesting == MAX_NESTING)
        return INVALID(c, "its rules are nested more than %d deep", MAX_NESTING);

    for (size_t i = 0; i < rule->child_count; i++) {
        const json_t *child = difference ? json_object_get(json, i ? "subtract" : "base")
                                         : json_array_get(children, i);
        if (!compile_rule(c, owner, child, &rule->children[i], nesting + 1))
            return false;
    }
    return true;
}

static bool compile_rule(compiler *c, const ks_relation *owner, const json_t *json, ks_rule *rule,
                         int nesting)
{
    static const char *const keys[][2] = {
        [KS_RULE_DIRECT] = {"this"},
        [KS_RULE_COMPUTED] = {"computedUserset", "computed_userset"},
        [KS_RULE_FROM] = {"tupleToUserset", "tuple_to_userset"},
        [KS_RULE_UNION] = {"union"},
        [KS_RULE_INTERSECTION] = {"intersection"},
        [KS_RULE_DIFFERENCE] = {"difference"},
    };
    c->current = json;
    rule->owner = owner;
    const json_t *body = NULL;
    for (size_t kind = 0; !body && kind < G_N_ELEMENTS(keys); kind++) {
        body = object_at(json, keys[kind][0], keys[kind][1]);
        rule->kind = kind;
    }
    if (!body)
        return INVALID(c, "expected this, computedUserset, tupleToUserset, union, intersection or "
                          "difference");

    switch (rule->kind) {
    case KS_RULE_DIRECT:
        rule->relation = owner;
        return owner->form_count || INVALID(c, "\"this\" needs directly_related_user_types");
    case KS_RULE_COMPUTED:
        return find_sibling(c, owner, "computedUserset", body, rule);
    case KS_RULE_FROM: {
        const json_t *computed = object_at(body, "computedUserset", "computed_userset");
        c->current = computed;
        if (!*string_at(computed, "relation"))
            return fail_missing_relation(c, "computedUserset");
        rule->inherited = name_of(c, string_at(computed, "relation"));
        if (!rule->inherited || rule->inherited >= c->model->name_count)
            return INVALID(c, "no type has the relation \"%s\"", string_at(computed, "relation"));
        return find_sibling(c, owner, "tupleset", json_object_get(body, "tupleset"), rule);
    }
    default:
        return compile_operator(c, owner, body, rule, nesting);
    }
}

static bool allow_condition(compiler *c, ks_relation *relation, ks_name user_type, const char *text)
{
    const ks_cel_condition *condition = g_hash_table_lookup(c->model->conditions, text);
    if (!condition)
        return INVALID(c, "there is no condition \"%s\"", text);
    ks_name name = name_of(c, text);
    relation->conditions[relation->condition_count++] =
        (ks_allowed_condition){user_type, name, condition};
    c->model->conditional = true;
    return name || fail_name(c, "condition", text);
}

/* Adds the form unless it is there, and keeps those that need no condition in front. */
static void add_form(ks_relation *relation, ks_user_form form, bool is_plain)
{
    size_t i = 0;
    while (i < relation->form_count && !ks_same_form(relation->forms[i], form))
        i++;
    if (i == relation->form_count)
        relation->forms[relation->form_count++] = form;
    if (is_plain && i >= relation->plain_form_count) {
        relation->forms[i] = relation->forms[relation->plain_form_count];
        relation->forms[relation->plain_form_count++] = form;
    }
}

/* OpenFGA reads `[team, team#member with c]` as if team#member needed no condition either. */
static void admit_usersets_of_plain_types(ks_relation *relation)
{
    for (size_t i = relation->plain_form_count; i < relation->form_count; i++) {
        ks_user_form form = relation->forms[i];
        if (form.relation && ks_relation_admits(relation, (ks_user_form){.type = form.type}))
            add_form(relation, form, true);
    }
}

static bool compile_forms(compiler *c, ks_relation *relation, const json_t *list)
{
    relation->forms = g_new0(ks_user_form, json_array_size(list));
    relation->conditions = g_new0(ks_allowed_condition, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *json = c->current = json_array_get(list, i);
        const char *type = string_at(json, "type"), *userset = string_at(json, "relation");
        ks_user_form form = {name_of(c, type), name_of(c, userset),
                             object_at(json, "wildcard", NULL) != NULL};
        if (!*type)
            return INVALID(c,
                           "item %zu of directly_related_user_types names no type; write "
                           "{\"type\": \"NAME\"}",
                           i + 1);
        if (!ks_model_has_type(c->model, form.type))
            return INVALID(c, "there is no type \"%s\"", type);
        if (*userset && !ks_model_relation(c->model, form.type, form.relation))
            return INVALID(c, "type \"%s\" has no relation \"%s\"", type, userset);
        const char *condition = string_at(json, "condition");
        c->current = json_object_get(json, "condition");
        if (*condition && !allow_condition(c, relation, form.type, condition))
            return false;
        add_form(relation, form, !*condition);
        relation->has_usersets |= form.relation != 0;
    }
    admit_usersets_of_plain_types(relation);
    return true;
}

/* Counts a rule and all that it expands to on the same object, but stops at `limit`. */
static size_t count_rules(const ks_rule *rule, size_t limit)
{
    g_assert(limit > 0);
    size_t count = 1;
    if (rule->kind == KS_RULE_COMPUTED && count < limit)
        count += count_rules(&rule->relation->rule, limit - count);
    for (size_t i = 0; i < rule->child_count && count < limit; i++)
        count += count_rules(&rule->children[i], limit - count);
    return count;
}

/* Each pass sees every type before the next pass begins, because a rule may name a later type. */
typedef bool (*pass)(compiler *c, ks_name type, const json_t *definition);

static bool count_names(compiler *c, ks_name type, const json_t *definition)
{
    c->model->name_count = MAX(c->model->name_count, type + 1u);
    const char *key;
    json_t *rule;
    json_object_foreach(object_at(definition, "relations", NULL), key, rule) {
        c->current = rule;
        ks_name name = name_of(c, key);
        if (!name)
            return fail_name(c, "relation", key);
        c->model->name_count = MAX(c->model->name_count, name + 1u);
    }
    return true;
}

static bool declare(compiler *c, ks_name type, const json_t *definition)
{
    if (c->model->types[type])
        return INVALID(c, "it is defined twice");
    c->model->types[type] = g_new0(ks_relation *, c->model->name_count);
    const char *key;
    json_t *rule;
    json_object_foreach(object_at(definition, "relations", NULL), key, rule) {
        ks_relation *relation = g_new(ks_relation, 1);
        *relation = (ks_relation){.type = type, .name = name_of(c, key)};
        c->model->types[type][relation->name] = relation;
    }
    return true;
}

static bool define(compiler *c, ks_name type, const json_t *definition)
{
    const json_t *metadata = json_object_get(json_object_get(definition, "metadata"), "relations");
    const char *key;
    json_t *rule;
    json_object_foreach(object_at(definition, "relations", NULL), key, rule) {
        ks_relation *relation = c->model->types[type][name_of(c, key)];
        const json_t *forms =
            json_object_get(json_object_get(metadata, key), "directly_related_user_types");
        if (!compile_forms(c, relation, forms) ||
            !compile_rule(c, relation, rule, &relation->rule, 0)) {
            g_prefix_error(c->error, "relation \"%s\": ", key);
            return false;
        }
    }
    return true;
}

static bool analyze(compiler *c, ks_name type, const json_t *definition G_GNUC_UNUSED)
{
    ks_model *model = c->model;
    for (size_t name = 0; name < model->name_count; name++) {
        ks_relation *relation = model->types[type][name];
        if (!relation)
            continue;
        relation->is_large = count_rules(&relation->rule, LARGE_RULE_COUNT) == LARGE_RULE_COUNT;
        ks_mark_subtracted(model, &relation->rule);
        relation->reaches_condition =
            model->conditional && ks_relation_reaches_condition(model, relation);
        model->permits_search =
            model->permits_search && ks_relation_permits_search(model, relation);
    }
    return true;
}

static bool run_pass(compiler *c, const json_t *definitions, pass visit)
{
    for (size_t i = 0; i < json_array_size(definitions); i++) {
        const json_t *definition = c->current = json_array_get(definitions, i);
        const char *text = string_at(definition, "type");
        ks_name type = name_of(c, text);
        if (!*text)
            return INVALID(
                c, "item %zu of type_definitions has no name; give it \"type\": \"NAME\"", i + 1);
        if (!type)
            return fail_name(c, "type", text);
        if (!visit(c, type, definition)) {
            g_prefix_error(c->error, "type \"%s\": ", text);
            return false;
        }
    }
    return true;
}

static void compile_conditions(compiler *c, json_t *definitions)
{
    const char *name;
    json_t *definition;
    json_object_foreach(definitions, name, definition) {
        ks_cel_condition *condition = ks_cel_condition_new(name, definition);
        g_hash_table_insert(c->model->conditions, (char *)ks_cel_condition_name(condition),
                            condition);
    }
}

static bool compile(compiler *c, const json_t *json)
{
    const json_t *wrapped = object_at(json, "authorization_model", NULL);
    json = wrapped ? wrapped : json;
    const json_t *definitions = json_object_get(json, "type_definitions");
    const char *version = string_at(json, "schema_version");
    if (json_array_size(definitions) == 0 || json_array_size(definitions) > MAX_TYPES)
        return INVALID(c, "a model needs \"type_definitions\", a list of 1 to %d types", MAX_TYPES);
    c->current = json_object_get(json, "schema_version");
    if (strcmp(version, "1.1") != 0 && strcmp(version, "1.2") != 0)
        return INVALID(c, "\"schema_version\" must be \"1.1\" or \"1.2\"");
    if (!run_pass(c, definitions, count_names))
        return false;
    c->model->types = g_new0(ks_relation **, c->model->name_count);
    c->model->permits_search = true;
    compile_conditions(c, object_at(json, "conditions", NULL));
    return run_pass(c, definitions, declare) && run_pass(c, definitions, define) &&
           run_pass(c, definitions, analyze);
}

static ks_model *new_model(void)
{
    ks_model *model = g_new0(ks_model, 1);
    atomic_init(&model->references, 1);
    model->conditions =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)ks_cel_condition_free);
    return model;
}

ks_model *ks_model_compile(const json_t *json, ks_namer namer, void *data, GError **error)
{
    g_autoptr(ks_model) model = new_model();
    compiler c = {.model = model, .namer = namer, .data = data, .error = error};
    return compile(&c, json) ? g_steal_pointer(&model) : NULL;
}

static ks_name name_in_table(void *names, ks_slice text)
{
    g_autofree char *key = g_strndup(text.start, text.length);
    guint name = GPOINTER_TO_UINT(g_hash_table_lookup(names, key));
    if (!name && g_hash_table_size(names) < UINT16_MAX) {
        name = g_hash_table_size(names) + 1;
        g_hash_table_insert(names, g_steal_pointer(&key), GUINT_TO_POINTER(name));
    }
    return name;
}

bool ks_model_check(const json_t *json, const json_t **fault, GError **error)
{
    g_autoptr(ks_model) model = new_model();
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    compiler c = {.model = model, .namer = name_in_table, .data = names, .error = error};
    bool compiles = compile(&c, json);
    *fault = c.current;
    return compiles;
}
