#include "api/permission/language/validate.h"

#include <string.h>

#include "api/permission/conditions/condition.h"
#include "api/permission/index/compiler.h"

enum { MAX_RELATION_NAME = 50 };

typedef struct {
    const char *type, *name;
    const json_t *rule;
    const json_t *user_types;
    GPtrArray *dependents; /* These are the relations whose rules use this one. */
    bool is_possible;      /* Some set of tuples grants it. */
} relation;

typedef struct {
    ks_positions *positions;
    GError **error;
    GPtrArray *relations;
    GHashTable *by_name; /* The keys are "type#relation". */
} validator;

#define FAIL(v, json, ...)                                                                         \
    ks_fail_at(*ks_positions_get((v)->positions, json), (v)->error, __VA_ARGS__)

static const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static const char *relation_at(const json_t *object, const char *key)
{
    return string_at(json_object_get(object, key), "relation");
}

static relation *find(const validator *v, const char *type, const char *name)
{
    g_autofree char *key = g_strconcat(type, "#", name, NULL);
    return g_hash_table_lookup(v->by_name, key);
}

/* Returns NULL after the last operand, and for a rule that is not `or`, `and` or `but not`. */
static const json_t *operand(const json_t *rule, size_t index)
{
    const json_t *body = json_object_iter_value(json_object_iter((json_t *)rule));
    if (json_object_get(rule, "difference"))
        return index < 2 ? json_object_get(body, index ? "subtract" : "base") : NULL;
    return json_array_get(json_object_get(body, "child"), index);
}

static void free_relation(void *data)
{
    relation *r = data;
    g_ptr_array_unref(r->dependents);
    g_free(r);
}

static bool check_name(validator *v, const json_t *json, const char *name)
{
    return (strcmp(name, "self") != 0 && strcmp(name, "this") != 0) ||
           FAIL(v, json, "OpenFGA reserves the name \"%s\"", name);
}

static bool add_type(validator *v, const json_t *definition)
{
    const char *type = string_at(definition, "type"), *name;
    const json_t *metadata = json_object_get(json_object_get(definition, "metadata"), "relations");
    if (!check_name(v, definition, type))
        return false;
    json_t *rule;
    json_object_foreach(json_object_get(definition, "relations"), name, rule) {
        if (!check_name(v, rule, name))
            return false;
        if (strlen(name) > MAX_RELATION_NAME)
            return FAIL(v, rule, "a relation's name has at most %d characters", MAX_RELATION_NAME);
        const json_t *user_types =
            json_object_get(json_object_get(metadata, name), "directly_related_user_types");
        relation *r = g_new(relation, 1);
        *r = (relation){type, name, rule, user_types, g_ptr_array_new(), false};
        g_ptr_array_add(v->relations, r);
        g_hash_table_insert(v->by_name, g_strconcat(type, "#", name, NULL), r);
    }
    return true;
}

/* Returns the relations that a rule without operands leads to. Any one of them can grant it. */
static GPtrArray *targets_of(const validator *v, const relation *owner, const json_t *rule)
{
    GPtrArray *targets = g_ptr_array_new();
    if (json_object_get(rule, "computedUserset")) {
        g_ptr_array_add(targets, find(v, owner->type, relation_at(rule, "computedUserset")));
        return targets;
    }
    const json_t *from = json_object_get(rule, "tupleToUserset");
    const relation *direct = from ? find(v, owner->type, relation_at(from, "tupleset")) : owner;
    size_t i;
    json_t *item;
    json_array_foreach(direct->user_types, i, item) {
        const char *name =
            from ? relation_at(from, "computedUserset") : string_at(item, "relation");
        relation *target = name ? find(v, string_at(item, "type"), name) : NULL;
        if (target)
            g_ptr_array_add(targets, target);
    }
    return targets;
}

static size_t count_with(const json_t *user_types, const char *key)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(user_types); i++)
        count += json_object_get(json_array_get(user_types, i), key) != NULL;
    return count;
}

static bool check_from(validator *v, const relation *owner, const json_t *from, bool has_target)
{
    const relation *parent = find(v, owner->type, relation_at(from, "tupleset"));
    if (!json_object_get(parent->rule, "this") || count_with(parent->user_types, "relation") ||
        count_with(parent->user_types, "wildcard"))
        return FAIL(v, json_object_get(from, "tupleset"),
                    "\"%s\" follows \"from\", so it must be only a list of types, with no # or *",
                    parent->name);
    return has_target || FAIL(v, json_object_get(from, "computedUserset"),
                              "none of the types of \"%s\" has the relation \"%s\"", parent->name,
                              relation_at(from, "computedUserset"));
}

