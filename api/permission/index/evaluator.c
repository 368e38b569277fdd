/*
 * A goal is the question "does the user have this relation on this object?". The evaluator answers
 * it by recursion over the model's rules, and remembers the outcome of each goal.
 *
 * Two things can leave a goal undecided: it is met again while it is being evaluated, or the
 * recursion is too deep to go on. Such a goal becomes pending, as does each goal that needs its
 * outcome. Once the recursion has returned, finish_pending() works through them from a queue, and
 * evaluates a goal again whenever one that it needs has been decided. The stack is therefore
 * bounded at any depth of tuples. Because each goal is decided only once, the time is polynomial.
 */
#include "api/permission/index/evaluator.h"

#include <string.h>

#include "api/permission/index/cycles.h"
#include "api/permission/index/reverse_walk.h"

/* No new goal is begun under this many nested rules, so a check needs little stack. */
enum { MAX_RECURSION = 200 };

/* In this order, a union is the greatest of its parts and an intersection is the least. */
typedef enum { NOT_SEEN, NO, UNDECIDED, YES } outcome;

static const outcome opposite[] = {[NO] = YES, [UNDECIDED] = UNDECIDED, [YES] = NO};

typedef struct {
    const ks_relation *relation;
    ks_node object;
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

struct ks_evaluator {
    const ks_graph *graph;
    ks_graph_user user;
    ks_tuple_visitor filter;
    void *filter_data;
    GHashTable *outcomes; /* This maps goals to outcomes. It is NULL until the first hop. */
    pending_goals *pending;
    char user_id[];
};

/* This is what the rules of one goal share. */
typedef struct {
    ks_node object;
    const ks_block *edges;
    gpointer dependent; /* This goal waits for any undecided goal that is met. It may be NULL. */
} scope;

static outcome evaluate_rule(ks_evaluator *e, const ks_rule *rule, const scope *at, int depth);

static outcome evaluate_relation(ks_evaluator *e, const ks_relation *relation, const scope *at,
                                 int depth)
{
    /* The userset group:1#member is always a member of group:1. */
    if (at->object == e->user.node && relation->name == e->user.form.relation)
        return YES;
    return evaluate_rule(e, &relation->rule, at, depth);
}

static outcome evaluate_object(ks_evaluator *e, const ks_relation *relation, ks_node object,
                               gpointer dependent, int depth)
{
    scope at = {object, ks_edges_of(&e->graph->forward, object), dependent};
    return evaluate_relation(e, relation, &at, depth);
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
    gpointer key = ks_goal(object, relation->name);
    pending_goal *goal = g_hash_table_lookup(e->pending->by_goal, key);
    if (!goal) {
        goal = g_new(pending_goal, 1);
        *goal = (pending_goal){.relation = relation, .object = object};
        g_hash_table_insert(e->pending->by_goal, key, goal);
        g_ptr_array_add(e->pending->recent, goal);
    }
    return goal;
}

static gpointer key_of(const pending_goal *goal)
{
    return ks_goal(goal->object, goal->relation->name);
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

static outcome evaluate_goal(ks_evaluator *e, const ks_relation *relation, ks_node object,
                             gpointer dependent, int depth)
{
    if (!e->outcomes)
        e->outcomes = g_hash_table_new(ks_goal_hash, NULL);
    gpointer key = ks_goal(object, relation->name);
    outcome result = outcome_of(e, key);
    bool must_postpone = false;
    if (result == NOT_SEEN) {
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

static bool passes_filter(const ks_evaluator *e, ks_node object, uint64_t edge)
{
    if (!e->filter)
        return true;
    ks_tuple tuple = ks_forward_tuple(object, edge);
    return !ks_graph_arrival(e->graph, &tuple) || e->filter(&tuple, e->filter_data);
}

static bool has_tuple(const ks_evaluator *e, const ks_relation *relation, const scope *at,
                      ks_node user, ks_user_form form)
{
    uint64_t edge = ks_edge(at->object, relation->name, form.relation, user);
    return ks_relation_admits(relation, form) && ks_tree_has(at->edges, edge) &&
           passes_filter(e, at->object, edge);
}

/*
 * Evaluates `inherited` on each object that the tuples of `relation` name. If `inherited` is 0, it
 * evaluates each userset that they name instead.
 */
static outcome evaluate_hops(ks_evaluator *e, const ks_relation *relation, ks_name inherited,
                             const scope *at, int depth)
{
    uint64_t first_userset = ks_edge(at->object, relation->name, 1, 0);
    ks_tree_iter edges;
    if (inherited)
        ks_tree_iter_start(&edges, at->edges, ks_edge(at->object, relation->name, 0, 0),
                           first_userset - 1);
    else
        ks_tree_iter_start(&edges, at->edges, first_userset,
                           ks_last_edge(at->object, relation->name));

    outcome best = NO;
    for (uint64_t edge; best != YES && ks_tree_iter_next(&edges, &edge);) {
        ks_node user = (ks_node)edge;
        ks_user_form form = {ks_graph_node_type(e->graph, user), ks_edge_minor(edge), false};
        const ks_relation *next =
            ks_model_relation(e->graph->model, form.type, inherited ? inherited : form.relation);
        if (next && ks_relation_admits(relation, form) && passes_filter(e, at->object, edge)) {
            outcome result = evaluate_goal(e, next, user, at->dependent, depth);
            best = MAX(best, result);
        }
    }
    return best;
}

static outcome evaluate_direct(ks_evaluator *e, const ks_relation *relation, const scope *at,
                               int depth)
{
    const ks_graph_user *user = &e->user;
    ks_user_form wildcard = {.type = user->form.type, .wildcard = true};
    if (has_tuple(e, relation, at, user->node, user->form) ||
        (user->wildcard && has_tuple(e, relation, at, user->wildcard, wildcard)))
        return YES;
    return relation->has_usersets ? evaluate_hops(e, relation, 0, at, depth) : NO;
}

static outcome evaluate_operator(ks_evaluator *e, const ks_rule *rule, const scope *at, int depth)
{
    bool is_union = rule->kind == KS_RULE_UNION;
    outcome decisive = is_union ? YES : NO, result = opposite[decisive];
    for (size_t i = 0; i < rule->child_count && result != decisive; i++) {
        outcome part = evaluate_rule(e, &rule->children[i], at, depth);
        if (rule->kind == KS_RULE_DIFFERENCE && i == 1)
            part = opposite[part];
        result = is_union ? MAX(result, part) : MIN(result, part);
    }
    return result;
}

static outcome evaluate_rule(ks_evaluator *e, const ks_rule *rule, const scope *at, int depth)
{
    if (rule->kind == KS_RULE_DIRECT)
        return evaluate_direct(e, rule->relation, at, depth + 1);
    if (rule->kind == KS_RULE_FROM)
        return evaluate_hops(e, rule->relation, rule->inherited, at, depth + 1);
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
        if (outcome_of(e, key) == UNDECIDED)
            record_outcome(e, key, evaluate_object(e, goal->relation, goal->object, dependent, 0));
    }
}

static ks_cycle_handling handling_of(ks_evaluator *e, const ks_relation *relation)
{
    GHashTable *cache = e->pending->handlings;
    ks_cycle_handling handling = GPOINTER_TO_UINT(g_hash_table_lookup(cache, relation));
    if (!handling) {
        handling = ks_cycle_handling_of(e->graph->model, relation, e->user.form);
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
    g_assert(e->pending);
    evaluate_queue(e);
    close_cycles(e, KS_CYCLE_SKIPPED);
    close_cycles(e, KS_CYCLE_SEARCHED);
    g_ptr_array_set_size(e->pending->recent, 0);
}

/* The object's own outcome is not remembered, because a scan asks about very many, once each. */
static ks_verdict decide(ks_evaluator *e, ks_name type, ks_name name, ks_node object)
{
    const ks_relation *relation = ks_model_relation(e->graph->model, type, name);
    if (!relation || !object)
        return KS_DENIED;
    outcome result = evaluate_object(e, relation, object, NULL, 0);
    if (result == UNDECIDED) {
        finish_pending(e);
        result = evaluate_object(e, relation, object, NULL, 0);
    }
    return result == YES ? KS_ALLOWED : KS_DENIED;
}

ks_verdict ks_evaluator_check(ks_evaluator *evaluator, ks_name relation, ks_node object)
{
    return decide(evaluator, ks_graph_node_type(evaluator->graph, object), relation, object);
}

ks_verdict ks_evaluator_check_id(ks_evaluator *evaluator, ks_name type, ks_name relation,
                                 const char *id)
{
    const ks_graph_user *user = &evaluator->user;
    bool is_user_itself = type == user->form.type && strcmp(id, evaluator->user_id) == 0;
    return decide(evaluator, type, relation,
                  is_user_itself ? user->node : ks_graph_node(evaluator->graph, type, id));
}

static bool find_candidates(const ks_evaluator *e, ks_name type, ks_name name, size_t cap,
                            GArray *nodes)
{
    const ks_relation *relation = ks_model_relation(e->graph->model, type, name);
    return !relation || ks_reverse_walk(&e->user, e->graph, relation, cap, nodes);
}

bool ks_evaluator_candidates(ks_evaluator *evaluator, ks_name type, ks_name relation, size_t cap,
                             GArray *nodes)
{
    guint first = nodes->len;
    if (!find_candidates(evaluator, type, relation, cap, nodes))
        return false;
    /* A userset that no tuple mentions can be its own candidate, but has no node to return. */
    for (guint i = first; evaluator->user.node == KS_LAST_NODE && i < nodes->len; i++)
        if (g_array_index(nodes, ks_node, i) == KS_LAST_NODE)
            g_array_remove_index_fast(nodes, i);
    return true;
}

bool ks_evaluator_candidate_ids(ks_evaluator *evaluator, ks_name type, ks_name relation, size_t cap,
                                GPtrArray *ids)
{
    g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(ks_node));
    if (!find_candidates(evaluator, type, relation, cap, nodes))
        return false;
    for (guint i = 0; i < nodes->len; i++) {
        const char *id = ks_graph_node_id(evaluator->graph, g_array_index(nodes, ks_node, i));
        g_ptr_array_add(ids, id ? (char *)id : evaluator->user_id);
    }
    return true;
}

static bool report_undefined_user(const ks_graph *graph, const ks_reference *user, GError **error)
{
    g_autofree char *type = g_strndup(user->type.start, user->type.length);
    return ks_graph_defines(graph, type, user->relation.length ? user->relation.start : NULL,
                            error);
}

ks_evaluator *ks_evaluator_new(const ks_graph *graph, const char *user, GError **error)
{
    ks_reference parts;
    if (!ks_parse_user(user, &parts, error))
        return NULL;
    ks_user_form form = {ks_graph_find_name(graph, parts.type),
                         ks_graph_find_name(graph, parts.relation), ks_is_wildcard(parts.id)};
    if (parts.relation.length ? !ks_model_relation(graph->model, form.type, form.relation)
                              : !ks_model_has_type(graph->model, form.type)) {
        report_undefined_user(graph, &parts, error);
        return NULL;
    }

    ks_evaluator *evaluator = g_malloc0(sizeof *evaluator + parts.id.length + 1);
    memcpy(evaluator->user_id, parts.id.start, parts.id.length);
    ks_node node = ks_graph_node(graph, form.type, evaluator->user_id);
    evaluator->graph = graph;
    evaluator->user = (ks_graph_user){
        .form = form,
        .node = node ? node : KS_LAST_NODE,
        .wildcard = form.relation || form.wildcard ? 0 : ks_graph_node(graph, form.type, "*"),
    };
    return evaluator;
}

void ks_evaluator_free(ks_evaluator *evaluator)
{
    if (!evaluator)
        return;
    g_clear_pointer(&evaluator->outcomes, g_hash_table_unref);
    g_clear_pointer(&evaluator->pending, pending_goals_free);
    g_free(evaluator);
}

void ks_evaluator_filter_new_tuples(ks_evaluator *evaluator, ks_tuple_visitor filter, void *data)
{
    g_assert(!evaluator->outcomes);
    evaluator->filter = evaluator->graph->arrival_count ? filter : NULL;
    evaluator->filter_data = data;
}
