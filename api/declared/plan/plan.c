#include "api/declared/plan/plan.h"

#include "api/declared/plan/context.h"

#include <string.h>

static void free_plan(ks_plan *plan)
{
    for (guint i = 0; i < plan->details->len; i++)
        g_array_unref(g_array_index(plan->details, ks_detail, i).fields);
    for (guint i = 0; i < plan->sorts->len; i++) {
        ks_sort *sort = &g_array_index(plan->sorts, ks_sort, i);
        g_array_unref(sort->paths);
        g_clear_pointer(&sort->merge_paths, g_array_unref);
    }
    for (size_t i = 0; i < plan->n_sources; i++)
        ks_table_free(plan->base_tables[i].table);
    g_array_unref(plan->conditions);
    g_array_unref(plan->columns);
    g_array_unref(plan->members);
    g_array_unref(plan->sorts);
    g_array_unref(plan->inputs);
    g_array_unref(plan->details);
    g_array_unref(plan->facets);
    g_array_unref(plan->memberships);
    g_array_unref(plan->candidate_columns);
    ks_template_free(plan->user.id);
    for (size_t i = 0; i < plan->n_sources; i++)
        for (size_t j = 0; j < plan->n_row_ids; j++)
            ks_template_free(plan->row_ids[i][j].id);
    for (guint i = 0; i < plan->contextual_tuples->len; i++) {
        ks_template_free(g_array_index(plan->contextual_tuples, ks_tuple_template, i).user.id);
        ks_template_free(g_array_index(plan->contextual_tuples, ks_tuple_template, i).object.id);
    }
    g_array_unref(plan->contextual_tuples);
    ks_template_free(plan->entry.id);
    g_ptr_array_unref(plan->context);
    g_clear_pointer(&plan->schema_guard, ks_schema_guard_free);
    g_strfreev(plan->table_names);
    ks_sql_clear(&plan->preamble.sql);
    g_ptr_array_unref(plan->settings);
    g_array_unref(plan->probes);
    g_ptr_array_unref(plan->descriptions);
    g_ptr_array_unref(plan->blocks);
    g_string_chunk_free(plan->text);
    g_free(plan);
}

ks_plan *ks_plan_new_empty(const ks_list_config *config, const ks_dialect *dialect)
{
    ks_plan *plan = g_new(ks_plan, 1);
    *plan = (ks_plan){
        .references = 1,
        .written = config,
        .config = config,
        .probes = g_array_new(FALSE, FALSE, sizeof(ks_probe)),
        .settings = g_ptr_array_new_with_free_func((GDestroyNotify)ks_template_free),
        .blocks = g_ptr_array_new_with_free_func(g_free),
        .dialect = dialect,
        .columns = g_array_new(FALSE, FALSE, sizeof(ks_field)),
        .conditions = g_array_new(FALSE, FALSE, sizeof(ks_condition)),
        .members = g_array_new(FALSE, FALSE, sizeof(ks_member)),
        .sorts = g_array_new(FALSE, FALSE, sizeof(ks_sort)),
        .inputs = g_array_new(FALSE, FALSE, sizeof(ks_input)),
        .details = g_array_new(FALSE, FALSE, sizeof(ks_detail)),
        .facets = g_array_new(FALSE, FALSE, sizeof(ks_facet)),
        .contextual_tuples = g_array_new(FALSE, TRUE, sizeof(ks_tuple_template)),
        .memberships = g_array_new(FALSE, FALSE, sizeof(ks_membership)),
        .candidate_columns = g_array_new(FALSE, FALSE, sizeof(ks_candidate_column)),
        .context = g_ptr_array_new_with_free_func(ks_context_entry_free),
        .text = g_string_chunk_new(1024),
        .descriptions = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
    };
    return plan;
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

void ks_plan_bind_table_names(const ks_plan *plan, ks_params *params)
{
    ks_params_begin(params, "keysetd_names");
    for (char *const *name = plan->table_names; *name; name++)
        ks_params_add_text(params, *name);
}

void ks_plan_add_probe(ks_plan *plan, ks_probe probe)
{
    for (guint i = 0; i < plan->probes->len; i++) {
        const ks_probe *other = &g_array_index(plan->probes, ks_probe, i);
        if ((!other->filter || other->filter == probe.filter) && g_str_equal(other->sql, probe.sql))
            return;
    }
    g_array_append_val(plan->probes, probe);
}

void ks_active_conditions_add(ks_active_conditions *conditions, const ks_plan *plan,
                              const ks_filter_config *filter)
{
    for (guint i = 0; i < plan->conditions->len; i++)
        if (ks_plan_condition(plan, i)->filter == filter)
            conditions->active |= KS_CONDITION(i);
}

void ks_active_conditions_mark_multi_valued(ks_active_conditions *conditions, const ks_plan *plan,
                                            const ks_input *input)
{
    for (guint i = 0; i < plan->conditions->len; i++)
        if (g_strcmp0(ks_plan_condition(plan, i)->list_input, input->name) == 0)
            conditions->multi_valued |= KS_CONDITION(i);
}

ks_active_conditions ks_default_conditions(const ks_plan *plan)
{
    ks_active_conditions conditions = {0};
    ks_active_conditions_add(&conditions, plan, NULL);
    for (size_t i = 0; i < ks_array_length(plan->config->filters); i++)
        if (plan->config->filters[i]->required)
            ks_active_conditions_add(&conditions, plan, plan->config->filters[i]);
    return conditions;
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
    keyset->key_may_repeat = !plan->key_is_unique;
    keyset->n_terms = sort->n_terms;
    keyset->n_sources = plan->n_sources;
    memcpy(keyset->terms, sort->terms, sort->n_terms * sizeof *sort->terms);
    memcpy(keyset->sources, plan->sources, plan->n_sources * sizeof *plan->sources);
}
