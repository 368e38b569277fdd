/*
 * A goal is the question "does the user have this relation on this object?". The evaluator answers
 * it by recursion over the model's rules, and remembers the outcome of each goal.
 *
 * Two things can leave a goal undecided: it is met again while it is being evaluated, or the
 * recursion is too deep to go on. Such a goal becomes pending, as does each goal that needs its
 * outcome. Once the recursion has returned, finish_pending() works through them from a queue, and
 * evaluates a goal again whenever one that it needs has been decided. The stack is therefore
 * bounded at any depth of tuples. Because each goal is decided only once, the time is polynomial.
 *
 * A row with row relations or with its own context gets a short-lived evaluator of its own. That
 * keeps the few goals whose outcome could depend on the row, and leaves all others to the request's
 * evaluator.
 *
 * A condition that fails is neither true nor false. A check first takes each such failure in the
 * way that is worst for the user: as false, or as true on the right of `but not`. If that denies,
 * it takes them in the best way. The verdict is unknown only if the two differ.
 */
#include "api/permission/evaluator/evaluator.h"

#include <string.h>

#include "api/permission/evaluator/candidate_cache.h"
#include "api/permission/evaluator/inspection.h"
#include "api/permission/evaluator/pruning.h"
#include "api/permission/evaluator/reverse_walk.h"
#include "api/permission/index/cycles.h"

/* No new goal is begun under this many nested rules, so a check needs little stack. */
enum { MAX_RECURSION = 200 };

/* Most requests stay below these counts, and so never pay for a candidate cache. */
enum { MANY_GOALS = 128, MANY_HOPS = 64 };

/* In this order, a union is the greatest of its parts and an intersection is the least. */
typedef enum { NOT_SEEN, NO, UNDECIDED, YES } outcome;

static const outcome opposite[] = {[NO] = YES, [UNDECIDED] = UNDECIDED, [YES] = NO};

typedef struct {
    const ks_relation *relation;
    ks_node object;
    bool failure_holds;
    bool is_postponed; /* The recursion was too deep, so it has not been evaluated yet. */
    bool is_queued;
    GSList *dependents; /* These goals have found this one undecided. */
} pending_goal;

/* Most requests meet neither a cycle nor a deep chain, and never allocate this. */
typedef struct {
    GHashTable *by_goal;   /* This owns each pending_goal. */
    GQueue queue;          /* These are due to be evaluated. */
    GPtrArray *recent;     /* These have become pending since finish_pending() last ran. */
    GHashTable *handlings; /* This caches ks_cycle_handling_of() for each relation. */
} pending_goals;

/* No tuple mentions a row that has this node. */
#define UNSTORED_ROW (KS_LAST_NODE - 1)

typedef struct {
    const ks_graph_question *question;
    const char *const *ids;
    ks_node node;
    bool has_context;
    bool can_recur;       /* A tuple leads to it, so a goal on another object may depend on it. */
    ks_evaluator *shared; /* This is the request's evaluator. */
} checked_row;

struct ks_evaluator {
    const ks_graph *graph;
    ks_overlay *overlay;
    ks_tuple_visitor filter;
    void *filter_data;
    GHashTable *outcomes; /* This maps goals to outcomes. It is NULL until the first hop. */
    pending_goals *pending;
    const checked_row *row;   /* This is NULL in the request's evaluator. */
    GHashTable *dependencies; /* This caches ks_relation_reaches_type(). */
    ks_candidate_cache *candidates;
    ks_condition_tester tester;
    bool failure_holds; /* A condition that fails counts as true in the rule being evaluated. */
};

/* This is what the rules of one goal share. */
typedef struct {
    ks_node object;
    const ks_block *edges[KS_LAYERS];
    gpointer dependent; /* This goal waits for any undecided goal that is met. It may be NULL. */
} scope;

static void finish_pending(ks_evaluator *e);
static ks_cycle_handling handling_of(ks_evaluator *e, const ks_relation *relation);
static outcome evaluate_rule(ks_evaluator *e, const ks_rule *rule, const scope *at, int depth);

static outcome evaluate_relation(ks_evaluator *e, const ks_relation *relation, const scope *at,
                                 int depth)
{
    /* The userset group:1#member is always a member of group:1. */
    if (at->object == e->overlay->user.node && relation->name == e->overlay->user.form.relation)
        return YES;
    return evaluate_rule(e, &relation->rule, at, depth);
}

