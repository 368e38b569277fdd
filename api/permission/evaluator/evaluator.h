/*
 * Answers OpenFGA's Check over a graph for one user, and lists the objects that the user might
 * have a relation on. Groups and parents may be nested to any depth; index/cycles.h describes what
 * a cycle among them means.
 *
 * An evaluator remembers what it has worked out, so one should serve a whole request. It borrows
 * its graph and belongs to one thread.
 */
#pragma once

#include "api/permission/index/question.h"

/* A verdict is unknown if it depends on a condition that fails or that keysetd cannot evaluate. */
typedef enum { KS_DENIED, KS_ALLOWED, KS_UNKNOWN } ks_verdict;

typedef struct ks_evaluator ks_evaluator;

/* `user` is type:id, type:id#relation or type:*. Fails if the model cannot have such a user. */
ks_evaluator *ks_evaluator_new(const ks_graph *graph, const char *user, GError **error);
void ks_evaluator_free(ks_evaluator *evaluator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_evaluator, ks_evaluator_free)

/*
 * Adds a contextual tuple, which has no condition and then counts like a stored one. Fails with
 * INVALID if the model does not allow it. Call this before the first check.
 */
bool ks_evaluator_add_tuple(ks_evaluator *evaluator, const ks_tuple_text *tuple, GError **error);

/*
 * Makes the evaluator ask `filter` about each tuple that has an arrival time, and treat the tuple
 * as absent if the answer is false. The filter must give the same answer each time. Call this
 * before the first check.
 */
void ks_evaluator_filter_new_tuples(ks_evaluator *evaluator, ks_tuple_visitor filter, void *data);

/*
 * Gives conditions the request's context, which is borrowed and may be NULL. With `has_server`, a
 * condition that OpenFGA might find too costly is left to it. Call this before the first check.
 */
void ks_evaluator_set_context(ks_evaluator *evaluator, const json_t *context, bool has_server);

/* After a verdict of KS_UNKNOWN, tells whether OpenFGA might know the answer. */
bool ks_evaluator_needs_server(const ks_evaluator *evaluator);

/* After a verdict of KS_UNKNOWN, fails with UNAVAILABLE and names the condition. */
bool ks_evaluator_report_failure(const ks_evaluator *evaluator, GError **error);

/* Node 0 is denied, and so is a relation that the object's type lacks. */
ks_verdict ks_evaluator_check(ks_evaluator *evaluator, ks_name relation, ks_node object);

/*
 * Checks an object by its id. Unlike a check by node, this finds that group:1#member is a member
 * of group:1 even when no tuple mentions that group.
 */
ks_verdict ks_evaluator_check_id(ks_evaluator *evaluator, ks_name type, ks_name relation,
                                 const char *id);

/*
 * Checks one row, given its ids. A row whose own id is NULL is denied. Any other id that is NULL
 * gives the row no user for that row relation. `number` is passed to `make_context`.
 */
ks_verdict ks_evaluator_check_row(ks_evaluator *evaluator, const ks_graph_question *question,
                                  const char *const *ids, size_t number);

/*
 * Appends to `nodes`, once each, every object of `type` that a check would allow. It may also
 * append some that a check would deny. Its time is proportional to `cap`: it returns false and
 * appends nothing if there are more than `cap` objects, or if finding them would take longer.
 */
bool ks_evaluator_candidates(ks_evaluator *evaluator, ks_name type, ks_name relation, size_t cap,
                             GArray *nodes);

/*
 * Does the same for rows. It replaces the contents of `ids`, which holds one array for each id of
 * a row. A row can be allowed only if one of its ids is in the array for that id. `cap` limits the
 * arrays together. That of a constant stays empty, because a constant that matters makes the rows
 * KS_UNLISTABLE. The strings last as long as the evaluator.
 */
ks_listing ks_evaluator_row_candidates(ks_evaluator *evaluator, const ks_graph_question *question,
                                       size_t cap, GPtrArray *const *ids);
