#include "api/declared/indexes/base_table.h"

#include <string.h>

#define JOIN_START "(?:JOIN|INNER|LEFT|CROSS|NATURAL|STRAIGHT_JOIN)\\b"

/* This splits `from` into a table and its joins. */
static const char FROM[] = "^" KS_TABLE_REFERENCE "((?:\\s*,|\\s+" JOIN_START ").*|)$";

enum { JOINS = KS_REFERENCE_ALIAS + 1 };

bool ks_index_part_holds(const ks_base_table *base, const ks_index_part *part, const char *sql)
{
    g_auto(GStrv) groups = ks_match_groups("^\\(?(?:(?:" KS_NAME "\\.)?(" KS_NAME ")\\.)?(" KS_NAME
                                           ")(\\s+COLLATE\\s+\\S+)?\\)?$",
                                           sql, 3);
    if (!groups)
        return !part->column;
    g_autofree char *qualifier = ks_unquote(groups[1]), *alias = ks_unquote(base->alias);
    if (qualifier[0] && g_ascii_strcasecmp(qualifier, alias) != 0)
        return false;
    const ks_special_column *special = ks_table_special_column(base->table, groups[2]);
    if (special && special->expression)
        return !part->column ||
               ks_table_names_column(base->table, special->expression, part->column);
    return part->column ? ks_table_names_column(base->table, groups[2], part->column)
                        : groups[3][0] != '\0';
}

ks_conditions ks_conditions_fixing(const ks_plan *plan, const ks_base_table *base,
                                   const ks_index_part *part, ks_conditions among)
{
    ks_conditions found = 0;
    for (guint i = 0; i < plan->conditions->len; i++) {
        const ks_condition *condition = ks_plan_condition(plan, i);
        /* A planner that orders by fixed terms does not count IS NULL as fixing one value. */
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

static void find_indexable_conditions(const ks_plan *plan, ks_base_table *base)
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

bool ks_base_table_read_reference(ks_base_table *base, GStrv groups, GStringChunk *text,
                                  ks_session *session, GError **error)
{
    const char *schema = groups[KS_REFERENCE_SCHEMA], *table = groups[KS_REFERENCE_TABLE];
    const char *alias = groups[KS_REFERENCE_ALIAS];
    base->table = ks_table_read(session, schema[0] ? schema : NULL, table, error);
    if (!base->table)
        return false;
    g_autofree char *name = g_strconcat(schema, schema[0] ? "." : "", table, NULL);
    base->name = g_string_chunk_insert(text, name);
    base->alias = g_string_chunk_insert(text, alias[0] ? alias : table);
    base->has_child_rows = base->table->has_children;
    return true;
}

static bool read_base_table(ks_planner *planner, ks_source *source, ks_base_table *base)
{
    const ks_plan *plan = planner->plan;
    g_auto(GStrv) only =
        plan->dialect->has_only_keyword ? ks_match_groups("^ONLY\\s+", source->from, 0) : NULL;
    const char *prefix = only ? only[0] : "";
    g_auto(GStrv) groups = ks_match_groups(FROM, source->from + strlen(prefix), JOINS);
    /* A right or full join gives rows that the first table lacks, so it cannot be read first. */
    if (!groups || ks_matches("\\b(RIGHT|FULL)\\s+(OUTER\\s+)?JOIN\\b", groups[JOINS]))
        return true;
    if (!ks_base_table_read_reference(base, groups, plan->text, planner->session, planner->error))
        return false;
    base->has_child_rows &= !only;
    source->from = ks_planner_printf(planner, "%s%s", prefix, groups[KS_REFERENCE]);
    source->joins = groups[JOINS][0] ? ks_planner_printf(planner, "%s\n", groups[JOINS]) : NULL;

    find_indexable_conditions(plan, base);
    for (guint i = 0; source->joins && i < plan->conditions->len; i++) {
        /* A condition needs a joined table if the database rejects it on the first table alone. */
        const ks_column *column;
        const char *test = ks_planner_printf(planner, "CASE WHEN %s\n THEN 1 END",
                                             ks_plan_condition(plan, i)->sql);
        if (!ks_planner_try_describe(planner, test, source->from, &column))
            return false;
        base->needs_join |= column ? 0 : KS_CONDITION(i);
    }
    /* The joined tables' indexes are unknown, so an input there might be selective. */
    base->indexable |= base->needs_join & plan->with_inputs;
    return true;
}

const ks_index *ks_base_table_unique_index(const ks_base_table *base, const char *const *columns)
{
    const ks_index *best = NULL;
    for (guint i = 0; base->table && i < base->table->indexes->len; i++) {
        const ks_index *index = ks_table_index(base->table, i);
        size_t n_matched = 0;
        for (size_t at = 0; at < index->n_declared && n_matched == at; at++)
            for (const char *const *sql = columns; *sql && n_matched == at; sql++)
                n_matched += ks_index_part_holds(base, ks_index_at(index, at), *sql);
        if (index->is_unique && n_matched == index->n_declared &&
            (!best || best->is_partial || (index->rules_out_ties && !best->rules_out_ties)))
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
        if (!read_base_table(planner, &plan->sources[i], &plan->base_tables[i]))
            return false;
        const ks_index *index = ks_base_table_unique_index(&plan->base_tables[i], key);
        plan->key_indexed &= index && !index->is_partial;
    }
    return true;
}
