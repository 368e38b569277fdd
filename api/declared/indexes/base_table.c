#include "api/declared/indexes/base_table.h"

#include "api/declared/plan/syntax.h"

#define JOINS "(?:,|(?:JOIN|INNER|LEFT|CROSS|NATURAL|STRAIGHT_JOIN)\\b)"

/* Groups: all before the joins, the schema, the table, its alias, the joins. */
static const char FROM[] = "^((?:(" KS_NAME ")\\.)?(" KS_NAME ")(?:\\s+(?:AS\\s+)?(?!" JOINS
                           ")(" KS_NAME "))?)((?:\\s*,|\\s+" JOINS ").*|)$";

bool ks_index_part_holds(const ks_base_table *base, const ks_index_part *part, const char *sql)
{
    g_auto(GStrv) parts = ks_match_groups("^\\(?(?:(?:" KS_NAME "\\.)?(" KS_NAME ")\\.)?(" KS_NAME
                                          ")(\\s+COLLATE\\s+\\S+)?\\)?$",
                                          sql, 3);
    if (!parts || !part->column)
        return !part->column && (!parts || parts[3][0]);
    g_autofree char *qualifier = ks_unquote(parts[1]), *column = ks_unquote(parts[2]);
    g_autofree char *alias = ks_unquote(base->alias);
    return g_ascii_strcasecmp(column, part->column) == 0 &&
           (!qualifier[0] || g_ascii_strcasecmp(qualifier, alias) == 0);
}

ks_conditions ks_conditions_fixing(const ks_plan *plan, const ks_base_table *base,
                                   const ks_index_part *part, ks_conditions among)
{
    ks_conditions found = 0;
    for (guint i = 0; i < plan->conditions->len; i++) {
        const ks_condition *condition = ks_plan_condition(plan, i);
        /* Postgres does not count IS NULL as one value when it looks for an order. */
        bool fixes = condition->constraint == KS_EQUALS_VALUE ||
                     (condition->constraint == KS_IS_NULL && !plan->dialect->orders_fixed_terms);
        if (fixes && among & KS_CONDITION(i) && ks_index_part_holds(base, part, condition->operand))
            found |= KS_CONDITION(i);
    }
    return found;
}

ks_conditions ks_conditions_bounding(const ks_plan *plan, const ks_base_table *base,
                                     const ks_index_part *part)
{
    ks_conditions found = ks_conditions_fixing(plan, base, part, ~(ks_conditions)0);
    for (guint i = 0; part->column && i < plan->conditions->len; i++)
        if (ks_mentions(ks_plan_condition(plan, i)->sql, part->column))
            found |= KS_CONDITION(i);
    return found;
}

static void find_indexed_conditions(const ks_plan *plan, ks_base_table *base)
{
    for (guint i = 0; i < base->table->indexes->len; i++) {
        const ks_index *index = ks_table_index(base->table, i);
        for (size_t at = 0; at < index->n_declared; at++) {
            base->indexable |= ks_conditions_bounding(plan, base, ks_index_at(index, at));
            if (!ks_conditions_fixing(plan, base, ks_index_at(index, at),
                                      ks_default_conditions(plan).active))
                break;
        }
    }
}

static bool read_base(ks_planner *planner, ks_source *source, ks_base_table *base)
{
    const ks_plan *plan = planner->plan;
    g_auto(GStrv) parts = ks_match_groups(FROM, source->from, 5);
    if (!parts || ks_matches("\\b(RIGHT|FULL)\\s+(OUTER\\s+)?JOIN\\b", parts[5]))
        return true;
    const char *schema = parts[2][0] ? parts[2] : NULL;
    base->table = ks_table_read(planner->session, schema, parts[3], planner->error);
    if (!base->table)
        return false;
    base->name = ks_planner_printf(planner, "%s%s%s", parts[2], schema ? "." : "", parts[3]);
    base->bare_name = ks_planner_printf(planner, "%s", parts[3]);
    base->alias = ks_planner_printf(planner, "%s", parts[4][0] ? parts[4] : parts[3]);
    source->from = ks_planner_printf(planner, "%s", parts[1]);
    source->joins = parts[5][0] ? ks_planner_printf(planner, "%s\n", parts[5]) : NULL;

    find_indexed_conditions(plan, base);
    for (guint i = 0; source->joins && i < plan->conditions->len; i++) {
        const ks_column *own;
        const char *test = ks_planner_test(planner, ks_plan_condition(plan, i)->sql);
        if (!ks_planner_probe(planner, test, source->from, &own))
            return false;
        base->needs_join |= own ? 0 : KS_CONDITION(i);
    }
    /* Another table's indexes are unknown, and may well be the way in. */
    base->indexable |= base->needs_join & plan->with_inputs;
    return true;
}

const ks_index *ks_base_table_unique_index(const ks_base_table *base, const char *const *columns)
{
    const ks_index *best = NULL;
    for (guint i = 0; base->table && i < base->table->indexes->len; i++) {
        const ks_index *index = ks_table_index(base->table, i);
        size_t held = 0;
        for (size_t at = 0; at < index->n_declared && held == at; at++)
            for (const char *const *sql = columns; *sql && held == at; sql++)
                held += ks_index_part_holds(base, ks_index_at(index, at), *sql);
        if (index->is_unique && held == index->n_declared && (!best || best->is_partial))
            best = index;
    }
    return best;
}

bool ks_planner_add_base_tables(ks_planner *planner)
{
    ks_plan *plan = planner->plan;
    const char *key[KS_MAX_TERMS] = {0};
    for (size_t i = 0; i < KS_MAX_TERMS - 1 && planner->config->key[i]; i++)
        key[i] = planner->config->key[i]->text;

    plan->key_indexed = true;
    for (size_t i = 0; i < plan->n_sources; i++) {
        if (!read_base(planner, &plan->sources[i], &plan->base_tables[i]))
            return false;
        const ks_index *index = ks_base_table_unique_index(&plan->base_tables[i], key);
        plan->key_indexed &= index && !index->is_partial;
    }
    return true;
}
