#include "api/permission/index/evaluator.h"

#include <string.h>

#include "api/permission/index/reverse_walk.h"

enum {
    MAX_HOPS = 25,     /* from object to object: OpenFGA's default */
    MAX_NESTING = 500, /* of rules, which bounds the stack */
};

/*
 * In this order, a union is the greatest of its parts and an intersection the least. LOOP is a no
 * that came of meeting a goal again while working on it; as in OpenFGA, its opposite is no as well.
 */
typedef enum { NO, LOOP, TOO_DEEP, YES } outcome;

static const outcome opposite[] = {[NO] = YES, [LOOP] = LOOP, [TOO_DEEP] = TOO_DEEP, [YES] = NO};

struct ks_evaluator {
    const ks_graph *graph;
    ks_graph_user asked;
    ks_tuple_visitor counts;
    void *counts_data;
    GHashTable *memo;     /* goal -> outcome and the hops at which it was found; made on demand */
    GPtrArray *tentative; /* the goals whose outcome rests on one that is still being worked on */
    GPtrArray *cut;       /* the goals that were met at max_hops */
    unsigned max_hops;
    int nesting;
    char id[]; /* the subject's */
};

typedef struct {
    ks_node object;
    const ks_block *edges;
    unsigned hops;
} place;

static outcome evaluate(ks_evaluator *e, const ks_rule *rule, const place *at);

static outcome resolve(ks_evaluator *e, const ks_relation *relation, const place *at)
{
    if (at->object == e->asked.node && relation->name == e->asked.form.relation)
        return YES;
    return evaluate(e, &relation->rule, at);
}

static outcome resolve_on(ks_evaluator *e, const ks_relation *relation, ks_node object,
                          unsigned hops)
{
    return resolve(e, relation, &(place){object, ks_edges_of(&e->graph->forward, object), hops});
}

static void remember(ks_evaluator *e, gpointer goal, outcome result, unsigned hops)
{
    g_hash_table_insert(e->memo, goal, GUINT_TO_POINTER((hops + 1) << 2 | result));
}

/* False if the goal is new, or was too deep only because it was met further down. */
static bool recall(const ks_evaluator *e, gpointer goal, unsigned hops, outcome *result)
{
    unsigned entry = GPOINTER_TO_UINT(g_hash_table_lookup(e->memo, goal));
    *result = entry & 3;
    return entry && (*result != TOO_DEEP || hops + 1 >= entry >> 2);
}

/* Forgets what was concluded, since `first`, on the assumption that a goal would be a LOOP. */
static void retract(ks_evaluator *e, guint first, outcome actual)
{
    guint kept = first;
    for (guint i = first; i < e->tentative->len; i++) {
        gpointer goal = e->tentative->pdata[i];
        outcome result;
        if (!recall(e, goal, e->max_hops, &result) || result == YES || result == NO)
            continue;
        if (result == TOO_DEEP && actual == TOO_DEEP)
            e->tentative->pdata[kept++] = goal;
        else
            g_hash_table_remove(e->memo, goal);
    }
    g_ptr_array_set_size(e->tentative, kept);
}

/*
 * A goal is a LOOP while it is being worked on, and what follows from that is kept until it proves
 * wrong. As a goal can be settled only once, no tangle of tuples takes exponential time.
 */
static outcome resolve_once(ks_evaluator *e, const ks_relation *relation, ks_node object,
                            unsigned hops)
{
    if (!e->memo) {
        e->memo = g_hash_table_new(ks_goal_hash, NULL);
        e->tentative = g_ptr_array_new();
        e->cut = g_ptr_array_new();
    }
    gpointer goal = ks_goal(object, relation->name);
    outcome result;
    if (recall(e, goal, hops, &result))
        return result;
    if (hops >= e->max_hops) {
        g_ptr_array_add(e->cut, goal);
        return TOO_DEEP;
    }

    guint first = e->tentative->len;
    remember(e, goal, LOOP, hops);
    result = resolve_on(e, relation, object, hops);
    if (result != LOOP) {
        retract(e, first, result);
        remember(e, goal, result, hops);
    }
    if (result == LOOP || result == TOO_DEEP)
        g_ptr_array_add(e->tentative, goal);
    return result;
}

