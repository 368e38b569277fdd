/*
 * Finds a user's candidates by walking the tuples backwards, from the user to objects. For this
 * folder only. A walk borrows its overlay and keeps no state between calls.
 */
#pragma once

#include "api/permission/evaluator/overlay.h"
#include "api/permission/index/question.h"

/*
 * Does what ks_evaluator_row_candidates() describes, but gives the overlay's nodes. `nodes` holds
 * one empty array for each id of a row.
 */
ks_listing ks_reverse_walk(const ks_overlay *overlay, const ks_graph_question *question, size_t cap,
                           GArray *const *nodes);
