#include "api/permission/evaluator/condition_tester.h"

#include "api/permission/index/graph_internal.h"

void ks_condition_tester_clear(ks_condition_tester *tester)
{
    g_free(tester->context);
    g_free(tester->failure);
}

void ks_condition_tester_take_failure(ks_condition_tester *tester, ks_condition_tester *other)
{
    g_free(tester->failure);
    tester->failure = g_steal_pointer(&other->failure);
    tester->has_unknown |= other->has_unknown;
}

static const ks_cel_context *context_of(ks_condition_tester *tester)
{
    if (!tester->context) {
        json_auto_t *made = tester->make ? tester->make(tester->row, tester->data) : NULL;
        tester->context = ks_cel_context_new(made ? made : tester->json);
    }
    return tester->context;
}

ks_cel_condition_outcome ks_condition_tester_test(ks_condition_tester *tester,
                                                  const ks_graph *graph,
                                                  const ks_relation *relation,
                                                  const ks_tuple *tuple, ks_user_form form)
{
    const ks_tuple_condition *stored = ks_conditional_tuples_find(&graph->conditional, tuple);
    g_assert(stored);
    const ks_cel_condition *condition = ks_relation_condition(relation, form, stored->name);
    if (!condition)
        return KS_CONDITION_FALSE;

    g_autofree char *reason = NULL;
    ks_cel_condition_outcome outcome =
        stored->is_unreadable
            ? KS_CONDITION_UNKNOWN
            : ks_cel_condition_evaluate(condition, &stored->context, context_of(tester),
                                        tester->max_cost, &reason);
    if (outcome == KS_CONDITION_BAD_TUPLE)
        return KS_CONDITION_FALSE;
    if (outcome == KS_CONDITION_ERROR || outcome == KS_CONDITION_UNKNOWN) {
        g_free(tester->failure);
        tester->failure =
            g_strdup_printf("the condition %s %s: %s", ks_cel_condition_name(condition),
                            outcome == KS_CONDITION_ERROR ? "failed" : "needs an OpenFGA server",
                            reason ? reason : "a tuple's context cannot be read");
        tester->has_unknown |= outcome == KS_CONDITION_UNKNOWN;
    }
    return outcome;
}