static bool passes_filter(const ks_evaluator *e, ks_node object, uint64_t edge)
{
    if (!e->counts)
        return true;
    ks_tuple tuple = ks_forward_tuple(object, edge);
    return !ks_graph_arrival(e->graph, &tuple) || e->counts(&tuple, e->counts_data);
}

static bool is_named(const ks_evaluator *e, const ks_relation *relation, const place *at,
                     ks_node user, ks_user_form form)
{
    uint64_t edge = ks_edge(at->object, relation->name, form.relation, user);
    return ks_relation_admits(relation, form) && ks_tree_has(at->edges, edge) &&
           passes_filter(e, at->object, edge);
}

/* Hops to `inherited` on each plain user of `relation`, or if that is 0, to each userset. */
static outcome follow(ks_evaluator *e, const ks_relation *relation, ks_name inherited,
                      const place *at)
{
    uint64_t usersets = ks_edge(at->object, relation->name, 1, 0);
    ks_tree_iter range;
    if (inherited)
        ks_tree_iter_start(&range, at->edges, ks_edge(at->object, relation->name, 0, 0),
                           usersets - 1);
    else
        ks_tree_iter_start(&range, at->edges, usersets, ks_last_edge(at->object, relation->name));

    outcome best = NO;
    for (uint64_t edge; best != YES && ks_tree_iter_next(&range, &edge);) {
        ks_node user = (ks_node)edge;
        ks_user_form form = {ks_graph_node_type(e->graph, user), ks_edge_minor(edge), false};
        const ks_relation *next =
            ks_model_relation(e->graph->model, form.type, inherited ? inherited : form.relation);
        if (next && ks_relation_admits(relation, form) && passes_filter(e, at->object, edge)) {
            outcome result = resolve_once(e, next, user, at->hops + 1);
            best = MAX(best, result);
        }
    }
    return best;
}

static outcome evaluate_direct(ks_evaluator *e, const ks_relation *relation, const place *at)
{
    const ks_graph_user *asked = &e->asked;
    ks_user_form anyone = {.type = asked->form.type, .wildcard = true};
    if (is_named(e, relation, at, asked->node, asked->form) ||
        (asked->wildcard && is_named(e, relation, at, asked->wildcard, anyone)))
        return YES;
    return relation->has_usersets ? follow(e, relation, 0, at) : NO;
}

static outcome evaluate_operator(ks_evaluator *e, const ks_rule *rule, const place *at)
{
    bool any = rule->kind == KS_RULE_UNION;
    outcome decisive = any ? YES : NO, result = opposite[decisive];
    for (size_t i = 0; i < rule->child_count && result != decisive; i++) {
        outcome part = evaluate(e, &rule->children[i], at);
        if (rule->kind == KS_RULE_DIFFERENCE && i == 1)
            part = opposite[part];
        result = any ? MAX(result, part) : MIN(result, part);
    }
    return result;
}

static outcome evaluate(ks_evaluator *e, const ks_rule *rule, const place *at)
{
    if (e->nesting == MAX_NESTING)
        return TOO_DEEP;
    e->nesting++;
    outcome result;
    if (rule->kind == KS_RULE_DIRECT)
        result = evaluate_direct(e, rule->relation, at);
    else if (rule->kind == KS_RULE_FROM)
        result = follow(e, rule->relation, rule->inherited, at);
    else if (rule->kind != KS_RULE_COMPUTED)
        result = evaluate_operator(e, rule, at);
    else if (rule->relation->needs_memo)
        result = resolve_once(e, rule->relation, at->object, at->hops);
    else
        result = resolve(e, rule->relation, at);
    e->nesting--;
    return result;
}