static outcome evaluate_object(ks_evaluator *e, const ks_relation *relation, ks_node object,
                               gpointer dependent, int depth)
{
    scope at = {.object = object, .dependent = dependent};
    for (ks_layer layer = 0; layer < KS_LAYERS; layer++)
        at.edges[layer] = ks_overlay_forward(e->overlay, layer, object);
    return evaluate_relation(e, relation, &at, depth);
}

/* Where a condition can fail, a goal has one outcome for each way of taking the failure. */
static gpointer goal_key(const ks_relation *relation, ks_node object, bool failure_holds)
{
    bool is_second = failure_holds && relation->reaches_condition;
    return ks_goal(object, (uint32_t)is_second << KS_NAME_BITS | relation->name);
}

static outcome outcome_of(const ks_evaluator *e, gpointer goal)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(e->outcomes, goal));
}

static void pending_goal_free(gpointer goal)
{
    g_slist_free(((pending_goal *)goal)->dependents);
    g_free(goal);
}

static pending_goals *pending_goals_new(void)
{
    pending_goals *pending = g_new0(pending_goals, 1);
    pending->by_goal = g_hash_table_new_full(ks_goal_hash, NULL, NULL, pending_goal_free);
    pending->recent = g_ptr_array_new();
    pending->handlings = g_hash_table_new(NULL, NULL);
    return pending;
}

static void pending_goals_free(pending_goals *pending)
{
    g_hash_table_unref(pending->by_goal);
    g_queue_clear(&pending->queue);
    g_ptr_array_unref(pending->recent);
    g_hash_table_unref(pending->handlings);
    g_free(pending);
}

static pending_goal *make_pending(ks_evaluator *e, const ks_relation *relation, ks_node object)
{
    if (!e->pending)
        e->pending = pending_goals_new();
    gpointer key = goal_key(relation, object, e->failure_holds);
    pending_goal *goal = g_hash_table_lookup(e->pending->by_goal, key);
    if (!goal) {
        goal = g_new(pending_goal, 1);
        *goal = (pending_goal){
            .relation = relation, .object = object, .failure_holds = e->failure_holds};
        g_hash_table_insert(e->pending->by_goal, key, goal);
        g_ptr_array_add(e->pending->recent, goal);
    }
    return goal;
}

static gpointer key_of(const pending_goal *goal)
{
    return goal_key(goal->relation, goal->object, goal->failure_holds);
}

static void enqueue(pending_goals *pending, pending_goal *goal)
{
    if (!goal->is_queued)
        g_queue_push_tail(&pending->queue, goal);
    goal->is_queued = true;
}

static void enqueue_dependents(pending_goals *pending, gpointer key)
{
    const pending_goal *goal = g_hash_table_lookup(pending->by_goal, key);
    for (const GSList *each = goal ? goal->dependents : NULL; each; each = each->next) {
        /* A dependent is not pending if its other rules were enough to decide it. */
        pending_goal *dependent = g_hash_table_lookup(pending->by_goal, each->data);
        if (dependent)
            enqueue(pending, dependent);
    }
}

static void record_outcome(ks_evaluator *e, gpointer goal, outcome result)
{
    if (result == UNDECIDED)
        return;
    g_hash_table_insert(e->outcomes, goal, GUINT_TO_POINTER(result));
    if (e->pending)
        enqueue_dependents(e->pending, goal);
}

static ks_candidate_cache *candidate_cache(ks_evaluator *e)
{
    ks_evaluator *owner = e->row ? e->row->shared : e;
    if (!owner->candidates)
        owner->candidates = ks_candidate_cache_new(owner->overlay);
    return owner->candidates;
}

/* Tells whether the relation's outcomes on other objects could depend on the row. */
static bool depends_on_row(const checked_row *row, const ks_relation *relation)
{
    if (row && row->has_context && relation->reaches_condition)
        return true;
    if (!row || !row->can_recur)
        return false;
    ks_evaluator *e = row->shared;
    if (!e->dependencies)
        e->dependencies = g_hash_table_new(ks_goal_hash, NULL);
    ks_name type = row->question->relation->type;
    gpointer key = ks_goal((uint32_t)type << 16 | relation->type, relation->name);
    outcome known = GPOINTER_TO_UINT(g_hash_table_lookup(e->dependencies, key));
    if (known == NOT_SEEN) {
        known = ks_relation_reaches_type(e->graph->model, relation, type) ? YES : NO;
        g_hash_table_insert(e->dependencies, key, GUINT_TO_POINTER(known));
    }
    return known == YES;
}

static outcome evaluate_goal(ks_evaluator *e, const ks_relation *relation, ks_node object,
                             gpointer dependent, int depth);

