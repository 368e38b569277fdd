/* Evaluates an expression by recursion over its tree. */
#include "api/permission/conditions/cel/expression.h"

#include <string.h>

/* These are no less than what OpenFGA counts. A variable and a call cost 1 each. */
enum { LIST_COST = 10, MACRO_COST = 5, MACRO_STEP_COST = 4 };

enum { COMPARISON_BUDGET = 1000000 };

typedef struct {
    ks_cel_run run;
    ks_cel_value *variables;
    uint64_t max_cost;
} interpreter;

static ks_cel_value evaluate(interpreter *in, const ks_cel_node *node);

static ks_cel_value evaluate_test(interpreter *in, const ks_cel_node *node)
{
    ks_cel_value value = evaluate(in, node);
    return value.kind == KS_CEL_BOOL || ks_cel_failed(value) ? value
                                                             : ks_cel_error("expected a bool");
}

/* An unknown hides an error, because OpenFGA might fail on it in a way that nothing absorbs. */
static ks_cel_value worse_of(ks_cel_value a, ks_cel_value b)
{
    return b.kind == KS_CEL_UNKNOWN || !ks_cel_failed(a) ? b : a;
}

static ks_cel_value call_overload(const ks_cel_node *node, ks_cel_call *call)
{
    const ks_cel_overload *overload = node->overload;
    if (!ks_cel_kinds_fit(overload->a, call->a.kind) ||
        !ks_cel_kinds_fit(overload->b, call->b.kind))
        overload =
            ks_cel_find_overload(node->style, overload->name, call->a.kind, call->b.kind, overload);
    if (overload) {
        call->variant = overload->variant;
        return overload->call(call);
    }
    /* All of CEL's overloads are here for these operators, but not for the rest. */
    const char *reason = "an operand has the wrong type";
    return node->child_count == 2 && strchr("+-*/%.", *node->overload->name)
               ? ks_cel_error(reason)
               : ks_cel_unknown(reason);
}

static ks_cel_value evaluate_call(interpreter *in, const ks_cel_node *node)
{
    ks_cel_call call = {
        .a = evaluate(in, node->children[0]), .prepared = node->prepared, .run = &in->run};
    if (node->child_count == 2)
        call.b = evaluate(in, node->children[1]);
    in->run.cost++;
    ks_cel_value worse = worse_of(call.a, call.b);
    return ks_cel_failed(worse) ? worse : call_overload(node, &call);
}

static ks_cel_value evaluate_list(interpreter *in, const ks_cel_node *node)
{
    in->run.cost += LIST_COST + node->child_count / 10;
    ks_cel_value *items = ks_cel_arena_keep(&in->run.arena, g_new(ks_cel_value, node->child_count));
    for (size_t i = 0; i < node->child_count; i++) {
        items[i] = evaluate(in, node->children[i]);
        if (ks_cel_failed(items[i]))
            return items[i];
    }
    return (ks_cel_value){KS_CEL_LIST, .length = node->child_count, .items = items};
}

static bool decides(ks_cel_value value, bool decisive)
{
    return value.kind == KS_CEL_UNKNOWN || (value.kind == KS_CEL_BOOL && value.boolean == decisive);
}

/* `decisive` is true for `||` and false for `&&`. Such an operand wins even over an error. */
static ks_cel_value combine(ks_cel_value a, ks_cel_value b, bool decisive)
{
    if (b.kind == KS_CEL_UNKNOWN || decides(a, decisive))
        return b.kind == KS_CEL_UNKNOWN ? b : a;
    return decides(b, decisive) ? b : worse_of(a, b);
}

static ks_cel_value evaluate_logic(interpreter *in, const ks_cel_node *node)
{
    bool decisive = node->kind == KS_CEL_NODE_OR;
    ks_cel_value a = evaluate_test(in, node->children[0]);
    return decides(a, decisive) ? a : combine(a, evaluate_test(in, node->children[1]), decisive);
}

static ks_cel_value test_item(interpreter *in, const ks_cel_node *macro, ks_cel_value range,
                              size_t i)
{
    in->run.cost += MACRO_STEP_COST;
    in->variables[macro->variable] = range.items[range.kind == KS_CEL_MAP ? 2 * i : i];
    return evaluate_test(in, macro->children[1]);
}

static ks_cel_value test_exactly_one(interpreter *in, const ks_cel_node *macro, ks_cel_value range)
{
    ks_cel_value worst = ks_cel_bool(false);
    size_t count = 0;
    for (size_t i = 0; i < range.length && worst.kind != KS_CEL_UNKNOWN; i++) {
        ks_cel_value test = test_item(in, macro, range, i);
        count += test.kind == KS_CEL_BOOL && test.boolean;
        worst = worse_of(worst, test);
    }
    return ks_cel_failed(worst) ? worst : ks_cel_bool(count == 1);
}

static ks_cel_value evaluate_macro(interpreter *in, const ks_cel_node *macro)
{
    in->run.cost += MACRO_COST;
    ks_cel_value range = evaluate(in, macro->children[0]);
    if (range.kind != KS_CEL_LIST && range.kind != KS_CEL_MAP)
        return ks_cel_failed(range) ? range : ks_cel_error("expected a list or a map");
    if (macro->kind == KS_CEL_NODE_EXISTS_ONE)
        return test_exactly_one(in, macro, range);

    bool decisive = macro->kind == KS_CEL_NODE_EXISTS;
    ks_cel_value result = ks_cel_bool(!decisive);
    for (size_t i = 0; i < range.length && result.kind != KS_CEL_UNKNOWN; i++) {
        result = combine(result, test_item(in, macro, range, i), decisive);
        /* OpenFGA takes a map's keys in any order, so the cost must allow for all of them. */
        if (range.kind == KS_CEL_LIST && decides(result, decisive))
            break;
    }
    return result;
}

static ks_cel_value evaluate_node(interpreter *in, const ks_cel_node *node)
{
    switch (node->kind) {
    case KS_CEL_NODE_LITERAL:
        return node->literal;
    case KS_CEL_NODE_VARIABLE:
        in->run.cost++;
        return in->variables[node->variable];
    case KS_CEL_NODE_CALL:
        return evaluate_call(in, node);
    case KS_CEL_NODE_LIST:
        return evaluate_list(in, node);
    case KS_CEL_NODE_AND:
    case KS_CEL_NODE_OR:
        return evaluate_logic(in, node);
    case KS_CEL_NODE_CHOICE: {
        ks_cel_value test = evaluate_test(in, node->children[0]);
        return ks_cel_failed(test) ? test : evaluate(in, node->children[test.boolean ? 1 : 2]);
    }
    default:
        return evaluate_macro(in, node);
    }
}

static ks_cel_value evaluate(interpreter *in, const ks_cel_node *node)
{
    ks_cel_value value = evaluate_node(in, node);
    return in->run.cost > in->max_cost ? ks_cel_unknown("it takes too many steps") : value;
}

ks_cel_value ks_cel_evaluate(const ks_cel_expression *expression,
                             ks_cel_value variables[KS_CEL_MAX_VARIABLES], uint64_t max_cost)
{
    interpreter in = {
        .run.comparison_budget = COMPARISON_BUDGET, .variables = variables, .max_cost = max_cost};
    ks_cel_value result = evaluate_test(&in, expression->root);
    ks_cel_arena_clear(&in.run.arena);
    return result;
}
