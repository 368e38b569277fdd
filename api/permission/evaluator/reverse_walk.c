/*
 * The walk ignores the right side of each `but not`, and follows only one part of each `and`. It
 * may therefore find objects that a check denies, but it never misses one that a check allows.
 *
 * What allows a row is then one chain of tuples from the row to the user. If no row relation is in
 * the chain, the walk arrives at the row's object. Otherwise it arrives at the user of the last
 * one, even if the chain has left the row and come back to it before that.
 */
#include "api/permission/evaluator/reverse_walk.h"

enum {
    /* A walk may read more tuples than it has results, because it crosses groups and folders. */
    TUPLES_PER_RESULT = 8,
    EXTRA_TUPLES = 1024,
    /* Types may share a relation's name. Passing another type's tuple is this many times cheaper.
     */
    TUPLE_COST = 8,
    /* A walk is tried along this many parts of each intersection. */
    MAX_ATTEMPTS = 3,
};

/* A stage is a form of user that the walk can arrive at, such as folder#viewer. */
typedef struct {
    ks_user_form form;
    bool is_row;         /* Its objects are the rows, which lack the tuples of row relations. */
    unsigned results;    /* It has a bit for each array of results that its nodes belong in. */
    unsigned first_step; /* This and `next` count from 1, so that 0 ends the list. */
} stage;

/* A step is one way in which a user of one stage gets the relation of the stage `to`. */
typedef struct {
    /* The step crosses tuples with these names. If `relation` is 0, it stays on the object. */
    ks_name relation, user_relation;
    unsigned to;
    unsigned next;
} step;

typedef struct {
    ks_node node;
    unsigned stage;
} position;

typedef struct {
    const ks_overlay *overlay;
    const ks_graph_question *question;
    size_t part;      /* The walk follows this part of each intersection. */
    size_t max_parts; /* The widest intersection that it has met has this many parts. */
    GArray *stages;   /* The question's relation comes first. */
    GArray *steps;
    unsigned used_results;
    unsigned shared_results; /* Several stages add to these, so they could get a node twice. */
    ks_node constants[KS_MAX_ROW_IDS];
    bool allows_any_row;
    GArray *queue;
    GHashTable *seen;
    GArray *found[KS_MAX_ROW_IDS];
    size_t results_left;
    int64_t budget;
} walk;

static stage *stage_at(const walk *w, unsigned index)
{
    return &g_array_index(w->stages, stage, index);
}

static step *step_at(const walk *w, unsigned number)
{
    return number ? &g_array_index(w->steps, step, number - 1) : NULL;
}

static ks_user_form form_of(const ks_relation *relation)
{
    return (ks_user_form){relation->type, relation->name, false};
}

/* Adds the stage if it is new. */
static unsigned stage_for(walk *w, ks_user_form form, bool is_row)
{
    for (guint i = 0; i < w->stages->len; i++)
        if (ks_same_form(stage_at(w, i)->form, form) && stage_at(w, i)->is_row == is_row)
            return i;
    g_array_append_vals(w->stages, &(stage){.form = form, .is_row = is_row}, 1);
    return w->stages->len - 1;
}

static void add_step(walk *w, unsigned from, step added)
{
    added.next = stage_at(w, from)->first_step;
    g_array_append_val(w->steps, added);
    stage_at(w, from)->first_step = w->steps->len;
}

static void add_result(walk *w, unsigned from, size_t index)
{
    unsigned bit = 1u << index;
    w->shared_results |= w->used_results & bit & ~stage_at(w, from)->results;
    w->used_results |= bit;
    stage_at(w, from)->results |= bit;
}

/* Turns the form of a tuple's user into the form that the rule asks for, if it can lead on. */
static bool find_source(const walk *w, const ks_rule *rule, ks_user_form *form)
{
    if (rule->kind == KS_RULE_DIRECT)
        return true;
    *form = (ks_user_form){form->type, rule->inherited, false};
    return ks_model_relation(w->overlay->graph->model, form->type, form->relation) != NULL;
}

