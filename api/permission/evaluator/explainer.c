/*
 * The explainer follows the model's rules as the evaluator does, but takes every verdict from the
 * evaluator. So the words cannot disagree with the answer.
 *
 * Where groups contain each other, a goal that holds may lead to another that holds only because of
 * the first. The search for a grant then backs up, and tries the next tuple.
 */
#include "api/permission/evaluator/explainer.h"

#include "api/permission/evaluator/candidate_cache.h"
#include "api/permission/evaluator/inspection.h"
#include "api/permission/evaluator/reason.h"

/* A denial may rest on any number of goals, so these keep it short enough to read. */
enum { MAX_TUPLES_PER_RULE = 5, MAX_DENIED_GOALS = 100, MAX_DENIED_DEPTH = 40 };

/* This bounds the stack. */
enum { MAX_DEPTH = 1000 };

enum { MAX_CANDIDATES = 1000 * 1000 };

typedef struct {
    const ks_inspection *at;
    const ks_graph *graph;
    ks_candidate_cache *candidates;
    GPtrArray *reasons;
    GHashTable *grounds; /* This maps each goal that has been begun to its array of reasons. */
    GHashTable *open;    /* These goals hold, but no grant has been found for them so far. */
    GPtrArray *circular; /* These open goals have led only to other open ones. */
    size_t denied_goals;
} explainer;

typedef enum { STORED, CONTEXTUAL, CONDITIONAL, FROM_ROW } origin;

/* This is one tuple that a rule could use. */
typedef struct {
    origin origin;
    ks_user_form form;
    const char *id;
    ks_node node; /* This is 0 for a row's user that no tuple mentions. */
} way;

static const char *name_of(const explainer *x, ks_name name)
{
    return ks_graph_name_text(x->graph, name);
}

static char *user_text(const explainer *x, ks_user_form form, const char *id)
{
    return g_strconcat(name_of(x, form.type), ":", id, form.relation ? "#" : "",
                       name_of(x, form.relation), NULL);
}

static char *object_text(const explainer *x, ks_name type, ks_node node)
{
    return user_text(x, (ks_user_form){.type = type},
                     node == x->at->row ? x->at->ids[0] : ks_overlay_node_id(x->at->overlay, node));
}

static bool explain_rule(explainer *x, const ks_rule *rule, ks_node object, int depth,
                         GPtrArray *out);

/* Goals that failed for want of a grant may succeed now that one more has been found. */
static void close_goal(explainer *x, gpointer goal)
{
    g_hash_table_remove(x->open, goal);
    for (guint i = 0; i < x->circular->len; i++) {
        g_hash_table_remove(x->open, x->circular->pdata[i]);
        g_hash_table_remove(x->grounds, x->circular->pdata[i]);
    }
    g_ptr_array_set_size(x->circular, 0);
}

static bool find_grounds(explainer *x, const ks_relation *relation, ks_node object, int depth,
                         ks_reason *reason)
{
    gpointer goal = ks_goal(object, relation->name);
    reason->grounds = g_ptr_array_new();
    g_hash_table_insert(x->grounds, goal, reason->grounds);
    const ks_graph_user *user = &x->at->overlay->user;
    if (object == user->node && relation->name == user->form.relation) {
        g_ptr_array_add(reason->grounds,
                        ks_reason_new(x->reasons, KS_ALLOWED, "the user is this very userset"));
        return true;
    }
    if (reason->verdict != KS_ALLOWED) {
        x->denied_goals++;
        explain_rule(x, &relation->rule, object, depth, reason->grounds);
        return true;
    }
    g_hash_table_add(x->open, goal);
    bool is_granted = explain_rule(x, &relation->rule, object, depth, reason->grounds);
    if (is_granted)
        close_goal(x, goal);
    else
        g_ptr_array_add(x->circular, goal);
    return is_granted;
}

/*
 * This and the functions that call it append reasons to `out`. They return false if what they
 * explain holds, but each grant of it rests on an open goal.
 */
static bool explain_goal(explainer *x, const ks_relation *relation, ks_node object,
                         const char *through, int depth, GPtrArray *out)
{
    ks_verdict verdict = ks_inspection_check(x->at, relation, object);
    gpointer goal = ks_goal(object, relation->name);
    GPtrArray *known = g_hash_table_lookup(x->grounds, goal);
    bool is_cut = !known && (verdict == KS_ALLOWED
                                 ? depth > MAX_DEPTH
                                 : depth > MAX_DENIED_DEPTH || x->denied_goals >= MAX_DENIED_GOALS);
    g_autofree char *text = object_text(x, relation->type, object);
    ks_reason *reason = ks_reason_new(x->reasons, verdict, "%s on %s%s%s%s",
                                      name_of(x, relation->name), text, through ? ", through " : "",
                                      through ? through : "", is_cut ? " (not shown further)" : "");
    g_ptr_array_add(out, reason);
    if (!known)
        return is_cut || find_grounds(x, relation, object, depth + 1, reason);
    reason->grounds = g_ptr_array_ref(known);
    return !g_hash_table_contains(x->open, goal);
}

