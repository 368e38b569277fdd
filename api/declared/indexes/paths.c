#include "api/declared/indexes/paths.h"

#include <string.h>

#include "api/declared/plan/parse.h"
#include "api/declared/plan/planner.h"
#include "api/declared/plan/syntax.h"
#include "db/catalog/catalog.h"
#include "db/sql/seek_ranges.h"

#define JOINS "(?:,|(?:JOIN|INNER|LEFT|CROSS|NATURAL|STRAIGHT_JOIN)\\b)"

/* Groups: all before the joins, the schema, the table, its alias, the joins. */
static const char FROM[] = "^((?:(" KS_NAME ")\\.)?(" KS_NAME ")(?:\\s+(?:AS\\s+)?(?!" JOINS
                           ")(" KS_NAME "))?)((?:\\s*,|\\s+" JOINS ").*|)$";

void ks_active_conditions_add(ks_active_conditions *active_set, const ks_plan *plan,
                              const ks_filter_config *filter)
{
    for (guint i = 0; i < plan->conditions->len; i++)
        if (ks_plan_condition(plan, i)->filter == filter)
            active_set->active |= KS_CONDITION(i);
}

void ks_active_conditions_mark_multi_valued(ks_active_conditions *active_set, const ks_plan *plan,
                                            const ks_input *input)
{
    for (guint i = 0; i < plan->conditions->len; i++)
        if (g_strcmp0(ks_plan_condition(plan, i)->list, input->name) == 0)
            active_set->multi_valued |= KS_CONDITION(i);
}

ks_active_conditions ks_default_conditions(const ks_plan *plan)
{
    ks_active_conditions active_set = {0};
    ks_active_conditions_add(&active_set, plan, NULL);
    for (size_t i = 0; i < ks_array_length(plan->config->filters); i++)
        if (plan->config->filters[i]->required)
            ks_active_conditions_add(&active_set, plan, plan->config->filters[i]);
    return active_set;
}

/* A condition on an input is taken to select more sharply than a constant one. */
static int score(const ks_plan *plan, ks_conditions served)
{
    return KS_MAX_CONDITIONS * __builtin_popcountll(served & plan->with_inputs) +
           __builtin_popcountll(served);
}

const ks_index_path *ks_index_path_choose(const ks_plan *plan, const ks_sort *sort, size_t source,
                                          const ks_active_conditions *active_set,
                                          ks_directions direction)
{
    const ks_index_path *best = NULL;
    for (guint i = 0; i < sort->paths->len; i++) {
        const ks_index_path *path = &g_array_index(sort->paths, ks_index_path, i);
        if (path->source == source && path->directions & direction &&
            !(path->needs & ~(active_set->active & ~active_set->multi_valued)) &&
            (!best || score(plan, path->serves & active_set->active) >
                          score(plan, best->serves & active_set->active)))
            best = path;
    }
    if (!best)
        return NULL;
    ks_conditions competing = plan->bases[source].indexed & active_set->active & ~best->serves;
    return (best->serves & active_set->active ? competing & plan->with_inputs : competing) ? NULL
                                                                                           : best;
}

void ks_index_paths_apply(const ks_plan *plan, const ks_sort *sort,
                          const ks_active_conditions *active_set, ks_keyset *keyset)
{
    for (size_t i = 0; plan->dialect->force_index && i < plan->n_sources; i++) {
        const ks_index_path *forward = ks_index_path_choose(plan, sort, i, active_set, KS_FORWARD);
        const ks_index_path *backward =
            forward && forward->directions != KS_BOTH_DIRECTIONS
                ? ks_index_path_choose(plan, sort, i, active_set, KS_BACKWARD)
                : NULL;
        ks_source_use_index(&keyset->sources[i], forward ? forward->index : NULL,
                            backward ? backward->index : NULL);
    }
}

bool ks_index_path_explain(const ks_plan *plan, const ks_sort *sort, size_t source,
                           const ks_index_path *path, ks_conditions conditions, ks_session *session,
                           ks_explanation *explanation, GError **error)
{
    g_auto(ks_params) samples;
    ks_plan_samples(plan, &samples);
    g_autofree char *where =
        ks_plan_where(plan, conditions & ~(path ? plan->bases[source].foreign : 0));

    ks_keyset keyset = {.params = &samples};
    ks_plan_keyset(plan, sort, &keyset);
    keyset.n_narrow = 0;
    keyset.n_sources = 1;
    keyset.sources[0] = plan->sources[source];
    keyset.sources[0].where = where;
    if (path) {
        /* How empty tables are joined says nothing of how full ones will be. */
        keyset.sources[0].joins = NULL;
        ks_source_use_index(&keyset.sources[0], path->index, NULL);
    }
    return ks_explain(session, &keyset, explanation, error);
}

