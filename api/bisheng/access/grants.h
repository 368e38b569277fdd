/*
 * What the tuples stored on one object give one caller, once their bindings are applied.
 *
 * During its hold (hold.h), a new tuple without a binding gives nothing. A tuple that has lost its
 * binding gives no more than it did with it.
 *
 * A ks_grants belongs to one request, and borrows the caller and the hold.
 */
#pragma once

#include "api/bisheng/access/caller.h"
#include "api/bisheng/access/hold.h"

typedef struct {
    ks_resource resource;
    const char *id;
    bool has_alias; /* A library's grants may also be stored under the type knowledge_space. */
    ks_node node, alias;
} ks_object;

/* One of the users or usersets that the caller counts as. */
typedef struct {
    ks_node node;
    ks_name relation;
    ks_subject_kind kind;
    int64_t id;
} ks_bisheng_subject;

typedef struct {
    const ks_caller *caller;
    ks_hold *hold;
    const ks_rules *rules; /* These three are the hold's. */
    const ks_names *names;
    const ks_graph *graph;
    ks_node me;
    GArray *subjects;     /* It holds ks_bisheng_subject, sorted for a binary search. */
    const char *asked_id; /* KS_ASKED_OTHER_RIGHT stands for this permission id. It may be NULL. */
} ks_grants;

typedef struct {
    ks_rights rights;
    bool is_hit;   /* Some tuple names the caller, even if it gives nothing. */
    bool is_final; /* OpenFGA's own answer must not be added, because a binding has decided. */
} ks_granted;

void ks_grants_init(ks_grants *grants, const ks_caller *caller, ks_hold *hold);
/* Call this once the caller's tenants are known, because they decide which groups count. */
void ks_grants_find_subjects(ks_grants *grants);
void ks_grants_clear(ks_grants *grants);

ks_object ks_grants_object(const ks_grants *grants, ks_resource resource, const char *id,
                           bool has_alias);
ks_granted ks_grants_on(const ks_grants *grants, const ks_object *object);

/* Whether an owner tuple names anyone but the caller. */
bool ks_grants_has_other_owner(const ks_grants *grants, const ks_object *object);

/* Whether a binding names the caller, with or without a tuple, and gives `right`. */
bool ks_grants_binding_gives(const ks_grants *grants, const ks_binding *binding, ks_rights right);

/* This is the callback for ks_evaluator_filter_new_tuples(). It refuses a tuple that is held. */
bool ks_grants_counts_new_tuple(const ks_tuple *tuple, void *grants);
