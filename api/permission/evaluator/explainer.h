/* Says in words why an evaluator allows or denies a row. The module keeps no state. */
#pragma once

#include "api/permission/evaluator/evaluator.h"

/*
 * Appends lines as reason.h writes them. For a grant they give one chain of tuples, and for a
 * denial the ways that were tried. The row's own id must not be NULL.
 */
void ks_explain_verdict(ks_evaluator *evaluator, const ks_graph_question *question,
                        const char *const *ids, GString *out);
