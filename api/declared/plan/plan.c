#include "api/declared/plan/plan.h"

#include <string.h>

#include "api/declared/plan/parse.h"
#include "api/declared/plan/planner.h"

/* Postgres can reject a placeholder where it would take NULL. */
static bool check_condition(ks_planner *planner, const char *condition, const char *location)
{
    g_auto(ks_params) samples;
    ks_plan_samples(planner->plan, &samples);
    for (ks_config_text *const *table = planner->config->from; condition && *table; table++) {
        const char *sql = ks_planner_printf(planner, "SELECT 1 FROM %s\n WHERE 1 = 0 AND (%s\n)",
                                            (*table)->text, condition);
        g_autoptr(GError) failure = NULL;
        g_autoptr(ks_rows) none = ks_session_select(planner->session, sql, &samples, &failure);
        if (!ks_planner_check_outage(planner, &failure))
            return false;
        if (!none && failure->code != KS_DB_ERROR_VALUE)
            return ks_config_fail(planner->error, location, "in \"%s\": %s", condition,
                                  failure->message);
    }
    return true;
}

static bool check_conditions(ks_planner *planner)
{
    const ks_list_config *config = planner->config;
    for (size_t i = 0; i < ks_array_length(config->filters); i++)
        if (!check_condition(planner, config->filters[i]->where, config->filters[i]->location))
            return false;
    return check_condition(planner, config->where, config->location);
}

static bool build(ks_planner *planner)
{
    ks_plan *plan = planner->plan;
    const ks_list_config *config = planner->config;
    if (ks_array_length(config->from) > KS_MAX_SOURCES)
        return ks_config_fail(planner->error, config->location, "from takes at most %d tables",
                              KS_MAX_SOURCES);
    for (; config->from[plan->n_sources]; plan->n_sources++)
        plan->sources[plan->n_sources] = (ks_source){.from = config->from[plan->n_sources]->text,
                                                     .where = config->where,
                                                     .rank = (int)plan->n_sources};

    if (!ks_planner_find_inputs(planner) || !check_conditions(planner) ||
        !ks_planner_read_permission(planner))
        return false;
    plan->n_narrow = plan->columns->len;

    return ks_planner_add_fields(planner) && ks_planner_add_sorts(planner) &&
           ks_planner_add_index_paths(planner);
}

static void free_plan(ks_plan *plan)
{
    for (guint i = 0; i < plan->details->len; i++)
        g_array_unref(g_array_index(plan->details, ks_detail, i).fields);
    for (guint i = 0; i < plan->inputs->len; i++)
        g_free(g_array_index(plan->inputs, ks_input, i).searched);
    for (guint i = 0; i < plan->sorts->len; i++)
        g_array_unref(g_array_index(plan->sorts, ks_sort, i).paths);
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
    g_free(plan);
}

ks_plan *ks_plan_new(const ks_list_config *config, ks_session *session, GError **error)
{
    g_autoptr(ks_plan) plan = g_new(ks_plan, 1);
    *plan = (ks_plan){
        .references = 1,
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
    plan->references++;
    return plan;
}

void ks_plan_unref(ks_plan *plan)
{
    if (--plan->references == 0)
        free_plan(plan);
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

void ks_plan_nulls(const ks_plan *plan, ks_params *params)
{
    ks_params_init(params);
    ks_params_begin(params, "owners");
    for (guint i = 0; i < plan->inputs->len; i++)
        ks_params_begin(params, g_array_index(plan->inputs, ks_input, i).name);
}

void ks_plan_samples(const ks_plan *plan, ks_params *params)
{
    ks_params_init(params);
    for (guint i = 0; i < plan->inputs->len; i++) {
        const ks_input *input = &g_array_index(plan->inputs, ks_input, i);
        ks_params_begin(params, input->name);
        ks_parse_value(params, plan->dialect, input,
                       input->labels ? input->labels[0] : ks_type_sample(input->type));
    }
}

GArray *ks_plan_describe(const ks_plan *plan, ks_session *session, const char *expression,
                         const char *from, GError **error)
{
    g_auto(ks_params) nulls;
    ks_plan_nulls(plan, &nulls);
    g_autofree char *fragment =
        g_strdup_printf("SELECT %s\n FROM %s\n WHERE 1 = 0", expression, from);
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, plan->dialect);
    ks_sql_expand(&sql, fragment, &nulls);
    return ks_session_describe(session, &sql, error);
}

char *ks_generated_column_name(const char *expression)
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