/* Checks a rule, and adds its owner to the dependents of each relation that it uses. */
static bool check_rule(validator *v, relation *owner, const json_t *rule)
{
    for (size_t i = 0; operand(rule, i); i++)
        if (!check_rule(v, owner, operand(rule, i)))
            return false;
    if (operand(rule, 0))
        return true;
    g_autoptr(GPtrArray) targets = targets_of(v, owner, rule);
    for (guint i = 0; i < targets->len; i++)
        g_ptr_array_add(((relation *)targets->pdata[i])->dependents, owner);
    const json_t *from = json_object_get(rule, "tupleToUserset");
    return !from || check_from(v, owner, from, targets->len > 0);
}

static bool is_possible(const validator *v, const relation *owner, const json_t *rule)
{
    if (operand(rule, 0)) {
        bool needs_all = !json_object_get(rule, "union");
        for (size_t i = 0; operand(rule, i); i++)
            if (is_possible(v, owner, operand(rule, i)) != needs_all)
                return !needs_all;
        return needs_all;
    }
    if (json_object_get(rule, "this") &&
        count_with(owner->user_types, "relation") < json_array_size(owner->user_types))
        return true;
    g_autoptr(GPtrArray) targets = targets_of(v, owner, rule);
    for (guint i = 0; i < targets->len; i++)
        if (((relation *)targets->pdata[i])->is_possible)
            return true;
    return false;
}

/* Looks at a relation again only when one that it uses has turned out to be possible. */
static bool check_all_possible(validator *v)
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_ptr_array_extend(queue, v->relations, NULL, NULL);
    for (guint i = 0; i < queue->len; i++) {
        relation *r = queue->pdata[i];
        if (r->is_possible || !is_possible(v, r, r->rule))
            continue;
        r->is_possible = true;
        g_ptr_array_extend(queue, r->dependents, NULL, NULL);
    }
    for (guint i = 0; i < v->relations->len; i++) {
        const relation *r = v->relations->pdata[i];
        if (!r->is_possible)
            return FAIL(v, r->rule,
                        "no tuple can grant \"%s\", because its rule leads only to a loop; "
                        "let it reach a list such as [user]",
                        r->name);
    }
    return true;
}

/* Each line of a model inside a YAML file starts after a margin. */
static bool check_condition(validator *v, const char *name, const json_t *definition, size_t margin)
{
    g_autoptr(ks_cel_condition) condition = ks_cel_condition_new(name, definition);
    const char *text = ks_cel_condition_expression(condition);
    const char *mistake = ks_cel_condition_mistake(condition);
    if (!mistake)
        return true;
    ks_position position =
        *ks_positions_get(v->positions, json_object_get(definition, "expression"));
    ks_position_advance(&position, text, mistake - text);
    if (memchr(text, '\n', mistake - text))
        position.column += margin;
    return ks_fail_at(position, v->error, "the condition \"%s\" is not valid CEL, because %s", name,
                      ks_cel_condition_uncovered(condition));
}

bool ks_language_validate(const json_t *model, ks_position start, ks_positions *positions,
                          GError **error)
{
    const json_t *definitions = json_object_get(model, "type_definitions"), *fault;
    if (json_array_size(definitions) == 0)
        return ks_fail_at(start, error, "the model has no types");
    /* The checks below rely on the compiler to refuse the names that are not defined. */
    if (!ks_model_check(model, &fault, error)) {
        const ks_position *position = ks_positions_get(positions, fault);
        return ks_position_prefix(position ? *position : start, error);
    }
    g_autoptr(GPtrArray) relations = g_ptr_array_new_with_free_func(free_relation);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    validator v = {positions, error, relations, by_name};
    for (size_t i = 0; i < json_array_size(definitions); i++)
        if (!add_type(&v, json_array_get(definitions, i)))
            return false;
    for (guint i = 0; i < relations->len; i++) {
        relation *r = relations->pdata[i];
        if (!check_rule(&v, r, r->rule))
            return false;
    }
    const char *name;
    json_t *condition;
    json_object_foreach(json_object_get(model, "conditions"), name, condition)
        if (!check_condition(&v, name, condition, start.column - 1))
            return false;
    return check_all_possible(&v);
}
