#include "api/bisheng/access/rules.h"

#include <string.h>

#include "api/permission/index/graph.h"

/* A lost binding must outlast its hold, as seen by a graph that may be an hour stale. */
static const int64_t LOST_KEPT_FOR = KS_MAX_HOLD + G_TIME_SPAN_HOUR + G_TIME_SPAN_MINUTE;

const char *const ks_subject_names[KS_NO_SUBJECT] = {"user", "user_group", "department"};

static void free_binding(void *data)
{
    ks_binding *binding = data;
    json_decref(binding->other_ids);
    g_free(binding);
}

static void init_bindings(ks_bindings *bindings)
{
    for (size_t i = 0; i < KS_RESOURCE_COUNT; i++)
        bindings->by_id[i] = g_hash_table_new(g_str_hash, g_str_equal);
    bindings->all = g_ptr_array_new_with_free_func(free_binding);
}

static void clear_bindings(ks_bindings *bindings)
{
    for (size_t i = 0; i < KS_RESOURCE_COUNT; i++)
        g_hash_table_unref(bindings->by_id[i]);
    g_ptr_array_unref(bindings->all);
}

ks_rules *ks_rules_ref(ks_rules *rules)
{
    rules->references++;
    return rules;
}

void ks_rules_unref(ks_rules *rules)
{
    if (!rules || --rules->references > 0)
        return;
    clear_bindings(&rules->current);
    clear_bindings(&rules->lost);
    g_free(rules);
}

/* Puts a copy at the front of its resource's chain. */
static ks_binding *prepend(ks_bindings *bindings, const ks_binding *binding)
{
    g_assert(binding->resource < KS_RESOURCE_COUNT);
    size_t id_size = strlen(binding->resource_id) + 1;
    ks_binding *copy = g_malloc(sizeof *copy + id_size);
    *copy = *binding;
    copy->resource_id = memcpy(copy + 1, binding->resource_id, id_size);
    copy->next = g_hash_table_lookup(bindings->by_id[copy->resource], copy->resource_id);
    json_incref(copy->other_ids);
    g_hash_table_insert(bindings->by_id[copy->resource], (void *)copy->resource_id, copy);
    g_ptr_array_add(bindings->all, copy);
    return copy;
}

static const char *string_at(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

/* BiSheng writes some ids as numbers and some as strings. Returns NULL for anything else. */
static char *id_at(const json_t *object, const char *name)
{
    const json_t *id = json_object_get(object, name);
    return json_is_integer(id) ? g_strdup_printf("%lld", json_integer_value(id))
                               : g_strdup(json_string_value(id));
}

static bool is_truthy(const json_t *value)
{
    return json_is_true(value) || json_number_value(value) != 0 || json_string_length(value) > 0;
}

static void apply_model(ks_binding *binding, const json_t *model)
{
    json_t *ids = json_object_get(model, "permissions");
    binding->has_model = true;
    binding->default_role = KS_NO_ROLE;
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const char *id = json_string_value(json_array_get(ids, i));
        binding->rights |= ks_right_named(id ? id : "");
    }
    binding->other_ids = binding->rights & KS_ANY_OTHER_RIGHT ? ids : NULL;

    if (!binding->rights && !is_truthy(json_object_get(model, "permissions_explicit")) &&
        is_truthy(json_object_get(model, "is_system")))
        binding->default_role = ks_role_named(string_at(model, "relation"));
}

static void add_binding(ks_rules *rules, const json_t *entry, unsigned order, GHashTable *models)
{
    g_autofree char *resource_id = id_at(entry, "resource_id");
    g_autofree char *subject_id = id_at(entry, "subject_id");
    g_autofree char *model_id = id_at(entry, "model_id");
    ks_binding binding = {
        .resource = ks_resource_named(string_at(entry, "resource_type")),
        .resource_id = resource_id,
        .role = ks_role_named(string_at(entry, "relation")),
        .subject_id = subject_id ? g_ascii_strtoll(subject_id, NULL, 10) : 0,
        .includes_children = is_truthy(json_object_get(entry, "include_children")),
        .names_model = model_id && model_id[0],
        .order = order,
    };
    if (binding.resource == KS_RESOURCE_COUNT || !resource_id)
        return;
    while (binding.subject < KS_NO_SUBJECT &&
           g_strcmp0(string_at(entry, "subject_type"), ks_subject_names[binding.subject]) != 0)
        binding.subject++;

    binding.default_role = binding.role;
    const json_t *model = model_id ? g_hash_table_lookup(models, model_id) : NULL;
    if (model)
        apply_model(&binding, model);
    prepend(&rules->current, &binding);
}