static void add_steps_for_tuples(walk *w, unsigned to, const ks_rule *rule)
{
    const ks_relation *via = rule->relation;
    const ks_graph_question *question = w->question;
    for (size_t i = 0; i < question->n_row_relations; i++) {
        ks_user_form form = question->row_relations[i].form;
        if (question->row_relations[i].relation != via || !find_source(w, rule, &form))
            continue;
        if (form.wildcard)
            w->allows_any_row |= ks_overlay_matches_user(w->overlay, form, "*");
        else
            add_result(w, stage_for(w, form, false), i + 1);
    }
    if (stage_at(w, to)->is_row && ks_question_replaces(question, via))
        return;
    for (size_t i = 0; i < via->form_count; i++) {
        ks_user_form form = via->forms[i];
        step crossing = {via->name, rule->kind == KS_RULE_DIRECT ? form.relation : 0, to, 0};
        if (find_source(w, rule, &form))
            add_step(w, stage_for(w, form, false), crossing);
    }
}

static void add_steps_for_rule(walk *w, unsigned to, const ks_rule *rule)
{
    switch (rule->kind) {
    case KS_RULE_DIRECT:
    case KS_RULE_FROM:
        add_steps_for_tuples(w, to, rule);
        break;
    case KS_RULE_COMPUTED:
        add_step(w, stage_for(w, form_of(rule->relation), stage_at(w, to)->is_row),
                 (step){.to = to});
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

/*
 * If a step's relation leads only to another relation on the same object, the step is pointed at
 * that one. The walk then visits each object once instead of once for each relation between.
 */
static void skip_computed_relations(const walk *w, step *shortened)
{
    for (guint hops = 0; hops < w->stages->len; hops++) {
        const stage *between = stage_at(w, shortened->to);
        const step *only = step_at(w, between->first_step);
        if (between->results || !only || only->next || only->relation)
            return;
        shortened->to = only->to;
    }
}

static void plan_walk(walk *w)
{
    const ks_graph_question *question = w->question;
    add_result(w, stage_for(w, form_of(question->relation), question->n_row_relations > 0), 0);
    for (guint i = 0; i < w->stages->len; i++) {
        ks_user_form form = stage_at(w, i)->form;
        const ks_relation *relation =
            ks_model_relation(w->overlay->graph->model, form.type, form.relation);
        if (relation)
            add_steps_for_rule(w, i, &relation->rule);
    }
    for (guint i = 1; i <= w->steps->len; i++)
        skip_computed_relations(w, step_at(w, i));
    for (size_t i = 0; i < question->n_row_relations; i++) {
        const ks_graph_row_relation *given = &question->row_relations[i];
        if (given->constant_id)
            w->constants[i + 1] = ks_overlay_node(w->overlay, given->form.type, given->constant_id);
    }
}

/* This and the functions that call it return false when the walk must be given up. */
static bool record(walk *w, size_t index, ks_node node)
{
    if (index > 0 && w->question->row_relations[index - 1].constant_id) {
        w->allows_any_row = node == w->constants[index];
        return !w->allows_any_row;
    }
    if (w->shared_results >> index & 1 &&
        !g_hash_table_add(w->seen, ks_goal(node, w->stages->len + index)))
        return true;
    g_array_append_val(w->found[index], node);
    return w->results_left-- > 0;
}

static bool visit(walk *w, ks_node node, unsigned index)
{
    if (!g_hash_table_add(w->seen, ks_goal(node, index)))
        return true;
    const stage *at = stage_at(w, index);
    if (at->first_step)
        g_array_append_vals(w->queue, &(position){node, index}, 1);
    for (size_t i = 0; at->results >> i; i++)
        if (at->results >> i & 1 && !record(w, i, node))
            return false;
    return true;
}

static bool take_step(walk *w, const step *next, ks_node node)
{
    if (!next->relation)
        return visit(w, node, next->to);

    ks_name type = stage_at(w, next->to)->form.type;
    uint64_t first = ks_edge(node, next->user_relation, next->relation, 0);
    for (ks_layer layer = 0; layer < KS_LAYERS; layer++) {
        const ks_block *edges = ks_overlay_reverse(w->overlay, layer, node);
        if (!edges)
            continue;
        ks_tree_iter iter;
        ks_tree_iter_start(&iter, edges, first, first | KS_LAST_NODE);
        for (uint64_t edge; ks_tree_iter_next(&iter, &edge);) {
            ks_node object = (ks_node)edge;
            bool is_wanted = ks_overlay_node_type(w->overlay, object) == type;
            w->budget -= is_wanted ? TUPLE_COST : 1;
            if (w->budget < 0 || (is_wanted && !visit(w, object, next->to)))
                return false;
        }
    }
    return true;
}

static bool run_walk(walk *w)
{
    const ks_graph_user *user = &w->overlay->user;
    ks_user_form everyone = {user->form.type, 0, true};
    for (guint i = 0; i < w->stages->len; i++) {
        ks_user_form form = stage_at(w, i)->form;
        ks_node start = ks_same_form(form, user->form) ? user->node
                        : ks_same_form(form, everyone) ? user->wildcard
                                                       : 0;
        if (start && !visit(w, start, i))
            return false;
    }
    for (guint head = 0; head < w->queue->len; head++) {
        position at = g_array_index(w->queue, position, head);
        for (const step *next = step_at(w, stage_at(w, at.stage)->first_step); next;
             next = step_at(w, next->next))
            if (!take_step(w, next, at.node))
                return false;
    }
    return true;
}

/*
 * Guesses the share of all rows that the results stand for. One organisation of three is a far
 * worse description than 20 folders of 5,000. The rows' own ids count for nothing beside either.
 */
static double estimate_share(const walk *w)
{
    double share = 0;
    for (size_t i = 0; i < w->question->n_row_relations; i++) {
        ks_name type = w->question->row_relations[i].form.type;
        share +=
            w->found[i + 1]->len / (1.0 + (double)ks_graph_node_count(w->overlay->graph, type));
    }
    return share;
}

static void clear_walk(walk *w)
{
    g_array_unref(w->stages);
    g_array_unref(w->steps);
    g_array_unref(w->queue);
    g_hash_table_unref(w->seen);
    for (size_t i = 0; i <= w->question->n_row_relations; i++)
        g_array_unref(w->found[i]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(walk, clear_walk)

static walk new_walk(const ks_overlay *overlay, const ks_graph_question *question, size_t part,
                     size_t cap)
{
    walk w = {
        .overlay = overlay,
        .question = question,
        .part = part,
        .stages = g_array_sized_new(false, false, sizeof(stage), 16),
        .steps = g_array_sized_new(false, false, sizeof(step), 32),
        .queue = g_array_sized_new(false, false, sizeof(position), 64),
        .seen = g_hash_table_new(ks_goal_hash, NULL),
        .results_left = cap,
        .budget = TUPLE_COST * ((int64_t)MIN(cap, UINT32_MAX) * TUPLES_PER_RESULT + EXTRA_TUPLES),
    };
    for (size_t i = 0; i <= question->n_row_relations; i++)
        w.found[i] = g_array_new(false, false, sizeof(ks_node));
    plan_walk(&w);
    return w;
}

ks_listing ks_reverse_walk(const ks_overlay *overlay, const ks_graph_question *question, size_t cap,
                           GArray *const *nodes)
{
    ks_listing listing = KS_UNLISTABLE;
    double best_share = G_MAXDOUBLE;
    size_t part_count = 1;
    for (size_t part = 0; best_share > 0 && part < MIN(part_count, MAX_ATTEMPTS); part++) {
        g_auto(walk) w = new_walk(overlay, question, part, cap);
        part_count = MAX(part_count, w.max_parts);
        if (w.allows_any_row || !run_walk(&w)) {
            if (!w.allows_any_row && listing != KS_LISTED)
                listing = KS_TOO_MANY;
            continue;
        }
        double share = estimate_share(&w);
        for (size_t i = 0; share < best_share && i <= question->n_row_relations; i++)
            g_array_append_vals(g_array_set_size(nodes[i], 0), w.found[i]->data, w.found[i]->len);
        best_share = MIN(best_share, share);
        listing = KS_LISTED;
    }
    return listing;
}
