#include "api/permission/openfga/conditions.h"

/* Read cannot select tuples by their condition, so only this many are looked at. */
enum { MAX_TUPLES = 10000 };

struct ks_condition_survey {
    ks_store_model model;
    /* This maps "TYPE#RELATION CONDITION" to the parameters that all such tuples store. */
    json_t *stored;
};

static const char *string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool note_tuple(const ks_tuple_text *tuple, G_GNUC_UNUSED const char *written_at, void *data,
                       G_GNUC_UNUSED GError **error)
{
    ks_condition_survey *survey = data;
    if (!tuple->condition)
        return true;
    g_autofree char *place =
        g_strdup_printf("%.*s#%s %s", (int)strcspn(tuple->object, ":"), tuple->object,
                        tuple->relation, ks_tuple_text_condition(tuple));
    json_t *context = ks_tuple_text_context(tuple),
           *common = json_object_get(survey->stored, place);
    if (!common) {
        json_object_set_new(survey->stored, place,
                            json_is_object(context) ? json_copy(context) : json_object());
        return true;
    }
    const char *name;
    json_t *value;
    void *next;
    json_object_foreach_safe(common, next, name, value)
    {
        if (!json_object_get(context, name))
            json_object_del(common, name);
    }
    return true;
}

static bool read_survey(ks_condition_survey *survey, ks_openfga_client *client,
                        const ks_ulid *store, GError **error)
{
    const char *id = ks_openfga_client_endpoint(client)->config->model;
    g_autoptr(ks_openfga_call) call = ks_store_model_call(store, id);
    if (!ks_openfga_client_run(client, &call, 1, KS_NO_DEADLINE, error) ||
        !ks_store_model_parse(client, call, store, &survey->model, error))
        return false;

    ks_store_walk walk = {.page_size = KS_OPENFGA_PAGE_SIZE};
    bool succeeded = true, has_more = true;
    for (size_t n_read = 0; succeeded && has_more && n_read < MAX_TUPLES;
         n_read += walk.page_size) {
        succeeded = ks_store_read(client, store, &walk, note_tuple, survey, error);
        has_more = walk.token != NULL;
    }
    g_free(walk.token);
    return succeeded;
}

ks_condition_survey *ks_condition_survey_read(ks_openfga_server *server, const ks_ulid *store,
                                              GError **error)
{
    g_autoptr(ks_condition_survey) survey = g_new0(ks_condition_survey, 1);
    survey->stored = json_object();
    g_autoptr(ks_openfga_client) client = ks_openfga_client_new(&server->endpoint);
    return read_survey(survey, client, store, error) ? g_steal_pointer(&survey) : NULL;
}

void ks_condition_survey_free(ks_condition_survey *survey)
{
    if (!survey)
        return;
    ks_store_model_clear(&survey->model);
    json_decref(survey->stored);
    g_free(survey);
}

/* A walk through the rules that one Check can reach. */
typedef struct {
    const ks_condition_survey *survey;
    const char *user_type;
    const char *const *given;
    GHashTable *visited;
    GArray *missing;
} rule_walk;

static const json_t *definition_of(const rule_walk *walk, const char *type)
{
    const json_t *definitions = json_object_get(walk->survey->model.json, "type_definitions");
    for (size_t i = 0; i < json_array_size(definitions); i++)
        if (g_str_equal(string_at(json_array_get(definitions, i), "type"), type))
            return json_array_get(definitions, i);
    return NULL;
}

static const json_t *rule_of(const rule_walk *walk, const char *type, const char *relation)
{
    return json_object_get(json_object_get(definition_of(walk, type), "relations"), relation);
}

static const json_t *forms_of(const rule_walk *walk, const char *type, const char *relation)
{
    const json_t *relations =
        json_object_get(json_object_get(definition_of(walk, type), "metadata"), "relations");
    return json_object_get(json_object_get(relations, relation), "directly_related_user_types");
}

static void add_missing(GArray *missing, ks_missing_parameter found)
{
    for (guint i = 0; i < missing->len; i++) {
        ks_missing_parameter *known = &g_array_index(missing, ks_missing_parameter, i);
        if (g_str_equal(known->condition, found.condition) &&
            g_str_equal(known->parameter, found.parameter)) {
            known->has_tuples |= found.has_tuples;
            return;
        }
    }
    g_array_append_val(missing, found);
}

static void visit_condition(const rule_walk *walk, const char *type, const char *relation,
                            const json_t *form)
{
    const char *condition = string_at(form, "condition"), *name;
    const json_t *conditions = json_object_get(walk->survey->model.json, "conditions");
    json_t *parameters = json_object_get(json_object_get(conditions, condition), "parameters"),
           *value;
    g_autofree char *place = g_strdup_printf("%s#%s %s", type, relation, condition);
    const json_t *stored = json_object_get(walk->survey->stored, place);
    bool is_partly_given = false;
    json_object_foreach(parameters, name, value)
        is_partly_given |= g_strv_contains(walk->given, name);
    json_object_foreach(parameters, name, value) {
        if (!g_strv_contains(walk->given, name) && !json_object_get(stored, name))
            add_missing(walk->missing,
                        (ks_missing_parameter){condition, name, stored != NULL, is_partly_given});
    }
}

static void visit_relation(const rule_walk *walk, const char *type, const char *relation);

/* `inherited` is NULL for the relation's own users, and otherwise what is asked of each object. */
static void visit_tuples(const rule_walk *walk, const char *type, const char *relation,
                         const char *inherited)
{
    const json_t *forms = forms_of(walk, type, relation);
    for (size_t i = 0; i < json_array_size(forms); i++) {
        const json_t *form = json_array_get(forms, i);
        const char *other = string_at(form, "type"),
                   *next = inherited ? inherited : string_at(form, "relation");
        if (next[0] ? rule_of(walk, other, next) != NULL : g_str_equal(other, walk->user_type))
            visit_condition(walk, type, relation, form);
        visit_relation(walk, other, next);
    }
}

static void visit_rule(const rule_walk *walk, const char *type, const char *relation,
                       const json_t *rule)
{
    const json_t *computed = json_object_get(rule, "computedUserset");
    const json_t *from = json_object_get(rule, "tupleToUserset");
    const json_t *difference = json_object_get(rule, "difference");
    const json_t *set =
        json_object_get(rule, json_object_get(rule, "union") ? "union" : "intersection");
    if (json_object_get(rule, "this"))
        visit_tuples(walk, type, relation, NULL);
    if (computed)
        visit_relation(walk, type, string_at(computed, "relation"));
    if (from)
        visit_tuples(walk, type, string_at(json_object_get(from, "tupleset"), "relation"),
                     string_at(json_object_get(from, "computedUserset"), "relation"));
    if (difference) {
        visit_rule(walk, type, relation, json_object_get(difference, "base"));
        visit_rule(walk, type, relation, json_object_get(difference, "subtract"));
    }
    const json_t *children = json_object_get(set, "child");
    for (size_t i = 0; i < json_array_size(children); i++)
        visit_rule(walk, type, relation, json_array_get(children, i));
}

static void visit_relation(const rule_walk *walk, const char *type, const char *relation)
{
    if (g_hash_table_add(walk->visited, g_strconcat(type, "#", relation, NULL)))
        visit_rule(walk, type, relation, rule_of(walk, type, relation));
}

void ks_condition_survey_find(const ks_condition_survey *survey, const char *user_type,
                              const char *type, const char *relation, const char *const *given,
                              GArray *missing)
{
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    visit_relation(&(rule_walk){survey, user_type, given, visited, missing}, type, relation);
}