/* Catalogs spell expressions their own way, so any may match any; EXPLAIN has the last word. */
bool ks_part_holds(const ks_base_table *base, const ks_index_part *part, const char *sql)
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

/* Those of the conditions `among` that fix what the part holds. */
static ks_conditions fixing(const ks_plan *plan, const ks_base_table *base,
                            const ks_index_part *part, ks_conditions among)
{
    ks_conditions found = 0;
    for (guint i = 0; i < plan->conditions->len; i++) {
        const ks_condition *condition = ks_plan_condition(plan, i);
        /* Postgres does not count IS NULL as one value when it looks for an order. */
        bool fixes = condition->constraint == KS_EQUALS_VALUE ||
                     (condition->constraint == KS_IS_NULL && !plan->dialect->orders_fixed_terms);
        if (fixes && among & KS_CONDITION(i) && ks_part_holds(base, part, condition->operand))
            found |= KS_CONDITION(i);
    }
    return found;
}

/* The conditions that might bound a scan of the part, if those before it are fixed. */
static ks_conditions bounding(const ks_plan *plan, const ks_base_table *base,
                              const ks_index_part *part)
{
    ks_conditions found = fixing(plan, base, part, ~(ks_conditions)0);
    for (guint i = 0; part->column && i < plan->conditions->len; i++)
        if (ks_mentions(ks_plan_condition(plan, i)->sql, part->column))
            found |= KS_CONDITION(i);
    return found;
}

static bool is_fixed(const ks_plan *plan, ks_conditions conditions, const char *sql)
{
    for (guint i = 0; i < plan->conditions->len; i++)
        if (conditions & KS_CONDITION(i) &&
            ks_plan_condition(plan, i)->constraint == KS_EQUALS_VALUE &&
            g_str_equal(ks_plan_condition(plan, i)->operand, sql))
            return true;
    return false;
}

/* Whether the parts from `at` on hold the order, forward or backward, once `needs` is met. */
static bool holds_order(const ks_plan *plan, const ks_sort *sort, const ks_index *index, size_t at,
                        ks_index_path *path)
{
    const ks_base_table *base = &plan->bases[path->source];
    ks_conditions fixed = path->needs | ks_default_conditions(plan).active;
    size_t first = at;
    bool backward = false;
    path->directions = KS_BOTH_DIRECTIONS;
    for (const ks_term *term = sort->terms; term < sort->terms + sort->n_terms; term++) {
        if (!term->sql || is_fixed(plan, fixed, term->sql))
            continue;
        /* A key column that is fixed may still stand in the index. */
        while (at > first && at < index->parts->len &&
               !ks_part_holds(base, ks_index_at(index, at), term->sql) &&
               fixing(plan, base, ks_index_at(index, at), fixed))
            at++;
        if (at == index->parts->len)
            return false;

        const ks_index_part *part = ks_index_at(index, at);
        bool is_moved = !ks_seek_term_of(plan->dialect, term, false).is_native;
        if (at++ == first)
            backward = part->descending != term->descending;
        /* MySQL does not look for an expression's NULLs in its index. */
        if (plan->dialect->indexes_only_columns && !part->column && term->nullable)
            path->directions &= term->descending ? KS_BACKWARD : KS_FORWARD;
        if (term == sort->terms)
            path->nulls_indexed = is_moved && part->nulls_moved;
        if (!ks_part_holds(base, part, term->sql) || part->is_prefix ||
            backward != (part->descending != term->descending) ||
            part->nulls_moved != (term == sort->terms ? path->nulls_indexed : is_moved))
            return false;
    }

    /* MySQL cannot read a range in reverse from an index that has a descending part. */
    for (size_t i = 0; i < at && plan->variant->descending_index_is_one_way; i++)
        if (ks_index_at(index, i)->descending)
            path->directions &= backward ? KS_BACKWARD : KS_FORWARD;
    return true;
}

/* Sets `is_sound` unless the database would sort all the same, or refuses the index. */
static bool verify(ks_planner *planner, const ks_sort *sort, const ks_index_path *path,
                   bool *is_sound)
{
    const ks_plan *plan = planner->plan;
    ks_explanation explanation = {.is_ordered = true};
    g_autoptr(GError) failure = NULL;
    *is_sound = !plan->dialect->force_index ||
                (ks_index_path_explain(plan, sort, path->source, path,
                                       path->needs | ks_default_conditions(plan).active,
                                       planner->session, &explanation, &failure) &&
                 explanation.is_ordered);
    return ks_planner_check_outage(planner, &failure);
}

