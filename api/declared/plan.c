#include "api/declared/plan.h"

#include <string.h>

#include "api/declared/parse.h"
#include "api/declared/planner.h"
#include "api/declared/syntax.h"

static void set_nulls(const ks_plan *plan, ks_params *params)
{
    ks_params_init(params);
    ks_params_begin(params, "owners");
    for (guint i = 0; i < plan->inputs->len; i++)
        ks_params_begin(params, g_array_index(plan->inputs, ks_input, i).name);
}

/* `name: expression`, `expression AS name`, or a column, which gives its own name. */
static const ks_column *read_field(ks_planner *planner, const ks_phrase *phrase, const char *from,
                                   ks_field *field)
{
    g_auto(GStrv) aliased = ks_match_groups("^(.*)\\s+AS\\s+(" KS_NAME ")$", phrase->text, 2);
    g_auto(GStrv) named = ks_match_groups("^(?:" KS_NAME "\\.)*(" KS_NAME ")$", phrase->text, 1);
    bool has_alias = !phrase->name && aliased;
    if (!phrase->name && !aliased && !named) {
        ks_config_fail(planner->error, phrase->place, "name the field: \"%s AS some_name\"%s",
                       phrase->text, ks_comma_advice(phrase->text));
        return NULL;
    }
    g_autofree char *name =
        phrase->name ? g_strdup(phrase->name) : ks_unquote(has_alias ? aliased[2] : named[1]);
    field->name = ks_planner_printf(planner, "%s", name);
    field->sql = ks_planner_enclose(planner, has_alias ? aliased[1] : phrase->text);

    const ks_column *column = ks_planner_describe(planner, field->sql, from, phrase->place);
    if (column)
        field->type = column->is_array ? KS_JSON : column->type;
    if (column && column->is_array)
        field->sql = ks_planner_printf(planner, "to_json(%s)", field->sql);
    return column;
}

static bool claim_name(ks_planner *planner, GHashTable *names, const char *name, const char *place)
{
    return g_hash_table_add(names, (void *)name) ||
           ks_config_fail(planner->error, place, "a row would have two members named %s", name);
}

static bool add_members(ks_planner *planner, GHashTable *names)
{
    for (ks_phrase *const *phrase = planner->config->fields; *phrase; phrase++) {
        ks_field field;
        const ks_column *column = read_field(planner, *phrase, NULL, &field);
        if (!column || !claim_name(planner, names, field.name, (*phrase)->place))
            return false;
        ks_member member = {field.name, ks_planner_column(planner, field.sql), field.type,
                            !column->not_null};
        g_array_append_val(planner->plan->members, member);
    }
    ks_phrase *const *include = planner->config->permission->include;
    for (size_t i = 0; i < ks_count(include); i++)
        if (!claim_name(planner, names, include[i]->text, include[i]->place))
            return false;
    return true;
}

static bool add_detail(ks_planner *planner, const ks_detail_config *config)
{
    const char *parent = config->parent ? config->parent : planner->config->key[0]->text;
    if (!config->parent && planner->config->key[1])
        return ks_config_fail(planner->error, config->place,
                              "the key has several columns, so say which is the parent");
    parent = ks_planner_enclose(planner, parent);
    const char *match = ks_planner_enclose(planner, config->match);
    if (!ks_planner_describe(planner, parent, NULL, config->place))
        return false;

    ks_detail detail = {config->name, NULL, ks_planner_column(planner, parent),
                        g_array_new(FALSE, TRUE, sizeof(ks_field)), config->value};
    g_array_append_val(planner->plan->details, detail);
    g_array_set_size(detail.fields, 1);
    g_autoptr(GString) selected = g_string_new(match);
    ks_phrase value = {"value", config->value, config->place};
    for (ks_phrase *const *phrase = config->value ? (ks_phrase *[]){&value, NULL} : config->fields;
         *phrase; phrase++) {
        ks_field field;
        if (!read_field(planner, *phrase, config->from, &field))
            return false;
        g_array_append_val(detail.fields, field);
        g_string_append_printf(selected, ", %s", field.sql);
    }

    const char *sql = ks_planner_printf(
        planner, "SELECT %s FROM %s\n WHERE %s IN (:owners) AND (%s\n) ORDER BY %s", selected->str,
        config->from, match, config->where ? config->where : "1 = 1",
        config->order ? config->order : "2");
    g_array_index(planner->plan->details, ks_detail, planner->plan->details->len - 1).sql = sql;
    g_autoptr(GError) failure = NULL;
    g_auto(ks_params) nulls;
    set_nulls(planner->plan, &nulls);
    g_autoptr(ks_rows) none = ks_session_select(planner->session, sql, &nulls, &failure);
    return none || (ks_planner_survives(planner, &failure) &&
                    ks_config_fail(planner->error, config->place, "%s", failure->message));
}

