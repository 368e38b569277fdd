/*
 * Each id is tried on a row that has nothing else. That is sound if a row is allowed only when one
 * of its ids alone would allow it. So none of these may hold:
 *
 * - The row's own rules have an `and`, which might need two ids together.
 * - They have a `but not` within a `but not`, so that one id could cancel what another denies.
 * - Another object's relation leads back to a row, so that the row's ids could affect that object.
 *
 * The ids that remain are exact if, in addition, one id cannot deny what another allows.
 */
#include "api/permission/evaluator/pruning.h"

/* Where a rule stands. Each relation is visited once in each place. */
typedef enum { ON_ROW, SUBTRACTED_ON_ROW, ON_OTHER_OBJECT, PLACES } place;

typedef struct {
    const ks_model *model;
    ks_name row_type;
    GHashTable *seen;
    GArray *queue;
    bool walk_is_wide;
    bool ids_interact;
    bool row_subtracts;
} survey;

typedef struct {
    const ks_relation *relation;
    place at;
} visit;

static void add_visit(survey *s, const ks_relation *relation, place at)
{
    if (!relation)
        return;
    s->ids_interact |= at == ON_OTHER_OBJECT && relation->type == s->row_type;
    if (g_hash_table_add(s->seen, ks_goal(relation->type * PLACES + at, relation->name)))
        g_array_append_vals(s->queue, &(visit){relation, at}, 1);
}

static void survey_rule(survey *s, const ks_rule *rule, place at)
{
    if (rule->kind == KS_RULE_COMPUTED) {
        add_visit(s, rule->relation, at);
    } else if (rule->kind == KS_RULE_DIRECT || rule->kind == KS_RULE_FROM) {
        for (size_t i = 0; i < rule->relation->form_count; i++) {
            ks_user_form form = rule->relation->forms[i];
            ks_name name = rule->kind == KS_RULE_FROM ? rule->inherited : form.relation;
            add_visit(s, ks_model_relation(s->model, form.type, name), ON_OTHER_OBJECT);
        }
    } else {
        bool subtracts = rule->kind == KS_RULE_DIFFERENCE;
        s->walk_is_wide |= rule->kind != KS_RULE_UNION;
        s->row_subtracts |= at == ON_ROW && subtracts;
        s->ids_interact |= (at == ON_ROW && rule->kind == KS_RULE_INTERSECTION) ||
                           (at == SUBTRACTED_ON_ROW && subtracts);
        for (size_t i = 0; i < rule->child_count; i++)
            survey_rule(s, &rule->children[i],
                        at == ON_ROW && subtracts && i == 1 ? SUBTRACTED_ON_ROW : at);
    }
}

static bool should_prune(const ks_model *model, const ks_graph_question *question)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(ks_goal_hash, NULL);
    g_autoptr(GArray) queue = g_array_sized_new(false, false, sizeof(visit), 16);
    survey s = {.model = model, .row_type = question->relation->type, .seen = seen, .queue = queue};
    add_visit(&s, question->relation, ON_ROW);
    for (guint i = 0; i < queue->len; i++) {
        visit next = g_array_index(queue, visit, i);
        survey_rule(&s, &next.relation->rule, next.at);
    }
    /* A context that is made from a row's columns cannot be known without the row. */
    bool needs_row = question->make_context && question->relation->reaches_condition;
    bool has_several_ids = question->n_row_relations > 0;
    if (needs_row || (has_several_ids && s.ids_interact))
        return false;
    return question->needs_exact_candidates ? !(has_several_ids && s.row_subtracts)
                                            : s.walk_is_wide;
}

bool ks_prune_candidates(ks_evaluator *evaluator, const ks_overlay *overlay,
                         const ks_graph_question *question, GPtrArray *const *ids)
{
    if (!should_prune(overlay->graph->model, question))
        return false;
    g_autoptr(GString) unused_id = g_string_new("row");
    while (ks_overlay_node(overlay, question->relation->type, unused_id->str))
        g_string_printf(unused_id, "%u", g_random_int());

    bool are_all_known = true;
    for (size_t set = 0; set <= question->n_row_relations; set++) {
        const char *row[KS_MAX_ROW_IDS] = {unused_id->str};
        for (size_t i = 0; i < question->n_row_relations; i++)
            row[i + 1] = question->row_relations[i].constant_id;
        guint n_kept = 0;
        for (guint i = 0; i < ids[set]->len; i++) {
            row[set] = ids[set]->pdata[i];
            ks_verdict verdict = ks_evaluator_check_row(evaluator, question, row, 0);
            are_all_known &= verdict != KS_UNKNOWN;
            if (verdict != KS_DENIED)
                ids[set]->pdata[n_kept++] = ids[set]->pdata[i];
        }
        g_ptr_array_set_size(ids[set], (int)n_kept);
    }
    return are_all_known;
}
