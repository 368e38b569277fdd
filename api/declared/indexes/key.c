#include "api/declared/indexes/key.h"

#include "api/declared/indexes/base_table.h"
#include "api/declared/plan/syntax.h"

ks_conditions ks_key_scope(const ks_plan *plan)
{
    ks_conditions scope = 0;
    for (guint i = 0; i < plan->conditions->len; i++) {
        const ks_condition *condition = ks_plan_condition(plan, i);
        if (condition->constraint == KS_EQUALS_VALUE && !condition->list_input)
            scope |= KS_CONDITION(i);
    }
    return scope & ks_default_conditions(plan).active;
}

const char **ks_key_identity(const ks_plan *plan)
{
    GPtrArray *identity = g_ptr_array_new();
    for (ks_config_text *const *key = plan->config->key; *key; key++)
        g_ptr_array_add(identity, (void *)(*key)->text);
    for (guint i = 0; i < plan->conditions->len; i++) {
        const char *operand = ks_plan_condition(plan, i)->operand;
        if (ks_key_scope(plan) & KS_CONDITION(i) &&
            !g_ptr_array_find_with_equal_func(identity, operand, g_str_equal, NULL))
            g_ptr_array_add(identity, (void *)operand);
    }
    g_ptr_array_add(identity, NULL);
    return (const char **)g_ptr_array_free(identity, FALSE);
}

bool ks_source_is_one_table(const ks_plan *plan, size_t source)
{
    const ks_base_table *base = &plan->base_tables[source];
    return base->table && base->table->is_known && !base->has_child_rows &&
           !plan->sources[source].joins;
}

static bool where_excludes_null(const ks_plan *plan, const char *key)
{
    g_autofree char *exclusion = g_strconcat(key, " IS NOT NULL", NULL);
    for (guint i = 0; i < plan->conditions->len; i++) {
        const ks_condition *condition = ks_plan_condition(plan, i);
        bool excludes =
            g_ascii_strcasecmp(condition->sql, exclusion) == 0 ||
            (condition->constraint == KS_EQUALS_VALUE && g_str_equal(condition->operand, key));
        if (excludes && ks_default_conditions(plan).active & KS_CONDITION(i))
            return true;
    }
    return false;
}

static bool is_row_id(const ks_base_table *base, const char *key)
{
    const ks_index *row_id = ks_table_find_index(base->table, "");
    return row_id && ks_index_part_holds(base, ks_index_at(row_id, 0), key);
}

bool ks_key_is_never_null(const ks_plan *plan, size_t source, const char *key, ks_session *session,
                          bool *is_never_null, GError **error)
{
    bool is_constrained = ks_source_is_one_table(plan, source) && ks_is_column(key);
    *is_never_null = where_excludes_null(plan, key) ||
                     (is_constrained && is_row_id(&plan->base_tables[source], key));
    if (*is_never_null || !is_constrained)
        return true;
    g_autoptr(GArray) columns =
        ks_plan_describe(plan, session, key, plan->sources[source].from, error);
    *is_never_null = columns && g_array_index(columns, ks_column, 0).not_null;
    return columns != NULL;
}

/* Only plain columns count, since COLLATE or a function could make two distinct values equal. */
bool ks_key_has_index_without_ties(const ks_plan *plan, size_t source)
{
    g_autofree const char **identity = ks_key_identity(plan);
    size_t count = 0;
    for (size_t i = 0; identity[i]; i++)
        if (ks_is_column(identity[i]))
            identity[count++] = identity[i];
    identity[count] = NULL;
    const ks_index *index = ks_base_table_unique_index(&plan->base_tables[source], identity);
    return ks_source_is_one_table(plan, source) && index && index->rules_out_ties;
}

bool ks_planner_prove_key(ks_planner *planner)
{
    ks_plan *plan = planner->plan;
    plan->key_is_unique = true;
    for (size_t source = 0; source < plan->n_sources; source++) {
        bool is_proved = ks_key_has_index_without_ties(plan, source);
        for (ks_config_text *const *key = plan->config->key; is_proved && *key; key++)
            if (!ks_key_is_never_null(plan, source, (*key)->text, planner->session, &is_proved,
                                      planner->error))
                return false;
        plan->base_tables[source].key_is_unique = is_proved;
        plan->key_is_unique &= is_proved;
    }
    return true;
}