/* Whether the text of an OpenFGA id can safely be bound against the column. */
static ks_type shortlist_type(const ks_dialect *dialect, const ks_column *column)
{
    bool is_id = column->type == KS_INT || column->type == KS_TEXT || column->type == KS_UUID;
    if (!is_id || column->is_exotic || column->labels)
        return KS_NULL;
    return dialect->id == KS_SQLITE ? KS_TEXT : column->type; /* its affinity converts the text */
}

static bool read_reference(ks_planner *planner, const char *text, bool has_columns,
                           ks_id_form *reference)
{
    const char *place = planner->config->permission->place;
    size_t type_length = strcspn(text, ":{");
    reference->type = ks_planner_printf(planner, "%.*s", (int)type_length, text);
    reference->id = text[type_length] == ':' ? ks_template_new(text + type_length + 1) : NULL;
    reference->shortlist_name = -1;
    if (!reference->id || type_length == 0 || !text[type_length + 1] ||
        reference->id->n_names > KS_MAX_TERMS)
        return ks_config_fail(planner->error, place,
                              "\"%s\" must look like type:{name} or type:{one}/{other}", text);

    for (size_t i = 0; i < reference->id->n_names; i++) {
        const char *name = ks_template_name(reference->id, i);
        const ks_input *input = ks_planner_input(planner, name);
        reference->columns[i] = -1;
        if (input && input->origin != KS_FROM_FILTER)
            continue;
        if (!has_columns)
            return ks_config_fail(planner->error, place,
                                  "{%s} is not sub, claims.NAME or a path parameter", name);

        const char *sql = ks_planner_enclose(planner, name);
        const ks_column *column = ks_planner_describe(planner, sql, NULL, place);
        if (!column)
            return false;
        reference->columns[i] = (int)ks_planner_column(planner, sql);
        if (shortlist_type(planner->plan->dialect, column) && !reference->shortlist_is_key) {
            ks_phrase *const *key = planner->config->key;
            reference->shortlist_is_key = !key[1] && g_str_equal(name, key[0]->text);
            reference->shortlist_name = (int)i;
            reference->shortlist_type = shortlist_type(planner->plan->dialect, column);
        }
    }
    return true;
}

static bool read_context(ks_planner *planner, const ks_phrase *entry)
{
    ks_template *template = entry->name ? ks_template_new(entry->text) : NULL;
    if (!template || template->n_names > KS_MAX_TERMS) {
        ks_template_free(template);
        return ks_config_fail(planner->error, entry->place,
                              "context takes entries like time: \"{now}\"");
    }
    g_ptr_array_add(planner->plan->context, template);
    for (size_t i = 0; i < template->n_names; i++) {
        const char *name = ks_template_name(template, i);
        const ks_input *input = ks_planner_input(planner, name);
        if (!g_str_equal(name, "now") && (!input || input->origin == KS_FROM_FILTER))
            return ks_config_fail(planner->error, entry->place,
                                  "{%s} is not now, sub, claims.NAME or a path parameter", name);
    }
    return true;
}

static bool read_permission(ks_planner *planner)
{
    ks_plan *plan = planner->plan;
    const ks_permission_config *permission = planner->config->permission;
    if (permission->is_public)
        return true;
    if (permission->type && planner->config->key[1])
        return ks_config_fail(planner->error, permission->place,
                              "the key has several columns, so write object: \"%s:{one}/{other}\"",
                              permission->type);

    const char *object = permission->type ? ks_planner_printf(planner, "%s:{%s}", permission->type,
                                                              planner->config->key[0]->text)
                                          : permission->object;
    for (size_t i = 0; i < ks_count(permission->context); i++)
        if (!read_context(planner, permission->context[i]))
            return false;
    return read_reference(planner, permission->user, false, &plan->user) &&
           (!object || read_reference(planner, object, true, &plan->object)) &&
           (!permission->entry ||
            read_reference(planner, permission->entry->object, false, &plan->entry));
}

static bool check_conditions(ks_planner *planner)
{
    const ks_list_config *config = planner->config;
    for (size_t i = 0; i <= ks_count(config->filters); i++) {
        const ks_filter_config *filter = i ? config->filters[i - 1] : NULL;
        const char *condition = filter ? filter->where : config->where;
        if (condition && !ks_planner_describe(planner, ks_planner_test(planner, condition), NULL,
                                              filter ? filter->place : config->place))
            return false;
    }
    return true;
}

static bool build(ks_planner *planner)
{
    ks_plan *plan = planner->plan;
    const ks_list_config *config = planner->config;
    if (ks_count(config->from) > KS_MAX_SOURCES)
        return ks_config_fail(planner->error, config->place, "from takes at most %d tables",
                              KS_MAX_SOURCES);
    for (; config->from[plan->n_sources]; plan->n_sources++)
        plan->sources[plan->n_sources] = (ks_source){.from = config->from[plan->n_sources]->text,
                                                     .where = config->where,
                                                     .rank = (int)plan->n_sources};

    if (!ks_planner_find_inputs(planner) || !check_conditions(planner) || !read_permission(planner))
        return false;
    plan->n_narrow = plan->columns->len;

    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    if (!add_members(planner, names))
        return false;
    for (size_t i = 0; i < ks_count(config->details); i++)
        if (!claim_name(planner, names, config->details[i]->name, config->details[i]->place) ||
            !add_detail(planner, config->details[i]))
            return false;
    return ks_planner_add_sorts(planner) && ks_planner_add_routes(planner);
}

