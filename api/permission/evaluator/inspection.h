/*
 * Lets other code look at an evaluator while it checks one row. For this folder only. An inspection
 * lasts only for the call that it is passed to.
 */
#pragma once

#include "api/permission/evaluator/condition_tester.h"
#include "api/permission/evaluator/evaluator.h"
#include "api/permission/evaluator/overlay.h"

typedef struct {
    ks_evaluator *evaluator;
    const ks_overlay *overlay;
    ks_condition_tester *tester;
    const ks_graph_question *question;
    const char *const *ids;
    ks_node row; /* The row's object has this node, even if no tuple mentions it. */
} ks_inspection;

/* Calls `inspect` for the row that ks_evaluator_check_row() would check as number 0. */
void ks_evaluator_inspect(ks_evaluator *evaluator, const ks_graph_question *question,
                          const char *const *ids,
                          void (*inspect)(const ks_inspection *inspection, void *data), void *data);

/* These two give the verdict on any object, as it counts for the row. */
ks_verdict ks_inspection_check(const ks_inspection *inspection, const ks_relation *relation,
                               ks_node object);
ks_verdict ks_inspection_check_rule(const ks_inspection *inspection, const ks_rule *rule,
                                    ks_node object);