/* Evaluates a goal that is not part of any other, so that its outcome is final. */
static outcome settle_goal(ks_evaluator *e, const ks_relation *relation, ks_node object,
                           bool failure_holds)
{
    e->failure_holds = failure_holds;
    outcome result = evaluate_goal(e, relation, object, NULL, 0);
    if (result != UNDECIDED)
        return result;
    finish_pending(e);
    return outcome_of(e, goal_key(relation, object, failure_holds));
}

static outcome evaluate_goal(ks_evaluator *e, const ks_relation *relation, ks_node object,
                             gpointer dependent, int depth)
{
    if (e->row && object != e->row->node && !depends_on_row(e->row, relation))
        return settle_goal(e->row->shared, relation, object, e->failure_holds);
    if (!e->outcomes)
        e->outcomes = g_hash_table_new(ks_goal_hash, NULL);
    gpointer key = goal_key(relation, object, e->failure_holds);
    outcome result = outcome_of(e, key);
    bool must_postpone = false;
    if (result == NOT_SEEN) {
        if (!e->row && g_hash_table_size(e->outcomes) >= MANY_GOALS &&
            ks_candidate_cache_excludes(candidate_cache(e), relation, object))
            return NO;
        g_hash_table_insert(e->outcomes, key, GUINT_TO_POINTER(UNDECIDED));
        must_postpone = depth >= MAX_RECURSION;
        result = must_postpone ? UNDECIDED : evaluate_object(e, relation, object, key, depth);
        record_outcome(e, key, result);
    }
    if (result != UNDECIDED)
        return result;

    pending_goal *goal = make_pending(e, relation, object);
    if (dependent)
        goal->dependents = g_slist_prepend(goal->dependents, dependent);
    if (must_postpone) {
        goal->is_postponed = true;
        enqueue(e->pending, goal);
    }
    return UNDECIDED;
}

/* Tells whether a tuple that is present counts. */
static bool passes_filter(const ks_evaluator *e, ks_layer layer, ks_node object, uint64_t edge)
{
    if (!e->filter || layer != KS_STORED)
        return true;
    ks_tuple tuple = ks_forward_tuple(object, edge);
    return !ks_graph_arrival(e->graph, &tuple) || e->filter(&tuple, e->filter_data);
}

static bool has_tuple(const ks_evaluator *e, const ks_relation *relation, const scope *at,
                      ks_layer layer, ks_node user, ks_user_form form)
{
    uint64_t edge = ks_edge(at->object, relation->name, form.relation, user);
    return ks_relation_admits(relation, form) && ks_tree_has(at->edges[layer], edge) &&
           passes_filter(e, layer, at->object, edge);
}

static bool names_user(const ks_evaluator *e, const ks_relation *relation, const scope *at,
                       ks_layer layer)
{
    const ks_graph_user *user = &e->overlay->user;
    ks_user_form wildcard = {.type = user->form.type, .wildcard = true};
    return has_tuple(e, relation, at, layer, user->node, user->form) ||
           (user->wildcard && has_tuple(e, relation, at, layer, user->wildcard, wildcard));
}

/* Returns the relation that a rule asks for on the user of one of its tuples, or NULL. */
static const ks_relation *next_relation(const ks_evaluator *e, const ks_rule *rule,
                                        ks_user_form form)
{
    return ks_model_relation(e->graph->model, form.type,
                             rule->kind == KS_RULE_FROM ? rule->inherited : form.relation);
}

static ks_user_form form_at(const ks_evaluator *e, uint64_t edge)
{
    return (ks_user_form){ks_overlay_node_type(e->overlay, (ks_node)edge), ks_edge_minor(edge),
                          false};
}

static outcome evaluate_hop(ks_evaluator *e, const ks_rule *rule, const scope *at, ks_layer layer,
                            uint64_t edge, int depth)
{
    ks_node user = (ks_node)edge;
    ks_user_form form = form_at(e, edge);
    const ks_relation *next = next_relation(e, rule, form);
    if (!next || !ks_relation_admits(rule->relation, form) ||
        !passes_filter(e, layer, at->object, edge))
        return NO;
    return evaluate_goal(e, next, user, at->dependent, depth);
}

/*
 * Does the work of evaluate_hops() from the other end: it looks for a tuple that names each of the
 * user's candidates. Returns NOT_SEEN if some kind of them numbers more than `cap`.
 */
