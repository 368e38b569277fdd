#include "api/declared/check/conditions.h"

#include "api/declared/plan/context.h"
#include "api/permission/index/graph_internal.h"

/* The tuples of one relation that have one condition, as some check of the list can meet them. */
typedef struct {
    const ks_relation *relation;
    const ks_cel_condition *condition;
    bool has_row; /* The entry check has no row, and so lacks the values from columns. */
} use;

typedef struct {
    const ks_checker *check;
    const ks_graph *graph;
    GArray *uses;
    GHashTable *visited;
    bool has_row;
} walk;

static void visit_relation(const walk *w, const ks_relation *relation);

static void visit_tuples(const walk *w, const ks_rule *rule)
{
    const ks_relation *relation = rule->relation;
    ks_name user_type = ks_graph_name(w->graph, w->check->plan->user.type);
    for (size_t i = 0; i < relation->form_count; i++) {
        ks_user_form form = relation->forms[i];
        const ks_relation *next =
            ks_model_relation(w->graph->model, form.type,
                              rule->kind == KS_RULE_FROM ? rule->inherited : form.relation);
        if (next)
            visit_relation(w, next);
        if (!next && (rule->kind == KS_RULE_FROM || form.type != user_type))
            continue;
        for (size_t j = 0; j < relation->condition_count; j++)
            if (relation->conditions[j].user_type == form.type)
                g_array_append_vals(
                    w->uses, &(use){relation, relation->conditions[j].condition, w->has_row}, 1);
    }
}

static void visit_rule(const walk *w, const ks_rule *rule)
{
    if (rule->kind == KS_RULE_DIRECT || rule->kind == KS_RULE_FROM)
        visit_tuples(w, rule);
    if (rule->kind == KS_RULE_COMPUTED)
        visit_relation(w, rule->relation);
    for (size_t i = 0; i < rule->child_count; i++)
        visit_rule(w, &rule->children[i]);
}

static void visit_relation(const walk *w, const ks_relation *relation)
{
    if (relation && relation->reaches_condition && g_hash_table_add(w->visited, (void *)relation))
        visit_rule(w, &relation->rule);
}

static void visit_named(const walk *w, const char *type, const char *relation)
{
    visit_relation(w, ks_model_relation(w->graph->model, ks_graph_name(w->graph, type),
                                        ks_graph_name(w->graph, relation)));
}

static GArray *find_uses(const ks_checker *check, const ks_graph *graph)
{
    const ks_plan *plan = check->plan;
    const ks_permission_config *permission = plan->config->permission;
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    walk w = {check, graph, g_array_new(FALSE, FALSE, sizeof(use)), visited, .has_row = false};
    if (permission->entry)
        visit_named(&w, plan->entry.type, permission->entry->relation);
    w.has_row = true;
    for (size_t source = 0; plan->n_row_ids && source < plan->n_sources; source++) {
        const char *type = plan->row_ids[source][0].type;
        for (size_t i = 0; i < ks_array_length(permission->include); i++)
            visit_named(&w, type, permission->include[i]->text);
        if (permission->relation)
            visit_named(&w, type, permission->relation);
    }
    return w.uses;
}

static const json_t *stored_by(const ks_checker *check, const ks_graph *graph, const use *each)
{
    return ks_condition_survey_stored(
        check->report->conditions, ks_graph_name_text(graph, each->relation->type),
        ks_graph_name_text(graph, each->relation->name), ks_cel_condition_name(each->condition));
}

static bool is_given(const ks_plan *plan, const use *each, const char *parameter)
{
    for (guint i = 0; i < plan->context->len; i++) {
        const ks_context_entry *entry = plan->context->pdata[i];
        if (g_str_equal(entry->name, parameter) && (each->has_row || !entry->has_columns))
            return true;
    }
    return false;
}

/*
 * Tuples commonly store some of a condition's parameters, and leave the rest to the context. So
 * with no tuple to go by, the list is at fault only if it gives none of them.
 */
static void note_missing(const ks_checker *check, const use *each, const json_t *stored,
                         GHashTable *noted)
{
    const char *name = ks_cel_condition_name(each->condition), *parameter;
    bool is_partly_given = false;
    for (size_t i = 0; (parameter = ks_cel_condition_parameter(each->condition, i)); i++)
        is_partly_given |= is_given(check->plan, each, parameter);
    for (size_t i = 0; (parameter = ks_cel_condition_parameter(each->condition, i)); i++) {
        if (is_given(check->plan, each, parameter) || json_object_get(stored, parameter) ||
            !g_hash_table_add(noted, (void *)parameter))
            continue;
        ks_checker_note(check, stored || !is_partly_given,
                        "%s: the condition %s needs %s, which `context` lacks%s",
                        check->plan->config->permission->location, name, parameter,
                        stored ? ", and so do stored tuples; add it to `context`"
                               : "; add it, unless every tuple with that condition stores it");
    }
}