static json_t *parse_array(const char *text, const char *what, GError **error)
{
    bool is_blank = text[strspn(text, " \t\r\n")] == '\0';
    json_error_t syntax;
    json_t *array = is_blank ? json_array() : json_loads(text, JSON_ALLOW_NUL, &syntax);
    bool is_valid = json_is_array(array);
    for (size_t i = 0; i < json_array_size(array); i++)
        is_valid &= json_is_object(json_array_get(array, i));
    if (is_valid)
        return array;

    g_set_error(error, KS_PERMISSION_ERROR, KS_PERMISSION_ERROR_INVALID,
                "the %s in table config cannot be read: %s", what,
                array ? "not an array of objects" : syntax.text);
    json_decref(array);
    return NULL;
}

/* With no models stored, BiSheng uses four built-in ones, each named for its relation. */
static GHashTable *index_models(json_t *models)
{
    if (json_array_size(models) == 0)
        for (ks_role role = KS_VIEWER; role < KS_ROLE_COUNT; role++)
            json_array_append_new(models,
                                  json_pack("{ss ss sb}", "id", ks_role_names[role], "relation",
                                            ks_role_names[role], "is_system", true));

    GHashTable *by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < json_array_size(models); i++) {
        char *id = id_at(json_array_get(models, i), "id");
        if (id)
            g_hash_table_insert(by_id, id, json_array_get(models, i));
    }
    return by_id;
}

static guint hash_grant(gconstpointer key)
{
    const ks_binding *binding = key;
    return g_str_hash(binding->resource_id) * 31 + (guint)binding->subject_id;
}

static gboolean same_grant(gconstpointer left, gconstpointer right)
{
    const ks_binding *a = left, *b = right;
    return a->resource == b->resource && a->role == b->role && a->subject == b->subject &&
           a->subject_id == b->subject_id && a->includes_children == b->includes_children &&
           g_str_equal(a->resource_id, b->resource_id);
}

static void find_lost(ks_rules *rules, const ks_rules *earlier)
{
    g_autoptr(GHashTable) grants = g_hash_table_new(hash_grant, same_grant);
    for (guint i = 0; i < rules->current.all->len; i++)
        g_hash_table_add(grants, rules->current.all->pdata[i]);

    int64_t now = g_get_monotonic_time();
    const GPtrArray *lists[] = {earlier->lost.all, earlier->current.all};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (guint i = 0; i < lists[list]->len; i++) {
            const ks_binding *old = lists[list]->pdata[i];
            const ks_binding *replacement = g_hash_table_lookup(grants, old);
            int64_t lost_at = old->lost_at ? old->lost_at : now;
            if ((!replacement || (old->has_model && !replacement->has_model)) &&
                now - lost_at < LOST_KEPT_FOR)
                prepend(&rules->lost, old)->lost_at = lost_at;
        }
    }
}

ks_rules *ks_rules_parse(const char *models, const char *bindings, const ks_rules *earlier,
                         GError **error)
{
    json_auto_t *model_array = parse_array(models, "relation models", error);
    json_auto_t *entries = model_array ? parse_array(bindings, "bindings", error) : NULL;
    if (!entries)
        return NULL;

    ks_rules *rules = ks_rules_ref(g_new0(ks_rules, 1));
    init_bindings(&rules->current);
    init_bindings(&rules->lost);
    g_autoptr(GHashTable) models_by_id = index_models(model_array);
    /* Each binding goes to the front of its chain, so going backward keeps their order. */
    for (size_t i = json_array_size(entries); i-- > 0;)
        add_binding(rules, json_array_get(entries, i), i, models_by_id);
    if (earlier)
        find_lost(rules, earlier);
    return rules;
}