static outcome evaluate_candidate_hops(ks_evaluator *e, const ks_rule *rule, const scope *at,
                                       ks_layer layer, size_t cap, int depth)
{
    const ks_relation *relation = rule->relation;
    outcome best = NO;
    for (size_t i = 0; best != YES && i < relation->form_count; i++) {
        ks_user_form form = relation->forms[i];
        const ks_relation *next = next_relation(e, rule, form);
        if (!next || (rule->kind == KS_RULE_FROM && form.relation))
            continue;
        GHashTable *nodes = depends_on_row(e->row, next)
                                ? NULL
                                : ks_candidate_cache_get(candidate_cache(e), next, cap);
        if (!nodes)
            return NOT_SEEN;
        GHashTableIter each;
        g_hash_table_iter_init(&each, nodes);
        for (gpointer node; best != YES && g_hash_table_iter_next(&each, &node, NULL);) {
            uint64_t edge =
                ks_edge(at->object, relation->name, form.relation, GPOINTER_TO_UINT(node));
            outcome result = ks_tree_has(at->edges[layer], edge)
                                 ? evaluate_hop(e, rule, at, layer, edge, depth)
                                 : NO;
            best = MAX(best, result);
        }
    }
    return best;
}

/* Starts on the edges that name a `from` rule's parents, or a direct rule's usersets. */
static void start_hops(ks_tree_iter *iter, const ks_block *edges, const ks_rule *rule,
                       ks_node object)
{
    ks_name name = rule->relation->name;
    uint64_t first_userset = ks_edge(object, name, 1, 0);
    if (rule->kind == KS_RULE_FROM)
        ks_tree_iter_start(iter, edges, ks_edge(object, name, 0, 0), first_userset - 1);
    else
        ks_tree_iter_start(iter, edges, first_userset, ks_last_edge(object, name));
}

/* Evaluates each parent that a `from` rule's tuples name, or each userset of a direct rule's. */
static outcome evaluate_hops(ks_evaluator *e, const ks_rule *rule, const scope *at, ks_layer layer,
                             int depth)
{
    ks_tree_iter edges;
    start_hops(&edges, at->edges[layer], rule, at->object);

    outcome best = NO;
    size_t hops = 0, next_try = MANY_HOPS;
    for (uint64_t edge; best != YES && ks_tree_iter_next(&edges, &edge);) {
        if (++hops == next_try) {
            outcome all = evaluate_candidate_hops(e, rule, at, layer, 2 * hops, depth);
            if (all != NOT_SEEN)
                return MAX(best, all);
            next_try *= 4;
        }
        outcome result = evaluate_hop(e, rule, at, layer, edge, depth);
        best = MAX(best, result);
    }
    return best;
}

/* A row that has no context of its own shares the request's tester. */
static ks_condition_tester *tester_of(ks_evaluator *e)
{
    return e->row && !e->row->has_context ? &e->row->shared->tester : &e->tester;
}

static ks_cel_condition_outcome test_condition(ks_evaluator *e, const ks_relation *relation,
                                               ks_node object, uint64_t edge, ks_user_form form)
{
    ks_tuple tuple = ks_forward_tuple(object, edge);
    return ks_condition_tester_test(tester_of(e), e->graph, relation, &tuple, form);
}

static bool has_conditional_tuple(ks_evaluator *e, const ks_relation *relation, ks_node object,
                                  const ks_block *edges, ks_node user, ks_user_form form)
{
    uint64_t edge = ks_edge(object, relation->name, form.relation, user);
    if (!ks_tree_has(edges, edge))
        return false;
    ks_cel_condition_outcome result = test_condition(e, relation, object, edge, form);
    return result == KS_CONDITION_TRUE || (result != KS_CONDITION_FALSE && e->failure_holds);
}

/* Returns the form's bit in a set of the relation's forms. Any beyond the 64th share the last. */
static uint64_t bit_of(const ks_relation *relation, ks_user_form form)
{
    size_t i = 0;
    while (i < MIN(relation->form_count, 63) && !ks_same_form(relation->forms[i], form))
        i++;
    return UINT64_C(1) << i;
}

static uint64_t forms_of_plain_hops(const ks_evaluator *e, const ks_rule *rule, const scope *at)
{
    uint64_t forms = 0;
    for (ks_layer layer = 0; layer < KS_LAYERS; layer++) {
        ks_tree_iter edges;
        start_hops(&edges, at->edges[layer], rule, at->object);
        for (uint64_t edge; ks_tree_iter_next(&edges, &edge);)
            if (ks_relation_admits(rule->relation, form_at(e, edge)))
                forms |= bit_of(rule->relation, form_at(e, edge));
    }
    return forms;
}

