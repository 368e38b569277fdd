/*
 * What the tuples stored on one object give one caller, once their bindings are applied.
 *
 * BiSheng writes a tuple and its binding at different moments, and a tuple without its binding
 * looks like a full grant. So for two seconds, a tuple that has just arrived unbound counts for
 * nothing, and one that has just lost its binding gives no more than it did with it.
 */
#pragma once

#include "api/bisheng/access/caller.h"
#include "api/permission/index/graph.h"

/* How long a reader may distrust a tuple, for want of what is written along with it elsewhere. */
enum { KS_ARRIVAL_HOLD = 2 * G_USEC_PER_SEC };

typedef struct {
    ks_resource resource;
    const char *id;
    bool has_alias; /* a library, whose grants may also be filed under knowledge_space */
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
    const ks_rules *rules;
    const ks_graph *graph;
    int64_t as_of; /* of the graph */
    ks_name resources[KS_RESOURCE_COUNT];
    ks_name roles[KS_ROLE_COUNT];
    ks_name subject_types[KS_NO_SUBJECT];
    ks_node me;
    GArray *subjects;     /* of ks_bisheng_subject, sorted */
    const char *asked_id; /* the meaning of KS_ASKED_OTHER_RIGHT; may be NULL */
} ks_grants;

typedef struct {
    ks_rights rights;
    bool is_hit;   /* some tuple names the caller, even if it gives nothing */
    bool is_final; /* so that OpenFGA's own answer must not be added */
} ks_granted;

void ks_grants_init(ks_grants *grants, const ks_caller *caller, const ks_rules *rules,
                    const ks_graph *graph, int64_t as_of);
/* Once the caller's tenants are known. */
void ks_grants_find_subjects(ks_grants *grants);
void ks_grants_clear(ks_grants *grants);

ks_object ks_grants_object(const ks_grants *grants, ks_resource resource, const char *id,
                           bool has_alias);
ks_granted ks_grants_on(const ks_grants *grants, const ks_object *object);

/* Whether an owner tuple names anyone but the caller. */
bool ks_grants_other_owner(const ks_grants *grants, const ks_object *object);

/* Whether a binding names the caller, with or without a tuple, and gives `right`. */
bool ks_grants_binding_gives(const ks_grants *grants, const ks_binding *binding, ks_rights right);

/* Whether `binding`, a lost one, is still to be reckoned with. */
bool ks_grants_holds(const ks_grants *grants, const ks_binding *binding);

/* For ks_evaluator_filter_new_tuples(), with the grants as its data. */
bool ks_grants_counts_new_tuple(const ks_tuple *tuple, void *grants);
