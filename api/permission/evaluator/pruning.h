/*
 * The reverse walk finds too many candidates where the model has `and` or `but not`. A blocked
 * folder may hold any number of rows, so this module removes the ids that can allow no row. It is
 * for this folder only, and keeps no state.
 */
#pragma once

#include "api/permission/evaluator/evaluator.h"
#include "api/permission/evaluator/overlay.h"

/*
 * `ids` holds one array for each id of a row, as ks_evaluator_row_candidates() describes. If the
 * question needs exact candidates, the result tells whether they are.
 */
bool ks_prune_candidates(ks_evaluator *evaluator, const ks_overlay *overlay,
                         const ks_graph_question *question, GPtrArray *const *ids);
