/*
 * An authorization model, as rules that point at each other. compiler.h makes one. A model never
 * changes, so graphs in any thread may share it by reference.
 */
#pragma once

#include <stdatomic.h>

#include "api/permission/conditions/condition.h"
#include "api/permission/index/syntax.h"

typedef struct ks_relation ks_relation;

typedef enum {
    KS_RULE_DIRECT,   /* The relation's own tuples decide. */
    KS_RULE_COMPUTED, /* The user has `relation` on the same object. */
    KS_RULE_FROM,     /* The user has `inherited` on an object that `relation` names. */
    KS_RULE_UNION,
    KS_RULE_INTERSECTION,
    KS_RULE_DIFFERENCE, /* The first child holds, but not the second. */
} ks_rule_kind;

typedef struct ks_rule {
    ks_rule_kind kind;
    ks_name inherited;
    const ks_relation *relation;
    const ks_relation *owner; /* The rule is part of this relation's definition. */
    struct ks_rule *children;
    size_t child_count;
} ks_rule;

/* A user takes one of three forms: `type`, `type#relation` or `type:*`. */
typedef struct {
    ks_name type, relation;
    bool wildcard;
} ks_user_form;

/* This stands for `user with in_office` among the users that a relation takes. */
typedef struct {
    ks_name user_type, name;
    const ks_cel_condition *condition;
} ks_allowed_condition;

struct ks_relation {
    ks_name type, name;
    ks_rule rule;
    ks_user_form *forms; /* A tuple whose user has another form is ignored. */
    size_t form_count;
    size_t plain_form_count; /* This many of the first forms need no condition. */
    ks_allowed_condition *conditions;
    size_t condition_count;
    bool reaches_condition; /* Its outcomes can depend on a conditional tuple. */
    bool has_usersets;      /* One of the forms is `type#relation`. */
    /*
     * Its computed relations form a cycle, or expand to very many rules. The evaluator then
     * remembers its outcomes, which costs more than evaluating a small relation again.
     */
    bool is_large;
    bool is_subtracted; /* The right of some `but not` depends on it, or on its tuples. */
};

typedef struct {
    atomic_uint references;
    bool conditional;       /* Some relation takes a condition. */
    GHashTable *conditions; /* This owns each ks_cel_condition, by the text of its name. */
    bool permits_search;    /* ks_relation_permits_search() holds for every relation. */
    size_t name_count;
    ks_relation ***types; /* The indexes are the names of the type and of the relation. */
} ks_model;

ks_model *ks_model_ref(ks_model *model);
void ks_model_unref(ks_model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_model, ks_model_unref)

static inline bool ks_model_has_type(const ks_model *model, ks_name type)
{
    return type < model->name_count && model->types[type];
}

/* Returns NULL if the model has no such relation. */
static inline const ks_relation *ks_model_relation(const ks_model *model, ks_name type,
                                                   ks_name name)
{
    return ks_model_has_type(model, type) && name < model->name_count ? model->types[type][name]
                                                                      : NULL;
}

static inline bool ks_same_form(ks_user_form a, ks_user_form b)
{
    return a.type == b.type && a.relation == b.relation && a.wildcard == b.wildcard;
}

/* Tells whether the relation takes such a user without a condition. */
static inline bool ks_relation_admits(const ks_relation *relation, ks_user_form form)
{
    for (size_t i = 0; i < relation->plain_form_count; i++)
        if (ks_same_form(relation->forms[i], form))
            return true;
    return false;
}

/* Returns the condition of that name, or NULL if the relation takes no such user with it. */
const ks_cel_condition *ks_relation_condition(const ks_relation *relation, ks_user_form form,
                                              ks_name name);
