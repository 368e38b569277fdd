#include "api/permission/index/question.h"

#include "api/permission/index/graph_internal.h"

static const ks_relation *find_relation(const ks_graph *graph, const char *type, const char *name,
                                        GError **error)
{
    const ks_relation *relation =
        ks_model_relation(graph->model, ks_graph_name(graph, type), ks_graph_name(graph, name));
    if (!relation)
        ks_graph_defines(graph, type, name, error);
    return relation;
}

bool ks_row_relation_resolve(const ks_row_relation *given, const char *type, const ks_graph *graph,
                             ks_graph_row_relation *resolved, GError **error)
{
    const char *userset = given->user_relation;
    const ks_relation *relation = find_relation(graph, type, given->name, error);
    if (!relation || (userset && !find_relation(graph, given->user_type, userset, error)))
        return false;
    ks_user_form form = {.type = ks_graph_name(graph, given->user_type),
                         .relation = userset ? ks_graph_name(graph, userset) : 0,
                         .wildcard = g_strcmp0(given->constant_id, "*") == 0};
    *resolved = (ks_graph_row_relation){relation, form, given->constant_id};
    const char *suffix = form.wildcard ? ":*" : userset ? "#" : "";
    return ks_relation_admits(relation, form) ||
           ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID,
                              "the relation \"%s\" of the model's type \"%s\" does not take "
                              "[%s%s%s]; add that to its definition, or name a user that it takes",
                              given->name, type, given->user_type, suffix, userset ? userset : "");
}

bool ks_question_resolve(const ks_question *question, const ks_graph *graph,
                         ks_graph_question *resolved, GError **error)
{
    resolved->relation = find_relation(graph, question->type, question->relation, error);
    resolved->n_row_relations = question->n_row_relations;
    resolved->make_context = question->make_context;
    resolved->context_data = question->context_data;
    resolved->needs_exact_candidates = question->needs_exact_candidates;
    for (size_t i = 0; resolved->relation && i < question->n_row_relations; i++)
        if (!ks_row_relation_resolve(&question->row_relations[i], question->type, graph,
                                     &resolved->row_relations[i], error))
            return false;
    return resolved->relation != NULL;
}

char *ks_row_relation_user(const ks_row_relation *relation, const char *id)
{
    return g_strconcat(relation->user_type, ":", id, relation->user_relation ? "#" : "",
                       relation->user_relation, NULL);
}

bool ks_question_has_row_relation(const ks_question *question, const char *name)
{
    for (size_t i = 0; i < question->n_row_relations; i++)
        if (g_str_equal(question->row_relations[i].name, name))
            return true;
    return false;
}