/* Whether the limit was reached only by detours: all that it cut off was also found nearer. */
static bool only_detoured(const ks_evaluator *e)
{
    for (guint i = 0; e->cut && i < e->cut->len; i++)
        if (!g_hash_table_contains(e->memo, e->cut->pdata[i]))
            return false;
    return e->cut && e->cut->len;
}

/* The object itself is not remembered: a scan asks about each once, and about very many. */
static ks_verdict decide(ks_evaluator *e, ks_name type, ks_name name, ks_node object)
{
    const ks_relation *relation = ks_model_relation(e->graph->model, type, name);
    if (!relation || !object)
        return KS_DENIED;
    outcome result = resolve_on(e, relation, object, 0);
    if (result == TOO_DEEP && only_detoured(e)) {
        g_hash_table_remove_all(e->memo);
        e->max_hops = MAX_NESTING;
        result = resolve_on(e, relation, object, 0);
        e->max_hops = MAX_HOPS;
        g_ptr_array_set_size(e->cut, 0);
    }
    if (e->tentative && e->tentative->len)
        g_ptr_array_set_size(e->tentative, 0);
    return result == YES ? KS_ALLOWED : result == TOO_DEEP ? KS_UNKNOWN : KS_DENIED;
}

ks_verdict ks_evaluator_check(ks_evaluator *evaluator, ks_name relation, ks_node object)
{
    return decide(evaluator, ks_graph_node_type(evaluator->graph, object), relation, object);
}

ks_verdict ks_evaluator_check_id(ks_evaluator *evaluator, ks_name type, ks_name relation,
                                 const char *id)
{
    const ks_graph_user *asked = &evaluator->asked;
    bool is_asked_user = type == asked->form.type && strcmp(id, evaluator->id) == 0;
    return decide(evaluator, type, relation,
                  is_asked_user ? asked->node : ks_graph_node(evaluator->graph, type, id));
}

static bool find_candidates(const ks_evaluator *e, ks_name type, ks_name name, size_t cap,
                            GArray *nodes)
{
    const ks_relation *relation = ks_model_relation(e->graph->model, type, name);
    return !relation || ks_reverse_walk(&e->asked, e->graph, relation, cap, nodes);
}

bool ks_evaluator_candidates(ks_evaluator *evaluator, ks_name type, ks_name relation, size_t cap,
                             GArray *nodes)
{
    guint first = nodes->len;
    if (!find_candidates(evaluator, type, relation, cap, nodes))
        return false;
    for (guint i = first; evaluator->asked.node == KS_LAST_NODE && i < nodes->len; i++)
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
        g_ptr_array_add(ids, id ? (char *)id : evaluator->id);
    }
    return true;
}

static bool explain_unknown(const ks_graph *graph, const ks_reference *user, GError **error)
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
        explain_unknown(graph, &parts, error);
        return NULL;
    }

    ks_evaluator *evaluator = g_malloc0(sizeof *evaluator + parts.id.length + 1);
    memcpy(evaluator->id, parts.id.start, parts.id.length);
    ks_node node = ks_graph_node(graph, form.type, evaluator->id);
    evaluator->graph = graph;
    evaluator->max_hops = MAX_HOPS;
    evaluator->asked = (ks_graph_user){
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
    g_clear_pointer(&evaluator->memo, g_hash_table_unref);
    g_clear_pointer(&evaluator->tentative, g_ptr_array_unref);
    g_clear_pointer(&evaluator->cut, g_ptr_array_unref);
    g_free(evaluator);
}

void ks_evaluator_filter_new_tuples(ks_evaluator *evaluator, ks_tuple_visitor counts, void *data)
{
    evaluator->counts = evaluator->graph->arrival_count ? counts : NULL;
    evaluator->counts_data = data;
}