/*
 * OpenFGA tests the conditions of hops before it looks at where they lead. An error fails the whole
 * rule, unless the relation can never lead to the user, or a tuple that is read with it counts.
 */
static bool error_stands(ks_evaluator *e, const ks_rule *rule, uint64_t failed, uint64_t valid)
{
    if (!(failed & ~valid) || handling_of(e, rule->owner) == KS_CYCLE_SKIPPED)
        return false;
    uint64_t apart = 0;
    for (size_t i = 0; rule->kind == KS_RULE_DIRECT && i < rule->relation->form_count; i++) {
        ks_user_form form = rule->relation->forms[i];
        const ks_relation *userset = next_relation(e, rule, form);
        if (userset &&
            ks_userset_is_read_apart(e->graph->model, rule->owner, userset, e->overlay->user.form))
            apart |= bit_of(rule->relation, form);
    }
    return (failed & ~valid & apart) || !(valid & ~apart);
}

static outcome evaluate_conditional_hops(ks_evaluator *e, const ks_rule *rule, const scope *at,
                                         const ks_block *conditional, int depth)
{
    ks_tree_iter edges;
    start_hops(&edges, conditional, rule, at->object);
    outcome best = NO;
    uint64_t failed = 0, valid = 0;
    for (uint64_t edge; best != YES && ks_tree_iter_next(&edges, &edge);) {
        ks_user_form form = form_at(e, edge);
        ks_cel_condition_outcome test = test_condition(e, rule->relation, at->object, edge, form);
        failed |= test == KS_CONDITION_ERROR ? bit_of(rule->relation, form) : 0;
        valid |= test == KS_CONDITION_TRUE ? bit_of(rule->relation, form) : 0;
        const ks_relation *next = next_relation(e, rule, form);
        if (next &&
            (test == KS_CONDITION_TRUE || (test == KS_CONDITION_UNKNOWN && e->failure_holds))) {
            outcome result = evaluate_goal(e, next, (ks_node)edge, at->dependent, depth);
            best = MAX(best, result);
        }
    }
    if (!failed || !e->failure_holds || best == YES)
        return best;
    return error_stands(e, rule, failed, valid | forms_of_plain_hops(e, rule, at)) ? YES : best;
}

/* This is kept out of line, so that rules without conditions need no more stack for it. */
G_GNUC_NO_INLINE static outcome evaluate_conditional_tuples(ks_evaluator *e, const ks_rule *rule,
                                                            const scope *at, int depth)
{
    const ks_block *edges = ks_edges_of(&e->graph->conditional.forward, at->object);
    if (!edges)
        return NO;
    const ks_graph_user *user = &e->overlay->user;
    ks_user_form wildcard = {.type = user->form.type, .wildcard = true};
    if (rule->kind == KS_RULE_DIRECT &&
        (has_conditional_tuple(e, rule->relation, at->object, edges, user->node, user->form) ||
         (user->wildcard &&
          has_conditional_tuple(e, rule->relation, at->object, edges, user->wildcard, wildcard))))
        return YES;
    return evaluate_conditional_hops(e, rule, at, edges, depth);
}

static outcome evaluate_row_relation(ks_evaluator *e, const ks_rule *rule, const scope *at,
                                     ks_user_form form, const char *id, int depth)
{
    if (rule->kind == KS_RULE_DIRECT && ks_overlay_matches_user(e->overlay, form, id))
        return YES;
    const ks_relation *next = next_relation(e, rule, form);
    if (!next || form.wildcard || (rule->kind == KS_RULE_FROM && form.relation))
        return NO;
    bool is_row = form.type == rule->relation->type && strcmp(id, e->row->ids[0]) == 0;
    ks_node user = is_row ? e->row->node : ks_overlay_node(e->overlay, form.type, id);
    return user ? evaluate_goal(e, next, user, at->dependent, depth) : NO;
}

static outcome evaluate_row_relations(ks_evaluator *e, const ks_rule *rule, const scope *at,
                                      int depth)
{
    const ks_graph_question *question = e->row->question;
    outcome best = NO;
    for (size_t i = 0; best != YES && i < question->n_row_relations; i++) {
        const ks_graph_row_relation *given = &question->row_relations[i];
        const char *id = e->row->ids[i + 1];
        if (given->relation == rule->relation && id) {
            outcome result = evaluate_row_relation(e, rule, at, given->form, id, depth);
            best = MAX(best, result);
        }
    }
    return best;
}

