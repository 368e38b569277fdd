/*
 * Predicts, from the model alone, what OpenFGA makes of tuples that form a cycle, such as two
 * groups that contain each other. The functions keep no state.
 *
 * A cycle never grants anything by itself, so it matters only on the right of `but not`. There,
 * OpenFGA's answer depends on how it evaluates the relation. Its general method stops when it meets
 * the cycle, and the whole `but not` is then denied. It has two shortcuts that end in a plain "no"
 * instead, which subtracts nothing. keysetd follows it in each case, because it must neither show
 * a row that Check denies nor hide one that Check allows.
 *
 * In two places OpenFGA leaves the answer to chance. It sometimes tries its general method where it
 * could search. And where one part of `and` or `but not` is a plain "no" and another meets a cycle,
 * it takes whichever ends first. keysetd always takes the plain "no", which is the model's meaning.
 */
#pragma once

#include "api/permission/index/model.h"

typedef enum {
    /* No tuple could give the relation to this kind of user, so OpenFGA reads none. */
    KS_CYCLE_SKIPPED = 1,
    /*
     * The relation leads to no other object except through one reference to itself, as in
     * `member: [user, team#member]`. OpenFGA then searches the objects and visits each one once.
     */
    KS_CYCLE_SEARCHED,
    /* OpenFGA uses its general method. */
    KS_CYCLE_DENIES,
} ks_cycle_handling;

ks_cycle_handling ks_cycle_handling_of(const ks_model *model, const ks_relation *relation,
                                       ks_user_form user);

/* Tells whether a cycle that the relation leads into could make some `but not` deny the user. */
bool ks_cycle_can_deny(const ks_model *model, const ks_relation *relation, ks_user_form user);

/*
 * Tells whether a relation could give other answers if an object of `type` had other tuples. That
 * is so for the relations of that type, and for those that depend on one of them.
 */
bool ks_relation_reaches_type(const ks_model *model, const ks_relation *relation, ks_name type);

/* Tells whether the relation's outcomes can depend on a conditional tuple. */
bool ks_relation_reaches_condition(const ks_model *model, const ks_relation *relation);

/*
 * Tells whether OpenFGA reads the owner's tuples that name `userset` apart from those that name
 * other usersets. It does so if the owner is not recursive, and the userset holds such users only
 * directly.
 */
bool ks_userset_is_read_apart(const ks_model *model, const ks_relation *owner,
                              const ks_relation *userset, ks_user_form user);

/* Sets `is_subtracted` on each relation that the right of a `but not` in `rule` depends on. */
void ks_mark_subtracted(ks_model *model, const ks_rule *rule);

/*
 * Returns false if the relation makes OpenFGA give up its search in the whole model. That happens
 * when it refers to itself from inside `and` or `but not`, or inherits a relation that one of its
 * parent types lacks. It also happens for two rules that can never hold: `[user] and [robot]`, and
 * `[user] but not [user]`. The model's rules must all have been compiled.
 */
bool ks_relation_permits_search(const ks_model *model, const ks_relation *relation);
