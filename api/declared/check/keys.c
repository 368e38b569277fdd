#include "api/declared/check/keys.h"

#include "api/declared/indexes/base_table.h"
#include "api/declared/indexes/key.h"
#include "api/declared/plan/syntax.h"

typedef enum { NOT_FOUND, FOUND, UNKNOWN } search_result;

typedef struct {
    const ks_checker *check;
    size_t source;
    const ks_base_table *base;
    const ks_config_text *from;
    const char *where; /* This selects the rows that are searched. */
    const char *const *identity;
} key_checker;

static bool is_reachable_by_many_values(const ks_plan *plan, const ks_condition *condition)
{
    return condition->list_input &&
           ks_plan_input(plan, condition->list_input)->origin != KS_FROM_PATH;
}

/* Where `=` is lax, requests compare a claim exactly, so `jose` and `José` never meet. */
static bool is_compared_exactly(const ks_plan *plan, size_t i)
{
    return plan->dialect->exact_text[0] && ks_key_scope(plan) & KS_CONDITION(i) &&
           ks_matches(":(sub\\b|claims\\.)", ks_plan_condition(plan, i)->sql);
}

/*
 * Selects the rows that some request could list. Two rows that agree on the scope, or differ only
 * in what an IN compares, can meet in one request. Any other condition on an input, such as a
 * period of validity, may always keep them apart. So it is kept at start-up, with a sample value,
 * lest a sound list be refused.
 */
static char *listable_rows(const ks_checker *check)
{
    const ks_plan *plan = check->plan;
    ks_conditions kept = ks_default_conditions(plan).active;
    g_autoptr(GString) present = g_string_new(NULL);
    for (guint i = 0; i < plan->conditions->len; i++) {
        const ks_condition *condition = ks_plan_condition(plan, i);
        bool is_in_scope = ks_key_scope(plan) & KS_CONDITION(i);
        if (!(kept & plan->with_inputs & KS_CONDITION(i)) ||
            (!is_in_scope && !is_reachable_by_many_values(plan, condition)))
            continue;
        g_string_append_printf(present, " AND %s IS NOT NULL", condition->operand);
        kept &= ~KS_CONDITION(i);
    }
    g_autofree char *where =
        ks_plan_where(plan, ks_checker_is_start_up(check) ? kept : kept & ~plan->with_inputs);
    return g_strconcat(where, present->str, NULL);
}

static bool search(const key_checker *keys, const char *sql, const char *sought,
                   search_result *result)
{
    g_autoptr(ks_rows) rows = NULL;
    if (!ks_checker_search(keys->check, sql, sought, &rows))
        return false;
    *result = !rows ? UNKNOWN : rows->count ? FOUND : NOT_FOUND;
    return true;
}

static bool search_repeats(const key_checker *keys, const char *where, search_result *result)
{
    g_autoptr(GString) selected = g_string_new(NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; keys->identity[i]; i++) {
        g_string_append_printf(selected, "%s%s\n AS ks_%zu", i ? ", " : "", keys->identity[i], i);
        g_string_append_printf(names, "%sks_%zu", i ? ", " : "", i);
    }
    const ks_plan *plan = keys->check->plan;
    for (guint i = 0; i < plan->conditions->len; i++) {
        if (!is_compared_exactly(plan, i))
            continue;
        g_string_append_printf(selected, ", CAST(%s%s AS ks_exact_%u",
                               ks_plan_condition(plan, i)->operand, plan->dialect->as_exact_text,
                               i);
        g_string_append_printf(names, ", ks_exact_%u", i);
    }
    const char *limits[] = {KS_FIRST_ROWS, ""};
    *result = NOT_FOUND;
    for (size_t i = 0; i < G_N_ELEMENTS(limits) && *result == NOT_FOUND; i++) {
        g_autofree char *sql =
            g_strdup_printf("SELECT 1 FROM (SELECT %s FROM %s\n WHERE %s%s) ks_keys"
                            " GROUP BY %s HAVING COUNT(*) > 1 LIMIT 1",
                            selected->str, keys->from->text, where, limits[i], names->str);
        if (!search(keys, sql, "repeated keys", result))
            return false;
    }
    return true;
}