/* Evaluates a direct rule or a `from` rule. */
static outcome evaluate_tuples(ks_evaluator *e, const ks_rule *rule, const scope *at, int depth)
{
    const ks_relation *relation = rule->relation;
    if (e->row && at->object == e->row->node && ks_question_replaces(e->row->question, relation))
        return evaluate_row_relations(e, rule, at, depth);

    outcome best = NO;
    for (ks_layer layer = 0; best != YES && layer < KS_LAYERS; layer++) {
        if (!at->edges[layer])
            continue;
        if (rule->kind == KS_RULE_DIRECT && names_user(e, relation, at, layer))
            return YES;
        if (rule->kind == KS_RULE_FROM || relation->has_usersets) {
            outcome result = evaluate_hops(e, rule, at, layer, depth);
            best = MAX(best, result);
        }
    }
    if (best == YES || relation->condition_count == 0)
        return best;
    outcome conditional = evaluate_conditional_tuples(e, rule, at, depth);
    return MAX(best, conditional);
}

static outcome evaluate_subtracted(ks_evaluator *e, const ks_rule *rule, const scope *at, int depth)
{
    e->failure_holds = !e->failure_holds;
    outcome result = evaluate_rule(e, rule, at, depth);
    e->failure_holds = !e->failure_holds;
    return opposite[result];
}

static outcome evaluate_operator(ks_evaluator *e, const ks_rule *rule, const scope *at, int depth)
{
    bool is_union = rule->kind == KS_RULE_UNION;
    outcome decisive = is_union ? YES : NO, result = opposite[decisive];
    for (size_t i = 0; i < rule->child_count && result != decisive; i++) {
        outcome part = rule->kind == KS_RULE_DIFFERENCE && i == 1
                           ? evaluate_subtracted(e, &rule->children[i], at, depth)
                           : evaluate_rule(e, &rule->children[i], at, depth);
        result = is_union ? MAX(result, part) : MIN(result, part);
    }
    return result;
}

static outcome evaluate_rule(ks_evaluator *e, const ks_rule *rule, const scope *at, int depth)
{
    if (rule->kind == KS_RULE_DIRECT || rule->kind == KS_RULE_FROM)
        return evaluate_tuples(e, rule, at, depth + 1);
    if (rule->kind != KS_RULE_COMPUTED)
        return evaluate_operator(e, rule, at, depth + 1);
    if (rule->relation->is_large)
        return evaluate_goal(e, rule->relation, at->object, at->dependent, depth + 1);
    return evaluate_relation(e, rule->relation, at, depth + 1);
}

static void evaluate_queue(ks_evaluator *e)
{
    for (pending_goal *goal; (goal = g_queue_pop_head(&e->pending->queue));) {
        gpointer key = key_of(goal);
        /* A repeated evaluation meets no goal that the first did not register it with. */
        gpointer dependent = goal->is_postponed ? key : NULL;
        goal->is_queued = goal->is_postponed = false;
        e->failure_holds = goal->failure_holds;
        if (outcome_of(e, key) == UNDECIDED)
            record_outcome(e, key, evaluate_object(e, goal->relation, goal->object, dependent, 0));
    }
}

static ks_cycle_handling handling_of(ks_evaluator *e, const ks_relation *relation)
{
    if (!e->pending)
        e->pending = pending_goals_new();
    GHashTable *cache = e->pending->handlings;
    ks_cycle_handling handling = GPOINTER_TO_UINT(g_hash_table_lookup(cache, relation));
    if (!handling) {
        handling = ks_cycle_handling_of(e->graph->model, relation, e->overlay->user.form);
        g_hash_table_insert(cache, (gpointer)relation, GUINT_TO_POINTER(handling));
    }
    return handling;
}

/* With the queue empty, a goal that is still undecided depends on a cycle and on nothing else. */
static void close_cycles(ks_evaluator *e, ks_cycle_handling handling)
{
    g_assert(g_queue_is_empty(&e->pending->queue));
    for (guint i = 0; i < e->pending->recent->len; i++) {
        const pending_goal *goal = e->pending->recent->pdata[i];
        if (outcome_of(e, key_of(goal)) == UNDECIDED && handling_of(e, goal->relation) == handling)
            record_outcome(e, key_of(goal), NO);
    }
    evaluate_queue(e);
}

/*
 * Decides every goal that can be decided. Skipped relations come before searched ones, which may
 * depend on them. The goals that are left stay undecided for good, and so does their opposite.
 */
