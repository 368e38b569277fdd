/*
 * Tests the conditions of a graph's tuples against one context, and remembers why a test has
 * failed. For this folder only. A tester borrows its context, and belongs to one thread.
 */
#pragma once

#include "api/permission/index/question.h"

/* Set the first two groups of fields, and leave the rest zeroed. */
typedef struct {
    uint64_t max_cost;
    const json_t *json; /* This is the context, unless `make` is set. It may be NULL. */

    /* Most rows meet no condition, so a row's context is made only when it is needed. */
    ks_context_maker make;
    void *data;
    size_t row;

    ks_cel_context *context;
    char *failure;    /* This describes the last error or unknown, or is NULL if there was none. */
    bool has_unknown; /* Some test has had an outcome that only OpenFGA can tell. */
} ks_condition_tester;

void ks_condition_tester_clear(ks_condition_tester *tester);

/* Makes `tester` report a failure that `other` has met. */
void ks_condition_tester_take_failure(ks_condition_tester *tester, ks_condition_tester *other);

/*
 * `tuple` is a conditional tuple of `relation`, and its user has this form. The outcome is false if
 * the model does not allow the tuple, and is never KS_CONDITION_BAD_TUPLE.
 */
ks_cel_condition_outcome ks_condition_tester_test(ks_condition_tester *tester,
                                                  const ks_graph *graph,
                                                  const ks_relation *relation,
                                                  const ks_tuple *tuple, ks_user_form form);