static const ks_relation *next_relation(const explainer *x, const ks_rule *rule, const way *tuple)
{
    if (tuple->form.wildcard || (rule->kind == KS_RULE_FROM && tuple->form.relation))
        return NULL;
    return ks_model_relation(x->graph->model, tuple->form.type,
                             rule->kind == KS_RULE_FROM ? rule->inherited : tuple->form.relation);
}

static bool names_user(const explainer *x, const ks_rule *rule, const way *tuple)
{
    return rule->kind == KS_RULE_DIRECT &&
           ks_overlay_matches_user(x->at->overlay, tuple->form, tuple->id);
}

static void find_stored_ways(const explainer *x, const ks_rule *rule, ks_node object, GArray *ways)
{
    const ks_overlay *overlay = x->at->overlay;
    const ks_block *trees[] = {
        [STORED] = ks_overlay_forward(overlay, KS_STORED, object),
        [CONTEXTUAL] = ks_overlay_forward(overlay, KS_CONTEXTUAL, object),
        [CONDITIONAL] = ks_edges_of(&x->graph->conditional.forward, object),
    };
    for (origin each = 0; each < G_N_ELEMENTS(trees); each++) {
        ks_tree_iter edges;
        ks_tree_iter_start(&edges, trees[each], ks_edge(object, rule->relation->name, 0, 0),
                           ks_last_edge(object, rule->relation->name));
        for (uint64_t edge; ks_tree_iter_next(&edges, &edge);) {
            const char *id = ks_overlay_node_id(overlay, (ks_node)edge);
            ks_user_form form = {ks_overlay_node_type(overlay, (ks_node)edge), ks_edge_minor(edge),
                                 g_str_equal(id, "*")};
            way tuple = {each, form, id, (ks_node)edge};
            if (names_user(x, rule, &tuple) || next_relation(x, rule, &tuple))
                g_array_append_val(ways, tuple);
        }
    }
}

static void find_row_ways(const explainer *x, const ks_rule *rule, GArray *ways)
{
    const ks_graph_question *question = x->at->question;
    for (size_t i = 0; i < question->n_row_relations; i++) {
        way tuple = {FROM_ROW, question->row_relations[i].form, x->at->ids[i + 1], 0};
        if (question->row_relations[i].relation != rule->relation || !tuple.id)
            continue;
        bool is_row =
            tuple.form.type == question->relation->type && g_str_equal(tuple.id, x->at->ids[0]);
        tuple.node =
            is_row ? x->at->row : ks_overlay_node(x->at->overlay, tuple.form.type, tuple.id);
        g_array_append_val(ways, tuple);
    }
}

/* Tells whether the tuple counts, and appends what there is to say about that. */
static ks_verdict judge_tuple(const explainer *x, const ks_relation *relation, ks_node object,
                              const way *tuple, GString *text)
{
    if (tuple->origin != CONDITIONAL) {
        bool is_admitted = ks_relation_admits(relation, tuple->form);
        g_string_append(text, !is_admitted                  ? " (the model does not allow it)"
                              : tuple->origin == FROM_ROW   ? " (from the row)"
                              : tuple->origin == CONTEXTUAL ? " (contextual)"
                                                            : "");
        return is_admitted ? KS_ALLOWED : KS_DENIED;
    }
    ks_tuple stored = {object, tuple->node, relation->name, tuple->form.relation};
    ks_name name = ks_conditional_tuples_find(&x->graph->conditional, &stored)->name;
    ks_cel_condition_outcome test =
        ks_condition_tester_test(x->at->tester, x->graph, relation, &stored, tuple->form);
    bool is_known = test == KS_CONDITION_TRUE || test == KS_CONDITION_FALSE;
    g_string_append_printf(text, " with %s (%s)", name_of(x, name),
                           !ks_relation_condition(relation, tuple->form, name)
                               ? "the model does not allow it"
                           : !is_known                 ? x->at->tester->failure
                           : test == KS_CONDITION_TRUE ? "the condition is true"
                                                       : "the condition is false");
    return !is_known ? KS_UNKNOWN : test == KS_CONDITION_TRUE ? KS_ALLOWED : KS_DENIED;
}

