#include "api/declared/plan/candidate_columns.h"

#include <string.h>

#include "api/declared/indexes/base_table.h"
#include "api/declared/plan/conditions.h"
#include "api/declared/plan/ordering.h"
#include "api/declared/plan/syntax.h"

enum { MAX_SHORT_LENGTH = 64 };

static bool is_row_id(const ks_plan *plan, size_t source, const char *sql)
{
    const ks_index *index =
        ks_base_table_unique_index(&plan->base_tables[source], (const char *[]){sql, NULL});
    return index && !index->name[0] && ks_index_at(index, 0)->column &&
           !plan->sources[source].joins;
}

static bool is_stored_column(const ks_plan *plan, size_t source, const char *sql)
{
    const ks_table *table = plan->base_tables[source].table;
    return table && table->is_known && !plan->sources[source].joins && ks_is_column(sql);
}

static bool is_plain(const ks_column *column)
{
    return !column->is_other_type && !column->labels && !column->is_set;
}

/* Returns the types of the values that could give an id, or 0 if ids should not be bound. */
static unsigned types_of_ids(const ks_plan *plan, size_t source, const char *sql,
                             const ks_column *column)
{
    bool is_id = column->type == KS_INT || column->type == KS_TEXT || column->type == KS_UUID;
    if (!plan->dialect->is_dynamically_typed)
        return is_id && is_plain(column) ? KS_TYPE_BIT(column->type) : 0;
    if (is_row_id(plan, source, sql))
        return KS_TYPE_BIT(KS_INT);
    return is_id || ks_is_column(sql) ? KS_TYPE_BIT(KS_INT) | KS_TYPE_BIT(KS_DOUBLE) |
                                            KS_TYPE_BIT(KS_TEXT) | KS_TYPE_BIT(KS_BYTES)
                                      : 0;
}

static ks_lookup lookup_of(const ks_planner *planner, size_t source, const char *sql)
{
    const ks_plan *plan = planner->plan;
    const ks_base_table *base = &plan->base_tables[source];
    ks_config_text *const *key = planner->config->key;
    const ks_index *unique = ks_base_table_unique_index(base, (const char *[]){sql, NULL});
    if ((!key[1] && g_str_equal(sql, key[0]->text)) ||
        (unique && ks_is_column(sql) && !unique->is_partial))
        return KS_BY_KEY;

    ks_conditions defaults = ks_default_conditions(plan).active;
    /* The catalog says nothing sure of a view, a joined table or an expression. */
    ks_lookup best = is_stored_column(plan, source, sql) ? KS_NOT_INDEXED : KS_WITH_WHERE;
    for (guint i = 0; ks_is_column(sql) && base->table && i < base->table->indexes->len; i++) {
        const ks_index *index = ks_table_index(base->table, i);
        for (size_t at = 0; at < index->n_declared; at++) {
            const ks_index_part *part = ks_index_at(index, at);
            bool is_fixed = ks_conditions_fixing(plan, base, part, defaults);
            if (ks_index_part_holds(base, part, sql)) {
                if (at == 0 && !is_fixed && !index->is_partial)
                    return KS_BY_INDEX;
                best = KS_WITH_WHERE;
            }
            if (!is_fixed)
                break;
        }
    }
    return best;
}

/* Servers differ in whether they can read a table of values, so each column is given a trial. */
static bool try_value_table(ks_planner *planner, const char *from, const char *collation,
                            ks_candidate_column *column)
{
    const ks_dialect *dialect = planner->plan->dialect;
    ks_value sample = {"1", 1, g_bit_nth_lsf(column->types, -1)};
    ks_value_list list = {&sample, 1, column->sql, from, collation};
    g_autofree char *table = dialect->value_table ? dialect->value_table(&list, "owners") : NULL;
    if (!table)
        return true;
    const char *sql = ks_planner_printf(planner, "SELECT 1 FROM %s\n WHERE 1 = 0 AND %s IN (%s)",
                                        from, column->sql, table);
    g_autoptr(GError) failure = NULL;
    g_autoptr(ks_rows) no_rows = ks_planner_select(planner, sql, &failure);
    column->collation = no_rows ? collation : NULL;
    return ks_planner_check_outage(planner, &failure);
}