/* Asks for a unique index, if the table can have one and lacks it. */
static bool ask_for_constraint(const key_checker *keys, const char *columns)
{
    const ks_checker *check = keys->check;
    if (ks_checker_is_start_up(check) || !ks_source_is_one_table(check->plan, keys->source) ||
        ks_base_table_unique_index(keys->base, keys->identity))
        return true;
    /* A partitioned table takes a unique index only if that includes the partitions' columns. */
    bool is_possible = !keys->base->table->is_partitioned;
    for (const char *const *sql = keys->identity; *sql; sql++)
        is_possible &= ks_is_column(*sql);

    search_result unlisted_repeats = NOT_FOUND;
    if (is_possible && check->plan->conditions->len &&
        !search_repeats(keys, "1 = 1", &unlisted_repeats))
        return false;
    g_auto(ks_index_advice) advice = {0};
    if (is_possible && unlisted_repeats != FOUND &&
        !ks_index_advice_for_key(&advice, check->plan, keys->source, keys->identity, check->session,
                                 check->error))
        return false;
    if (!advice.statements || !advice.statements->len) {
        ks_checker_note(check, false, "no constraint keeps (%s) unique, but no repeat was found",
                        columns);
        return true;
    }
    g_autofree char *finding =
        g_strdup_printf("the key is not unique by any constraint: declare (%s) UNIQUE in %s",
                        columns, keys->base->name);
    ks_checker_advise(check, true, finding, &advice);
    return true;
}

static bool check_unique(const key_checker *keys)
{
    const ks_plan *plan = keys->check->plan;
    if (ks_key_has_index_without_ties(plan, keys->source))
        return true;
    search_result repeats;
    if (!search_repeats(keys, keys->where, &repeats))
        return false;
    g_autofree char *columns = g_strjoinv(", ", (char **)keys->identity);
    if (repeats != FOUND)
        return ask_for_constraint(keys, columns);
    return ks_checker_refuse(
        keys->check, plan->config->key[0]->location,
        "the key is not unique: rows of %s share (%s); add a column that tells them apart to `key`%s",
        keys->from->text, columns,
        keys->base->has_child_rows && plan->dialect->has_only_keyword
            ? ", or leave out the table's children with ONLY"
            : "");
}

static bool is_in_primary_key(const ks_base_table *base, const char *sql)
{
    for (guint i = 0; i < base->table->indexes->len; i++) {
        const ks_index *index = ks_table_index(base->table, i);
        for (size_t at = 0; index->is_primary && at < index->n_declared; at++)
            if (ks_index_part_holds(base, ks_index_at(index, at), sql))
                return true;
    }
    return false;
}

static bool check_not_null(const key_checker *keys, const ks_config_text *key)
{
    const ks_checker *check = keys->check;
    bool is_never_null;
    if (!ks_key_is_never_null(check->plan, keys->source, key->text, check->session, &is_never_null,
                              check->error))
        return false;
    if (is_never_null)
        return true;

    g_autofree char *sql = g_strdup_printf("SELECT 1 FROM %s\n WHERE %s AND (%s\n) IS NULL LIMIT 1",
                                           keys->from->text, keys->where, key->text);
    search_result nulls;
    if (!search(keys, sql, "NULL keys", &nulls))
        return false;
    if (nulls == FOUND)
        return ks_checker_refuse(check, key->location,
                                 "the key is nullable: %s is NULL in rows of %s; choose another "
                                 "key, or add `%s IS NOT NULL` to where",
                                 key->text, keys->from->text, key->text);
    /* Few SQLite schemas declare a primary key NOT NULL, so there the rows are proof enough. */
    if (ks_source_is_one_table(check->plan, keys->source) && ks_is_column(key->text) &&
        !keys->base->table->is_materialized && !is_in_primary_key(keys->base, key->text))
        ks_checker_note(
            check, true,
            "the key is nullable: declare %s NOT NULL, or add `%s IS NOT NULL` to where", key->text,
            key->text);
    return true;
}

bool ks_check_keys(const ks_checker *check)
{
    const ks_plan *plan = check->plan;
    g_assert(plan->config->key[0]);
    g_autofree char *where = listable_rows(check);
    g_autofree const char **identity = ks_key_identity(plan);
    for (size_t i = 0; i < plan->n_sources; i++) {
        key_checker keys = {check, i,       &plan->base_tables[i], plan->config->from[i],
                            where, identity};
        if (keys.base->key_is_unique)
            continue;
        if (!check_unique(&keys))
            return false;
        for (ks_config_text *const *key = plan->config->key; *key; key++)
            if (!check_not_null(&keys, *key))
                return false;
    }
    return true;
}