static void finish_pending(ks_evaluator *e)
{
    if (!e->pending)
        return;
    evaluate_queue(e);
    close_cycles(e, KS_CYCLE_SKIPPED);
    close_cycles(e, KS_CYCLE_SEARCHED);
    g_ptr_array_set_size(e->pending->recent, 0);
}

/* The object's own outcome is not remembered, because a scan asks about very many, once each. */
static bool holds(ks_evaluator *e, const ks_relation *relation, ks_node object, bool failure_holds)
{
    e->failure_holds = failure_holds;
    outcome result = evaluate_object(e, relation, object, NULL, 0);
    if (result == UNDECIDED) {
        finish_pending(e);
        e->failure_holds = failure_holds;
        result = evaluate_object(e, relation, object, NULL, 0);
    }
    return result == YES;
}

static ks_verdict decide(ks_evaluator *e, const ks_relation *relation, ks_node object)
{
    if (!relation || !object)
        return KS_DENIED;
    if (holds(e, relation, object, false))
        return KS_ALLOWED;
    return tester_of(e)->failure && holds(e, relation, object, true) ? KS_UNKNOWN : KS_DENIED;
}

ks_verdict ks_evaluator_check(ks_evaluator *evaluator, ks_name relation, ks_node object)
{
    ks_name type = ks_graph_node_type(evaluator->graph, object);
    return decide(evaluator, ks_model_relation(evaluator->graph->model, type, relation), object);
}

ks_verdict ks_evaluator_check_id(ks_evaluator *evaluator, ks_name type, ks_name relation,
                                 const char *id)
{
    return decide(evaluator, ks_model_relation(evaluator->graph->model, type, relation),
                  ks_overlay_node(evaluator->overlay, type, id));
}

static void forget_goals(ks_evaluator *e)
{
    g_clear_pointer(&e->outcomes, g_hash_table_unref);
    g_clear_pointer(&e->pending, pending_goals_free);
}

static bool has_context(const ks_graph_question *question)
{
    return question->make_context && question->relation->reaches_condition;
}

/* `node` is that of the row's object, or 0. Fills in `row`, which the new evaluator borrows. */
static ks_evaluator begin_row(ks_evaluator *shared, const ks_graph_question *question,
                              const char *const *ids, size_t number, ks_node node, checked_row *row)
{
    *row = (checked_row){
        .question = question,
        .ids = ids,
        .node = node ? node : UNSTORED_ROW,
        .has_context = has_context(question),
        .can_recur =
            node && question->n_row_relations && ks_overlay_leads_to(shared->overlay, node),
        .shared = shared,
    };
    return (ks_evaluator){.graph = shared->graph,
                          .overlay = shared->overlay,
                          .filter = shared->filter,
                          .filter_data = shared->filter_data,
                          .row = row,
                          .tester = {.max_cost = shared->tester.max_cost,
                                     .make = question->make_context,
                                     .data = question->context_data,
                                     .row = number}};
}

static void end_row(ks_evaluator *own)
{
    forget_goals(own);
    ks_condition_tester_clear(&own->tester);
}

void ks_evaluator_inspect(ks_evaluator *evaluator, const ks_graph_question *question,
                          const char *const *ids,
                          void (*inspect)(const ks_inspection *inspection, void *data), void *data)
{
    ks_node node = ks_overlay_node(evaluator->overlay, question->relation->type, ids[0]);
    checked_row row;
    ks_evaluator own = begin_row(evaluator, question, ids, 0, node, &row);
    inspect(&(ks_inspection){&own, own.overlay, tester_of(&own), question, ids, row.node}, data);
    end_row(&own);
}

ks_verdict ks_inspection_check(const ks_inspection *inspection, const ks_relation *relation,
                               ks_node object)
{
    return decide(inspection->evaluator, relation, object);
}

ks_verdict ks_inspection_check_rule(const ks_inspection *inspection, const ks_rule *rule,
                                    ks_node object)
{
    /* No userset has a relation of this name. */
    return decide(inspection->evaluator, &(ks_relation){.name = KS_LAST_NAME, .rule = *rule},
                  object);
}

