/*
 * OpenFGA's Check and ListObjects over a graph, for one user. An evaluator remembers what it has
 * worked out, so one serves a whole request. It borrows its graph and belongs to one thread.
 */
#pragma once

#include "api/permission/index/graph.h"

typedef enum { KS_DENIED, KS_ALLOWED, KS_UNKNOWN /* nested too deeply */ } ks_verdict;

typedef struct ks_evaluator ks_evaluator;

/* `user` is type:id, type:id#relation or type:*. Fails if the model cannot have such a user. */
ks_evaluator *ks_evaluator_new(const ks_graph *graph, const char *user, GError **error);
void ks_evaluator_free(ks_evaluator *evaluator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_evaluator, ks_evaluator_free)

/*
 * Before the first question: `counts` is asked about each tuple that has an arrival time, and
 * those that it refuses are treated as absent.
 */
void ks_evaluator_filter_new_tuples(ks_evaluator *evaluator, ks_tuple_visitor counts, void *data);

/* Node 0 is denied, and so is a relation that the object's type lacks. */
ks_verdict ks_evaluator_check(ks_evaluator *evaluator, ks_name relation, ks_node object);

/* The same by id. It also knows that group:1#member is a member of a group:1 that has no node. */
ks_verdict ks_evaluator_check_id(ks_evaluator *evaluator, ks_name type, ks_name relation,
                                 const char *id);

/*
 * Appends to `nodes`, once each, every object of `type` that check() might not deny; it may add
 * some that check() denies. Returns false, appending nothing, as soon as there are more than `cap`
 * or the search has outgrown `cap`: its time is in proportion to `cap`.
 */
bool ks_evaluator_candidates(ks_evaluator *evaluator, ks_name type, ks_name relation, size_t cap,
                             GArray *nodes);

/* The same by id. The strings last as long as the evaluator. */
bool ks_evaluator_candidate_ids(ks_evaluator *evaluator, ks_name type, ks_name relation, size_t cap,
                                GPtrArray *ids);
