/*
 * BiSheng's types and relations, as the numbers that one graph has for them. A ks_names borrows
 * its graph and never changes, so any thread may read it.
 */
#pragma once

#include "api/bisheng/access/rules.h"
#include "api/permission/index/graph.h"

typedef struct {
    const ks_graph *graph;
    ks_name resources[KS_RESOURCE_COUNT];
    ks_name roles[KS_ROLE_COUNT];
    ks_name subject_kinds[KS_NO_SUBJECT];
} ks_names;

void ks_names_init(ks_names *names, const ks_graph *graph);

/*
 * Fails with NO_INDEX if a relation of BiSheng's types can depend on a condition. BiSheng gives no
 * context, and its rules read tuples one by one, so no answer could be trusted.
 */
bool ks_names_check_model(const ks_graph *graph, GError **error);

/* These return KS_RESOURCE_COUNT, KS_NO_ROLE and KS_NO_SUBJECT for any other type or relation. */
ks_resource ks_names_resource(const ks_names *names, ks_node object);
ks_role ks_names_role(const ks_names *names, ks_name relation);
ks_subject_kind ks_names_subject_kind(const ks_names *names, ks_node user);

/* These convert between a user, group or department and its node, which is 0 if it has none. */
ks_node ks_names_subject_node(const ks_names *names, ks_subject_kind kind, int64_t id);
int64_t ks_names_subject_id(const ks_names *names, ks_node user);
