/*
 * Walks the tuples backwards, from a user to the objects within its reach. Subtractions are left
 * out, and so are all parts of an intersection but one, so the walk finds too much and never too
 * little.
 */
#include "api/permission/index/reverse_walk.h"

enum {
    WORK_PER_RESULT = 8, /* the tuples that a walk may read: groups and folders count too */
    SPARE_WORK = 1024,
    MAX_CHOICES = 3,
};

/* One way in which being `from` leads to having the relation `to`. */
typedef struct {
    ks_user_form from;
    ks_name relation, user_relation; /* of the tuples to cross; no relation: stay on the object */
    const ks_relation *to;
} step;

typedef struct {
    ks_node node;
    ks_user_form form;
} position;

typedef struct {
    const ks_graph *graph;
    size_t choice, choices; /* the part of each intersection to follow; the most that one has */
    GPtrArray *relations;   /* the target, then all that lead to it */
    GArray *steps;
    bool goes_past_target; /* as where a folder passes it on to those within */
    GArray *queue;
    GHashTable *seen;
    GArray *found;
    size_t room, work;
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

static void plan(walk *w, const ks_relation *to, const ks_rule *rule)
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
            plan(w, to, &rule->children[i]);
        break;
    case KS_RULE_INTERSECTION:
        w->choices = MAX(w->choices, rule->child_count);
        plan(w, to, &rule->children[MIN(w->choice, rule->child_count - 1)]);
        break;
    case KS_RULE_DIFFERENCE:
        plan(w, to, &rule->children[0]);
        break;
    }
}

static bool arrive(walk *w, ks_node node, ks_user_form form)
{
    if (!g_hash_table_add(w->seen, ks_goal(node, form.relation)))
        return true;
    bool is_found = is_target(w, form);
    if (!is_found || w->goes_past_target)
        g_array_append_vals(w->queue, &(position){node, form}, 1);
    if (!is_found)
        return true;
    g_array_append_val(w->found, node);
    return w->room-- > 0;
}

static bool take(walk *w, const step *next, ks_node node)
{
    ks_user_form form = form_of(next->to);
    if (!next->relation)
        return arrive(w, node, form);

    uint64_t first = ks_edge(node, next->user_relation, next->relation, 0);
    ks_tree_iter range;
    ks_tree_iter_start(&range, ks_edges_of(&w->graph->reverse, node), first, first | KS_LAST_NODE);
    for (uint64_t edge; ks_tree_iter_next(&range, &edge);) {
        ks_node object = (ks_node)edge;
        if (w->work-- == 0 ||
            (ks_graph_node_type(w->graph, object) == form.type && !arrive(w, object, form)))
            return false;
    }
    return true;
}

/* Where a step leads only to another relation on the same object, it goes straight on. */
static void straighten(walk *w, step *taken)
{
    const ks_relation *target = w->relations->pdata[0];
    for (guint hops = 0; taken->to != target && hops < w->relations->len; hops++) {
        ks_user_form form = form_of(taken->to);
        const step *only = NULL;
        for (guint i = 0; i < w->steps->len; i++) {
            const step *next = &g_array_index(w->steps, step, i);
            if (ks_same_form(next->from, form) && (only || next->relation))
                return;
            only = ks_same_form(next->from, form) ? next : only;
        }
        if (!only)
            return;
        taken->to = only->to;
    }
}

static bool explore(walk *w, const ks_graph_user *asked)
{
    for (guint i = 0; i < w->relations->len; i++) {
        const ks_relation *relation = w->relations->pdata[i];
        plan(w, relation, &relation->rule);
    }
    for (guint i = 0; i < w->steps->len; i++) {
        step *each = &g_array_index(w->steps, step, i);
        straighten(w, each);
        w->goes_past_target |= is_target(w, each->from);
    }
    if (asked->wildcard)
        arrive(w, asked->wildcard, (ks_user_form){asked->form.type, 0, true});
    if (!arrive(w, asked->node, asked->form))
        return false;

    for (guint head = 0; head < w->queue->len; head++) {
        position at = g_array_index(w->queue, position, head);
        for (guint i = 0; i < w->steps->len; i++) {
            const step *next = &g_array_index(w->steps, step, i);
            if (ks_same_form(next->from, at.form) && !take(w, next, at.node))
                return false;
        }
    }
    return true;
}

bool ks_reverse_walk(const ks_graph_user *asked, const ks_graph *graph, const ks_relation *target,
                     size_t cap, GArray *nodes)
{
    guint first = nodes->len;
    for (size_t choice = 0, choices = 1; choice < MIN(choices, MAX_CHOICES); choice++) {
        g_autoptr(GPtrArray) relations = g_ptr_array_new();
        g_autoptr(GArray) steps = g_array_sized_new(false, false, sizeof(step), 32);
        g_autoptr(GArray) queue = g_array_sized_new(false, false, sizeof(position), 64);
        g_autoptr(GHashTable) seen = g_hash_table_new(ks_goal_hash, NULL);
        g_ptr_array_add(relations, (gpointer)target);
        walk w = {
            .graph = graph,
            .choice = choice,
            .relations = relations,
            .steps = steps,
            .queue = queue,
            .seen = seen,
            .found = nodes,
            .room = cap,
            .work = MIN(cap, UINT32_MAX) * WORK_PER_RESULT + SPARE_WORK,
        };
        if (explore(&w, asked))
            return true;
        g_array_set_size(nodes, first);
        choices = w.choices;
    }
    return false;
}