/* Tries each way to fix the parts from `at` on, one after another. */
static bool add_paths(ks_planner *planner, ks_sort *sort, const ks_index *index, size_t at,
                      ks_index_path path)
{
    const ks_plan *plan = planner->plan;
    const ks_base_table *base = &plan->bases[path.source];
    const ks_index_part *part = at < index->parts->len ? ks_index_at(index, at) : NULL;
    ks_conditions usual = ks_default_conditions(plan).active;
    ks_conditions options = part ? fixing(plan, base, part, ~path.needs) : 0;
    /* What every request fixes needs no other way. */
    options = options & usual ? options & usual : options;
    for (guint i = 0; i < plan->conditions->len; i++) {
        ks_index_path longer = path;
        longer.needs |= KS_CONDITION(i);
        longer.serves |= KS_CONDITION(i);
        if (options & KS_CONDITION(i) && !add_paths(planner, sort, index, at + 1, longer))
            return false;
    }
    if (options & usual || !holds_order(plan, sort, index, at, &path))
        return true;

    ks_conditions ranges = part ? bounding(plan, base, part) : 0;
    for (guint i = 0; i < plan->conditions->len; i++)
        if (!ks_matches("\\b(SELECT|OR)\\b", ks_plan_condition(plan, i)->sql))
            path.serves |= ranges & KS_CONDITION(i);
    bool is_sound;
    if (!verify(planner, sort, &path, &is_sound))
        return false;
    if (is_sound)
        g_array_append_val(sort->paths, path);
    return true;
}

static bool add_sort_paths(ks_planner *planner, ks_sort *sort)
{
    const ks_plan *plan = planner->plan;
    ks_active_conditions usual = ks_default_conditions(plan);
    bool nulls_indexed = true;
    for (size_t source = 0; source < plan->n_sources; source++) {
        const ks_table *table = plan->bases[source].table;
        for (guint i = 0; table && i < table->indexes->len; i++) {
            const ks_index *index = ks_table_index(table, i);
            bool can_name = index->name[0] && !strchr(index->name, '`');
            ks_index_path path = {
                .source = source,
                .index = can_name ? ks_planner_printf(planner, "`%s`", index->name) : NULL};
            if (!add_paths(planner, sort, index, 0, path))
                return false;
        }
        const ks_index_path *chosen = ks_index_path_choose(plan, sort, source, &usual, KS_FORWARD);
        nulls_indexed &= chosen && chosen->nulls_indexed;
    }
    sort->terms[0].nulls_indexed = nulls_indexed;
    return true;
}

static void find_indexed_conditions(const ks_plan *plan, ks_base_table *base)
{
    for (guint i = 0; i < base->table->indexes->len; i++) {
        const ks_index *index = ks_table_index(base->table, i);
        for (size_t at = 0; at < index->n_declared; at++) {
            base->indexed |= bounding(plan, base, ks_index_at(index, at));
            if (!fixing(plan, base, ks_index_at(index, at), ks_default_conditions(plan).active))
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
        base->foreign |= own ? 0 : KS_CONDITION(i);
    }
    /* Another table's indexes are unknown, and may well be the way in. */
    base->indexed |= base->foreign & plan->with_inputs;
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
                held += ks_part_holds(base, ks_index_at(index, at), *sql);
        if (index->is_unique && held == index->n_declared && (!best || best->is_partial))
            best = index;
    }
    return best;
}

bool ks_planner_add_index_paths(ks_planner *planner)
{
    ks_plan *plan = planner->plan;
    plan->variant = ks_catalog_read_variant(planner->session, planner->error);
    if (!plan->variant)
        return false;
    ks_planner_add_conditions(planner);
    for (guint i = 0; i < plan->conditions->len; i++)
        plan->with_inputs |= ks_plan_condition(plan, i)->has_input ? KS_CONDITION(i) : 0;

    const char *key[KS_MAX_TERMS] = {0};
    for (size_t i = 0; i < KS_MAX_TERMS - 1 && planner->config->key[i]; i++)
        key[i] = planner->config->key[i]->text;
    plan->key_indexed = true;
    for (size_t i = 0; i < plan->n_sources; i++) {
        if (!read_base(planner, &plan->sources[i], &plan->bases[i]))
            return false;
        const ks_index *index = ks_base_table_unique_index(&plan->bases[i], key);
        plan->key_indexed &= index && !index->is_partial;
    }
    for (guint i = 0; i < plan->sorts->len; i++)
        if (!add_sort_paths(planner, &g_array_index(plan->sorts, ks_sort, i)))
            return false;
    return true;
}