ks_verdict ks_evaluator_check_row(ks_evaluator *evaluator, const ks_graph_question *question,
                                  const char *const *ids, size_t number)
{
    if (!ids[0])
        return KS_DENIED;
    ks_name type = question->relation->type;
    ks_node node = ks_overlay_node(evaluator->overlay, type, ids[0]);
    if (question->n_row_relations == 0 && (!node || !has_context(question)))
        return decide(evaluator, question->relation, node);

    checked_row row;
    ks_evaluator own = begin_row(evaluator, question, ids, number, node, &row);
    ks_verdict verdict = decide(&own, question->relation, row.node);
    if (verdict == KS_UNKNOWN && row.has_context)
        ks_condition_tester_take_failure(&evaluator->tester, &own.tester);
    end_row(&own);
    if (verdict == KS_DENIED)
        return verdict;
    /* The row's columns can grant a relation even if its id is one that OpenFGA would refuse. */
    ks_slice type_name = ks_slice_of(ks_graph_name_text(evaluator->graph, type));
    return ks_is_object_id(type_name, ks_slice_of(ids[0])) ? verdict : KS_DENIED;
}

bool ks_evaluator_candidates(ks_evaluator *evaluator, ks_name type, ks_name relation, size_t cap,
                             GArray *nodes)
{
    const ks_graph *graph = evaluator->graph;
    ks_graph_question question = {.relation = ks_model_relation(graph->model, type, relation)};
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(ks_node));
    if (question.relation &&
        ks_reverse_walk(evaluator->overlay, &question, cap, &found) != KS_LISTED)
        return false;
    /* A userset that no tuple mentions can be its own candidate, but has no node to return. */
    for (guint i = 0; i < found->len; i++)
        if (g_array_index(found, ks_node, i) <= graph->last_node)
            g_array_append_val(nodes, g_array_index(found, ks_node, i));
    return true;
}

ks_listing ks_evaluator_row_candidates(ks_evaluator *evaluator, const ks_graph_question *question,
                                       size_t cap, GPtrArray *const *ids)
{
    GArray *nodes[KS_MAX_ROW_IDS] = {0};
    size_t count = 1 + question->n_row_relations;
    for (size_t i = 0; i < count; i++)
        nodes[i] = g_array_new(false, false, sizeof(ks_node));
    ks_listing listing = ks_reverse_walk(evaluator->overlay, question, cap, nodes);
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_set_size(ids[i], (int)nodes[i]->len);
        for (guint j = 0; j < nodes[i]->len; j++)
            ids[i]->pdata[j] =
                (char *)ks_overlay_node_id(evaluator->overlay, g_array_index(nodes[i], ks_node, j));
        g_array_unref(nodes[i]);
    }
    if (listing != KS_LISTED)
        return listing;
    bool are_exact = ks_prune_candidates(evaluator, evaluator->overlay, question, ids);
    return are_exact || !question->needs_exact_candidates ? KS_LISTED : KS_UNLISTABLE;
}

ks_evaluator *ks_evaluator_new(const ks_graph *graph, const char *user, GError **error)
{
    ks_overlay *overlay = ks_overlay_new(graph, user, error);
    ks_evaluator evaluator = {
        .graph = graph, .overlay = overlay, .tester.max_cost = KS_CONDITION_MAX_COST};
    return overlay ? g_memdup2(&evaluator, sizeof evaluator) : NULL;
}

void ks_evaluator_free(ks_evaluator *evaluator)
{
    if (!evaluator)
        return;
    forget_goals(evaluator);
    g_clear_pointer(&evaluator->dependencies, g_hash_table_unref);
    g_clear_pointer(&evaluator->candidates, ks_candidate_cache_free);
    ks_condition_tester_clear(&evaluator->tester);
    ks_overlay_free(evaluator->overlay);
    g_free(evaluator);
}

bool ks_evaluator_add_tuple(ks_evaluator *evaluator, const ks_tuple_text *tuple, GError **error)
{
    g_assert(!evaluator->outcomes);
    return ks_overlay_add(evaluator->overlay, tuple, error);
}

void ks_evaluator_set_context(ks_evaluator *evaluator, const json_t *context, bool has_server)
{
    g_assert(!evaluator->tester.context);
    evaluator->tester.json = context;
    evaluator->tester.max_cost = has_server ? KS_CONDITION_SERVER_COST : KS_CONDITION_MAX_COST;
}

bool ks_evaluator_needs_server(const ks_evaluator *evaluator)
{
    return evaluator->tester.has_unknown;
}

bool ks_evaluator_report_failure(const ks_evaluator *evaluator, GError **error)
{
    g_assert(evaluator->tester.failure);
    return ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE, "%s",
                              evaluator->tester.failure);
}

void ks_evaluator_filter_new_tuples(ks_evaluator *evaluator, ks_tuple_visitor filter, void *data)
{
    g_assert(!evaluator->outcomes);
    evaluator->filter = evaluator->graph->arrival_count ? filter : NULL;
    evaluator->filter_data = data;
}