static void clear_plan(void *data)
{
    ks_plan *plan = data;
    for (guint i = 0; i < plan->details->len; i++)
        g_array_unref(g_array_index(plan->details, ks_detail, i).fields);
    for (guint i = 0; i < plan->inputs->len; i++)
        g_free(g_array_index(plan->inputs, ks_input, i).searched);
    for (guint i = 0; i < plan->sorts->len; i++)
        g_array_unref(g_array_index(plan->sorts, ks_sort, i).routes);
    for (size_t i = 0; i < plan->n_sources; i++)
        ks_table_free(plan->bases[i].table);
    g_array_unref(plan->conditions);
    g_array_unref(plan->columns);
    g_array_unref(plan->members);
    g_array_unref(plan->sorts);
    g_array_unref(plan->inputs);
    g_array_unref(plan->details);
    ks_template_free(plan->user.id);
    ks_template_free(plan->object.id);
    ks_template_free(plan->entry.id);
    g_ptr_array_unref(plan->context);
    g_ptr_array_unref(plan->descriptions);
    g_string_chunk_free(plan->text);
}

ks_plan *ks_plan_new(const ks_list_config *config, ks_session *session, GError **error)
{
    g_autoptr(ks_plan) plan = g_atomic_rc_box_new(ks_plan);
    *plan = (ks_plan){
        .config = config,
        .dialect = ks_db_dialect(session->db),
        .columns = g_array_new(FALSE, FALSE, sizeof(ks_field)),
        .conditions = g_array_new(FALSE, FALSE, sizeof(ks_condition)),
        .members = g_array_new(FALSE, FALSE, sizeof(ks_member)),
        .sorts = g_array_new(FALSE, FALSE, sizeof(ks_sort)),
        .inputs = g_array_new(FALSE, FALSE, sizeof(ks_input)),
        .details = g_array_new(FALSE, FALSE, sizeof(ks_detail)),
        .context = g_ptr_array_new_with_free_func((GDestroyNotify)ks_template_free),
        .text = g_string_chunk_new(1024),
        .descriptions = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
    };
    ks_planner planner = {.plan = plan, .config = config, .session = session, .error = error};
    return build(&planner) ? g_steal_pointer(&plan) : NULL;
}

ks_plan *ks_plan_ref(ks_plan *plan)
{
    return g_atomic_rc_box_acquire(plan);
}

void ks_plan_unref(ks_plan *plan)
{
    g_atomic_rc_box_release_full(plan, clear_plan);
}

ks_input *ks_plan_input(const ks_plan *plan, const char *name)
{
    for (guint i = 0; i < plan->inputs->len; i++)
        if (g_str_equal(g_array_index(plan->inputs, ks_input, i).name, name))
            return &g_array_index(plan->inputs, ks_input, i);
    return NULL;
}

char *ks_plan_where(const ks_plan *plan, ks_conditions conditions)
{
    GString *where = g_string_new("1 = 1");
    for (guint i = 0; i < plan->conditions->len; i++)
        if (conditions & KS_CONDITION(i))
            g_string_append_printf(where, " AND (%s)", ks_plan_condition(plan, i)->sql);
    return g_string_free(where, FALSE);
}

void ks_plan_samples(const ks_plan *plan, ks_params *params)
{
    ks_params_init(params);
    for (guint i = 0; i < plan->inputs->len; i++) {
        const ks_input *input = &g_array_index(plan->inputs, ks_input, i);
        ks_params_begin(params, input->name);
        ks_parse_value(params, plan->dialect, input->type,
                       input->labels ? input->labels[0] : ks_type_sample(input->type));
    }
}

GArray *ks_plan_describe(const ks_plan *plan, ks_session *session, const char *expression,
                         const char *from, GError **error)
{
    g_auto(ks_params) nulls;
    set_nulls(plan, &nulls);
    g_autofree char *fragment =
        g_strdup_printf("SELECT %s\n FROM %s\n WHERE 1 = 0", expression, from);
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, plan->dialect);
    ks_sql_expand(&sql, fragment, &nulls);
    return ks_session_describe(session, &sql, error);
}

char *ks_stand_in_name(const char *expression)
{
    return g_strdup_printf("keysetd_%08x", g_str_hash(expression));
}

void ks_plan_keyset(const ks_plan *plan, const ks_sort *sort, ks_keyset *keyset)
{
    ks_keyset_select(keyset, (const ks_field *)plan->columns->data, plan->columns->len,
                     plan->n_narrow);
    keyset->key_indexed = plan->key_indexed;
    keyset->n_terms = sort->n_terms;
    keyset->n_sources = plan->n_sources;
    memcpy(keyset->terms, sort->terms, sort->n_terms * sizeof *sort->terms);
    memcpy(keyset->sources, plan->sources, plan->n_sources * sizeof *plan->sources);
}