/* Returns the name of a column that can make the whole value of `parameter` null, or NULL. */
static const char *nullable_column(const ks_plan *plan, const char *parameter)
{
    for (guint i = 0; i < plan->context->len; i++) {
        const ks_context_entry *entry = plan->context->pdata[i];
        const ks_context_template *template = g_hash_table_lookup(entry->templates, entry->shape);
        for (size_t k = 0; template && k < template->text->n_names; k++)
            if (g_str_equal(entry->name, parameter) && template->names[k].is_nullable)
                return ks_template_name(template->text, k);
    }
    return NULL;
}

/* This is no fault, because the list's `where` or a view may keep the NULLs out. */
static void note_nullable(const ks_checker *check, const use *each, GHashTable *noted)
{
    const char *parameter;
    for (size_t i = 0; (parameter = ks_cel_condition_parameter(each->condition, i)); i++) {
        const char *column = nullable_column(check->plan, parameter);
        if (column && each->has_row && !ks_cel_condition_takes_null(each->condition, i) &&
            g_hash_table_add(noted, (void *)column))
            ks_checker_note(check, false,
                            "%s: a NULL in %s would make the condition %s fail, and the page get "
                            "503; in `context`, write {COALESCE(%s, ...)}",
                            check->plan->config->permission->location, column,
                            ks_cel_condition_name(each->condition), column);
    }
}

static bool check_expression(const ks_checker *check, const use *each, bool has_tuples,
                             GHashTable *noted)
{
    const char *reason = ks_cel_condition_uncovered(each->condition);
    if (!reason || !g_hash_table_add(noted, (void *)each->condition))
        return true;
    const char *location = check->plan->config->permission->location;
    g_autofree char *expression = g_strdup(ks_cel_condition_expression(each->condition));
    g_autofree char *finding = g_strdup_printf(
        "keysetd cannot evaluate the condition %s, `%s`, because %s",
        ks_cel_condition_name(each->condition), g_strdelimit(expression, "\r\n", ' '), reason);
    bool has_server = ks_permissions_has_server(check->report->permissions);
    if (!has_server && has_tuples)
        return ks_checker_refuse(check, location, "%s; rewrite it, or use an OpenFGA server",
                                 finding);
    ks_checker_note(check, false, "%s: %s; %s", location, finding,
                    has_server ? "the rows that depend on it go to OpenFGA, which is slower"
                               : "no tuple has it yet");
    return true;
}

/* Each finding is made once, so the uses that have tuples, which are the graver, come first. */
static bool check_uses(const ks_checker *check, const ks_graph *graph, const GArray *uses,
                       bool have_tuples, GHashTable *noted)
{
    for (guint i = 0; i < uses->len; i++) {
        const use *each = &g_array_index(uses, use, i);
        const json_t *stored = stored_by(check, graph, each);
        if ((stored != NULL) != have_tuples)
            continue;
        if (!check_expression(check, each, have_tuples, noted))
            return false;
        note_missing(check, each, stored, noted);
        note_nullable(check, each, noted);
    }
    return true;
}

/* At start-up only a refusal matters, so the tuples are seldom worth reading. */
static bool needs_survey(const ks_checker *check, const GArray *uses)
{
    if (!ks_checker_is_start_up(check))
        return uses->len > 0;
    for (guint i = 0; i < uses->len; i++)
        if (ks_cel_condition_uncovered(g_array_index(uses, use, i).condition))
            return !ks_permissions_has_server(check->report->permissions);
    return false;
}

bool ks_check_conditions(const ks_checker *check)
{
    ks_check_report *report = check->report;
    g_autoptr(ks_graph) graph =
        check->plan->user.type ? ks_permissions_model(report->permissions) : NULL;
    g_autoptr(GArray) uses = graph ? find_uses(check, graph) : NULL;
    if (!uses || !needs_survey(check, uses))
        return true;
    if (!report->conditions)
        report->conditions = ks_condition_survey_read(report->permissions, check->error);
    g_autoptr(GHashTable) noted = g_hash_table_new(NULL, NULL);
    return report->conditions && check_uses(check, graph, uses, true, noted) &&
           check_uses(check, graph, uses, false, noted);
}
