#include "api/declared/check/survey.h"

#include <string.h>

#include "api/permission/index/graph_internal.h"
#include "api/permission/openfga/server.h"

/* Read cannot select tuples by their condition, so only this many are looked at. */
enum { MAX_TUPLES = 10000 };

struct ks_condition_survey {
    json_t *stored;        /* This maps each place_of() to the parameters that its tuples store. */
    const ks_graph *graph; /* This is set while it is being read. */
};

static char *place_of(const char *type, const char *relation, const char *condition)
{
    return g_strjoin(" ", type, relation, condition, NULL);
}

static void note_context(ks_condition_survey *survey, const char *place, json_t *context)
{
    json_t *common = json_object_get(survey->stored, place), *value;
    if (!common)
        json_object_set_new(survey->stored, place,
                            json_is_object(context) ? json_copy(context) : json_object());
    const char *name;
    void *next;
    json_object_foreach_safe(common, next, name, value)
    {
        if (!json_object_get(context, name))
            json_object_del(common, name);
    }
}

static bool note_indexed(const ks_tuple *tuple, void *data)
{
    ks_condition_survey *survey = data;
    const ks_graph *graph = survey->graph;
    const ks_tuple_condition *condition = ks_conditional_tuples_find(&graph->conditional, tuple);
    g_autofree char *place = place_of(
        ks_graph_name_text(graph, ks_graph_node_type(graph, tuple->object)),
        ks_graph_name_text(graph, tuple->relation), ks_graph_name_text(graph, condition->name));
    json_auto_t *context = ks_cel_context_to_json(&condition->context);
    note_context(survey, place, context);
    return true;
}

static bool note_read(const ks_tuple_text *tuple, G_GNUC_UNUSED const char *written_at,
                      void *survey, G_GNUC_UNUSED GError **error)
{
    if (!tuple->condition)
        return true;
    g_autofree char *type = g_strndup(tuple->object, strcspn(tuple->object, ":"));
    g_autofree char *place = place_of(type, tuple->relation, ks_tuple_text_condition(tuple));
    note_context(survey, place, ks_tuple_text_context(tuple));
    return true;
}

static bool read_from_server(ks_condition_survey *survey, ks_permissions *permissions,
                             GError **error)
{
    ks_ulid store;
    ks_openfga_server *server = ks_permissions_server(permissions, &store);
    g_autoptr(ks_openfga_client) client = ks_openfga_client_new(&server->endpoint);
    ks_store_walk walk = {.page_size = KS_OPENFGA_PAGE_SIZE};
    bool succeeded = true, has_more = true;
    for (size_t n_read = 0; succeeded && has_more && n_read < MAX_TUPLES;
         n_read += walk.page_size) {
        succeeded = ks_store_read(client, &store, &walk, note_read, survey, error);
        has_more = walk.token != NULL;
    }
    g_free(walk.token);
    return succeeded;
}

ks_condition_survey *ks_condition_survey_read(ks_permissions *permissions, GError **error)
{
    g_autoptr(ks_condition_survey) survey = g_new0(ks_condition_survey, 1);
    survey->stored = json_object();
    /* Any graph will do, however old, so this does not wait. */
    g_autoptr(ks_graph) graph = ks_permissions_pin(permissions, 0, 0, NULL, NULL);
    if (!graph)
        return read_from_server(survey, permissions, error) ? g_steal_pointer(&survey) : NULL;
    survey->graph = graph;
    ks_graph_each_conditional_tuple(graph, note_indexed, survey);
    survey->graph = NULL;
    return g_steal_pointer(&survey);
}

void ks_condition_survey_free(ks_condition_survey *survey)
{
    if (!survey)
        return;
    json_decref(survey->stored);
    g_free(survey);
}

const json_t *ks_condition_survey_stored(const ks_condition_survey *survey, const char *type,
                                         const char *relation, const char *condition)
{
    g_autofree char *place = place_of(type, relation, condition);
    return json_object_get(survey->stored, place);
}