/* `column` has its source, set, name, SQL and types. */
static bool add_column(ks_planner *planner, ks_candidate_column column,
                       const ks_comparing *comparing, bool is_shared)
{
    if (!column.types)
        return true;
    const ks_column *described = comparing->column;
    column.charset = planner->plan->dialect->finds_text && column.types & KS_TYPE_BIT(KS_TEXT)
                         ? comparing->charset
                         : NULL;
    column.converts_integers =
        described->type == KS_INT && is_stored_column(planner->plan, column.source, column.sql);
    column.is_short = is_stored_column(planner->plan, column.source, column.sql) &&
                      (described->type == KS_INT || described->type == KS_UUID ||
                       (described->max_length && described->max_length <= MAX_SHORT_LENGTH));
    column.is_exact = (column.types == KS_TYPE_BIT(KS_INT) && !described->is_year) ||
                      column.types == KS_TYPE_BIT(KS_UUID);
    column.lookup = lookup_of(planner, column.source, column.sql);
    /* `<=` on such a type is not the operator of its index. */
    if (is_shared && column.lookup != KS_BY_KEY && !described->operators)
        column.condition = ks_planner_add_merge_condition(planner, column.sql, described->type);
    if (!try_value_table(planner, planner->config->from[column.source]->text, comparing->collation,
                         &column))
        return false;
    g_array_append_val(planner->plan->candidate_columns, column);
    return true;
}

static bool add_columns_of_id(ks_planner *planner, size_t source, size_t set)
{
    const ks_plan *plan = planner->plan;
    const ks_id_template *template = &plan->row_ids[source][set];
    const char *sqls[KS_MAX_TERMS + 1] = {0};
    size_t names[KS_MAX_TERMS], count = 0;
    for (size_t i = 0; i < template->id->n_names; i++) {
        if (template->columns[i] >= 0) {
            names[count] = i;
            sqls[count++] = g_array_index(plan->columns, ks_field, template->columns[i]).sql;
        }
    }
    bool is_shared = !ks_base_table_unique_index(&plan->base_tables[source], sqls);
    for (size_t i = 0; i < count; i++) {
        ks_comparing comparing;
        if (!ks_planner_try_describe_comparing(planner, sqls[i],
                                               planner->config->from[source]->text, &comparing))
            return false;
        ks_candidate_column column = {
            .source = source, .set = set, .name = names[i], .sql = sqls[i]};
        column.types = comparing.column ? types_of_ids(plan, source, sqls[i], comparing.column) : 0;
        if (!add_column(planner, column, &comparing, is_shared))
            return false;
    }
    return true;
}

/* Whether comparing the column with one of the query's values, once bound, is the same as IN. */
static bool compare_alike(const ks_comparing *column, const ks_comparing *values)
{
    const ks_column *a = column->column, *b = values->column;
    if (!a || !b || !is_plain(a) || !is_plain(b) || a->is_year || b->is_year)
        return false;
    /* A result such as :sub has no type yet. Each request checks that its values are integers. */
    if (a->type == KS_INT)
        return true;
    return a->type == b->type &&
           (a->type == KS_TEXT || a->type == KS_UUID || a->type == KS_BYTES ||
            a->type == KS_DATE) &&
           a->ignores_padding == b->ignores_padding && g_strcmp0(a->own_order, b->own_order) == 0 &&
           column->collation && g_strcmp0(column->collation, values->collation) == 0;
}

static bool add_column_of_membership(ks_planner *planner, size_t source, size_t set)
{
    const ks_membership *membership =
        &g_array_index(planner->plan->memberships, ks_membership, set);
    const char *from = planner->config->from[source]->text;
    const char *values_from = ks_planner_printf(planner, "(%s) ks_values", membership->values);
    ks_comparing own, values;
    if (!ks_planner_try_describe_comparing(planner, membership->column, from, &own) ||
        !ks_planner_try_describe_comparing(planner, "ks_value", values_from, &values))
        return false;
    ks_candidate_column column = {.source = source, .set = set, .sql = membership->column};
    column.types = compare_alike(&own, &values) ? KS_TYPE_BIT(own.column->type) : 0;
    /* Texts compare alike only for as long as both columns keep their collations. */
    if (column.types == KS_TYPE_BIT(KS_TEXT))
        planner->plan->optional_probe = NULL;
    return add_column(planner, column, &own, true);
}

bool ks_planner_add_candidate_columns(ks_planner *planner)
{
    const ks_plan *plan = planner->plan;
    size_t n_ids = planner->config->permission->relation ? plan->n_row_ids : 0;
    for (size_t source = 0; source < plan->n_sources; source++) {
        for (size_t set = 0; set < n_ids; set++)
            if (!add_columns_of_id(planner, source, set))
                return false;
        for (size_t set = 0; set < plan->memberships->len; set++)
            if (!add_column_of_membership(planner, source, set))
                return false;
    }
    return true;
}