/* With `must_grant`, it returns false for a tuple that grants nothing. */
static bool explain_way(explainer *x, const ks_rule *rule, ks_node object, const way *tuple,
                        bool must_grant, int depth, GPtrArray *out)
{
    g_autofree char *user = user_text(x, tuple->form, tuple->id);
    g_autofree char *own = object_text(x, rule->relation->type, object);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "\"%s %s %s\"", user, name_of(x, rule->relation->name), own);
    ks_verdict verdict = judge_tuple(x, rule->relation, object, tuple, text);

    const ks_relation *next = next_relation(x, rule, tuple);
    const char *lack = "";
    if (verdict == KS_ALLOWED && !names_user(x, rule, tuple)) {
        if (next && tuple->node)
            return (!must_grant || ks_inspection_check(x->at, next, tuple->node) == KS_ALLOWED) &&
                   explain_goal(x, next, tuple->node, text->str, depth, out);
        verdict = KS_DENIED;
        lack = next                         ? " leads to an object that has no tuples"
               : rule->kind == KS_RULE_FROM ? " leads to a type that lacks the relation"
                                            : " names another user";
    }
    if (must_grant && verdict != KS_ALLOWED)
        return false;
    g_ptr_array_add(out, ks_reason_new(x->reasons, verdict, "the tuple %s%s", text->str, lack));
    return true;
}

/* Such a tuple would grant, but for a condition, an `and` or a `but not` somewhere. */
static bool comes_close(explainer *x, const ks_rule *rule, const way *tuple)
{
    const ks_relation *next = next_relation(x, rule, tuple);
    GHashTable *nodes = next ? ks_candidate_cache_get(x->candidates, next, MAX_CANDIDATES) : NULL;
    return !next || (nodes && g_hash_table_contains(nodes, GUINT_TO_POINTER(tuple->node)));
}

static void explain_absence(explainer *x, const ks_rule *rule, ks_node object, bool is_replaced,
                            GPtrArray *out)
{
    const ks_overlay *overlay = x->at->overlay;
    const char *relation = name_of(x, rule->relation->name);
    g_autofree char *user = user_text(x, overlay->user.form, overlay->user_id);
    g_autofree char *own = object_text(x, rule->relation->type, object);
    g_autofree char *text =
        is_replaced ? g_strdup_printf("the row's columns give %s no %s", own, relation)
        : rule->kind == KS_RULE_FROM
            ? g_strdup_printf("%s has no %s to inherit %s from", own, relation,
                              name_of(x, rule->inherited))
            : g_strdup_printf("there is no tuple \"%s %s %s\"", user, relation, own);
    g_ptr_array_add(out, ks_reason_new(x->reasons, KS_DENIED, "%s", text));
}

static void explain_failed_ways(explainer *x, const ks_rule *rule, ks_node object,
                                const GArray *ways, int depth, GPtrArray *out)
{
    guint shown = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (guint i = 0; i < ways->len && shown < MAX_TUPLES_PER_RULE; i++) {
            const way *tuple = &g_array_index(ways, way, i);
            if (comes_close(x, rule, tuple) == (pass == 0)) {
                explain_way(x, rule, object, tuple, false, depth, out);
                shown++;
            }
        }
    }
    if (shown < ways->len)
        g_ptr_array_add(out,
                        ks_reason_new(x->reasons, ks_inspection_check_rule(x->at, rule, object),
                                      "%u more tuples of %s", ways->len - shown,
                                      name_of(x, rule->relation->name)));
}

static bool explain_tuples(explainer *x, const ks_rule *rule, ks_node object, int depth,
                           GPtrArray *out)
{
    bool is_replaced =
        object == x->at->row && ks_question_replaces(x->at->question, rule->relation);
    g_autoptr(GArray) ways = g_array_new(false, false, sizeof(way));
    if (is_replaced)
        find_row_ways(x, rule, ways);
    else
        find_stored_ways(x, rule, object, ways);

    if (ks_inspection_check_rule(x->at, rule, object) == KS_ALLOWED) {
        guint before = out->len;
        for (guint i = 0; i < ways->len; i++) {
            if (explain_way(x, rule, object, &g_array_index(ways, way, i), true, depth, out))
                return true;
            g_ptr_array_set_size(out, (int)before);
        }
        return false;
    }
    bool has_user = false;
    for (guint i = 0; i < ways->len; i++)
        has_user |= names_user(x, rule, &g_array_index(ways, way, i));
    if (ways->len == 0 || (rule->kind == KS_RULE_DIRECT && !is_replaced && !has_user))
        explain_absence(x, rule, object, is_replaced, out);
    explain_failed_ways(x, rule, object, ways, depth, out);
    return true;
}

