/*
 * The walk ignores the right side of each `but not`, and follows only one part of each `and`. It
 * may therefore find objects that a check denies, but it never misses one that a check allows.
 */
#include "api/permission/index/reverse_walk.h"

enum {
    /* A walk may read more tuples than it has results, because it crosses groups and folders. */
    TUPLES_PER_RESULT = 8,
    EXTRA_TUPLES = 1024,
    /* A walk that finds too much is tried again along another part of each intersection. */
    MAX_ATTEMPTS = 3,
};

/* A step is one way in which a user of the form `from` gets the relation `to`. */
typedef struct {
    ks_user_form from;
    /* The step crosses tuples with these names. If `relation` is 0, it stays on the object. */
    ks_name relation, user_relation;
    const ks_relation *to;
} step;

typedef struct {
    ks_node node;
    ks_user_form form;
} position;

typedef struct {
    const ks_graph *graph;
    size_t part;          /* The walk follows this part of each intersection. */
    size_t max_parts;     /* The widest intersection that it has met has this many parts. */
    GPtrArray *relations; /* The target comes first, and then each relation that leads to it. */
    GArray *steps;
    bool goes_past_target; /* The target leads on, as from a folder to its subfolders. */
    GArray *queue;
    GHashTable *seen;
    GArray *found;
    size_t results_left, tuples_left;
} walk;

static ks_user_form form_of(const ks_relation *relation)
{
    return (ks_user_form){relation->type, relation->name, false};
}

static bool is_target(const walk *w, ks_user_form form)
{
    return ks_same_form(form, form_of(w->relations->pdata[0]));
}

static void add_step(walk *w, step next)
{
    const ks_relation *source =
        ks_model_relation(w->graph->model, next.from.type, next.from.relation);
    if (next.from.relation && !source)
        return;
    g_array_append_val(w->steps, next);
    if (source && !g_ptr_array_find(w->relations, source, NULL))
        g_ptr_array_add(w->relations, (gpointer)source);
}

static void add_steps_for_rule(walk *w, const ks_relation *to, const ks_rule *rule)
{
    const ks_relation *via = rule->relation;
    switch (rule->kind) {
    case KS_RULE_DIRECT:
        for (size_t i = 0; i < via->form_count; i++)
            add_step(w, (step){via->forms[i], via->name, via->forms[i].relation, to});
        break;
    case KS_RULE_COMPUTED:
        add_step(w, (step){.from = form_of(via), .to = to});
        break;
    case KS_RULE_FROM:
        for (size_t i = 0; i < via->form_count; i++)
            add_step(w, (step){{via->forms[i].type, rule->inherited, false}, via->name, 0, to});
        break;
    case KS_RULE_UNION:
        for (size_t i = 0; i < rule->child_count; i++)
            add_steps_for_rule(w, to, &rule->children[i]);
        break;
    case KS_RULE_INTERSECTION:
        w->max_parts = MAX(w->max_parts, rule->child_count);
        add_steps_for_rule(w, to, &rule->children[MIN(w->part, rule->child_count - 1)]);
        break;
    case KS_RULE_DIFFERENCE:
        add_steps_for_rule(w, to, &rule->children[0]);
        break;
    }
}

/* This and the functions that call it return false when the walk has exceeded its limits. */
static bool visit(walk *w, ks_node node, ks_user_form form)
{
    if (!g_hash_table_add(w->seen, ks_goal(node, form.relation)))
        return true;
    bool is_found = is_target(w, form);
    if (!is_found || w->goes_past_target)
        g_array_append_vals(w->queue, &(position){node, form}, 1);
    if (!is_found)
        return true;
    g_array_append_val(w->found, node);
    return w->results_left-- > 0;
}

static bool take_step(walk *w, const step *next, ks_node node)
{
    ks_user_form form = form_of(next->to);
    if (!next->relation)
        return visit(w, node, form);

    uint64_t first = ks_edge(node, next->user_relation, next->relation, 0);
    ks_tree_iter iter;
    ks_tree_iter_start(&iter, ks_edges_of(&w->graph->reverse, node), first, first | KS_LAST_NODE);
    for (uint64_t edge; ks_tree_iter_next(&iter, &edge);) {
        ks_node object = (ks_node)edge;
        if (w->tuples_left-- == 0 ||
            (ks_graph_node_type(w->graph, object) == form.type && !visit(w, object, form)))
            return false;
    }
    return true;
}

/*
 * If a step's relation leads only to another relation on the same object, the step is pointed at
 * that one. The walk then visits each object once instead of once for each relation between.
 */
static void skip_computed_relations(walk *w, step *shortened)
{
    const ks_relation *target = w->relations->pdata[0];
    for (guint hops = 0; shortened->to != target && hops < w->relations->len; hops++) {
        ks_user_form form = form_of(shortened->to);
        const step *only = NULL;
        for (guint i = 0; i < w->steps->len; i++) {
            const step *next = &g_array_index(w->steps, step, i);
            if (ks_same_form(next->from, form) && (only || next->relation))
                return;
            only = ks_same_form(next->from, form) ? next : only;
        }
        if (!only)
            return;
        shortened->to = only->to;
    }
}

static bool run_walk(walk *w, const ks_graph_user *user)
{
    for (guint i = 0; i < w->relations->len; i++) {
        const ks_relation *relation = w->relations->pdata[i];
        add_steps_for_rule(w, relation, &relation->rule);
    }
    for (guint i = 0; i < w->steps->len; i++) {
        step *each = &g_array_index(w->steps, step, i);
        skip_computed_relations(w, each);
        w->goes_past_target |= is_target(w, each->from);
    }
    /* A wildcard has no relation, so it is never a result and cannot exceed a limit. */
    if (user->wildcard)
        visit(w, user->wildcard, (ks_user_form){user->form.type, 0, true});
    if (!visit(w, user->node, user->form))
        return false;

    for (guint head = 0; head < w->queue->len; head++) {
        position at = g_array_index(w->queue, position, head);
        for (guint i = 0; i < w->steps->len; i++) {
            const step *next = &g_array_index(w->steps, step, i);
            if (ks_same_form(next->from, at.form) && !take_step(w, next, at.node))
                return false;
        }
    }
    return true;
}

bool ks_reverse_walk(const ks_graph_user *user, const ks_graph *graph, const ks_relation *target,
                     size_t cap, GArray *nodes)
{
    g_assert(g_array_get_element_size(nodes) == sizeof(ks_node));
    guint first = nodes->len;
    for (size_t part = 0, part_count = 1; part < MIN(part_count, MAX_ATTEMPTS); part++) {
        g_autoptr(GPtrArray) relations = g_ptr_array_new();
        g_autoptr(GArray) steps = g_array_sized_new(false, false, sizeof(step), 32);
        g_autoptr(GArray) queue = g_array_sized_new(false, false, sizeof(position), 64);
        g_autoptr(GHashTable) seen = g_hash_table_new(ks_goal_hash, NULL);
        g_ptr_array_add(relations, (gpointer)target);
        walk w = {
            .graph = graph,
            .part = part,
            .relations = relations,
            .steps = steps,
            .queue = queue,
            .seen = seen,
            .found = nodes,
            .results_left = cap,
            .tuples_left = MIN(cap, UINT32_MAX) * TUPLES_PER_RESULT + EXTRA_TUPLES,
        };
        if (run_walk(&w, user))
            return true;
        g_array_set_size(nodes, first);
        part_count = w.max_parts;
    }
    return false;
}