static bool explain_union(explainer *x, const ks_rule *rule, ks_node object, int depth,
                          GPtrArray *out)
{
    bool holds = ks_inspection_check_rule(x->at, rule, object) == KS_ALLOWED;
    guint before = out->len;
    for (const ks_rule *part = rule->children; part < rule->children + rule->child_count; part++) {
        if (!holds)
            explain_rule(x, part, object, depth, out);
        else if (ks_inspection_check_rule(x->at, part, object) == KS_ALLOWED &&
                 explain_rule(x, part, object, depth, out))
            return true;
        else
            g_ptr_array_set_size(out, (int)before);
    }
    return !holds;
}

static GPtrArray *add_heading(explainer *x, ks_verdict verdict, const char *text, GPtrArray *out)
{
    ks_reason *heading = ks_reason_new(x->reasons, verdict, "%s", text);
    g_ptr_array_add(out, heading);
    return heading->grounds = g_ptr_array_new();
}

/* A part that takes several lines gets a heading, since only one of them needs to hold. */
static bool explain_required(explainer *x, const ks_rule *part, ks_node object, int depth,
                             GPtrArray *out)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    bool is_explained = explain_rule(x, part, object, depth, lines);
    if (lines->len > 1)
        out = add_heading(x, ks_inspection_check_rule(x->at, part, object), "any of these", out);
    g_ptr_array_extend(out, lines, NULL, NULL);
    return is_explained;
}

static void explain_subtracted(explainer *x, const ks_rule *rule, ks_node object, int depth,
                               GPtrArray *out)
{
    static const ks_verdict opposite[] = {
        [KS_DENIED] = KS_ALLOWED, [KS_ALLOWED] = KS_DENIED, [KS_UNKNOWN] = KS_UNKNOWN};
    ks_verdict verdict = opposite[ks_inspection_check_rule(x->at, &rule->children[1], object)];
    bool is_cycle = verdict == KS_ALLOWED &&
                    ks_inspection_check_rule(x->at, &rule->children[0], object) == KS_ALLOWED &&
                    ks_inspection_check_rule(x->at, rule, object) == KS_DENIED;
    out = is_cycle ? add_heading(x, KS_DENIED, "none of these, but a cycle among them denies", out)
                   : add_heading(x, verdict, "none of these", out);
    explain_rule(x, &rule->children[1], object, depth, out);
}

static bool explain_all(explainer *x, const ks_rule *rule, ks_node object, int depth,
                        GPtrArray *out)
{
    ks_verdict verdict = ks_inspection_check_rule(x->at, rule, object);
    out = add_heading(x, verdict, "all of these", out);
    for (size_t i = 0; i < rule->child_count; i++) {
        if (rule->kind == KS_RULE_DIFFERENCE && i == 1)
            explain_subtracted(x, rule, object, depth, out);
        else if (!explain_required(x, &rule->children[i], object, depth, out) &&
                 verdict == KS_ALLOWED)
            return false;
    }
    return true;
}

static bool explain_rule(explainer *x, const ks_rule *rule, ks_node object, int depth,
                         GPtrArray *out)
{
    switch (rule->kind) {
    case KS_RULE_COMPUTED:
        return explain_goal(x, rule->relation, object, NULL, depth, out);
    case KS_RULE_UNION:
        return explain_union(x, rule, object, depth + 1, out);
    case KS_RULE_INTERSECTION:
    case KS_RULE_DIFFERENCE:
        return explain_all(x, rule, object, depth + 1, out);
    default:
        return explain_tuples(x, rule, object, depth, out);
    }
}

static void explain_row(const ks_inspection *inspection, void *out)
{
    g_autoptr(GPtrArray) reasons = ks_reasons_new();
    g_autoptr(GHashTable) grounds = g_hash_table_new(ks_goal_hash, NULL);
    g_autoptr(GHashTable) open = g_hash_table_new(ks_goal_hash, NULL);
    g_autoptr(GPtrArray) circular = g_ptr_array_new();
    explainer x = {.at = inspection,
                   .graph = inspection->overlay->graph,
                   .candidates = ks_candidate_cache_new(inspection->overlay),
                   .reasons = reasons,
                   .grounds = grounds,
                   .open = open,
                   .circular = circular};
    g_autoptr(GPtrArray) top = g_ptr_array_new();
    explain_goal(&x, inspection->question->relation, inspection->row, NULL, 0, top);
    ks_reason_write(top->pdata[0], out);
    ks_candidate_cache_free(x.candidates);
}

void ks_explain_verdict(ks_evaluator *evaluator, const ks_graph_question *question,
                        const char *const *ids, GString *out)
{
    ks_evaluator_inspect(evaluator, question, ids, explain_row, out);
}
