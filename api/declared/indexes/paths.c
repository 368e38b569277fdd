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

void ks_demand_add(ks_demand *demand, const ks_plan *plan, const ks_filter_config *filter)
{
    for (guint i = 0; i < plan->conditions->len; i++)
        if (ks_plan_condition(plan, i)->filter == filter)
            demand->active |= KS_CONDITION(i);
}

void ks_demand_spread(ks_demand *demand, const ks_plan *plan, const ks_input *input)
{
    for (guint i = 0; i < plan->conditions->len; i++)
        if (g_strcmp0(ks_plan_condition(plan, i)->list, input->name) == 0)
            demand->spread |= KS_CONDITION(i);
}

ks_demand ks_demand_usual(const ks_plan *plan)
{
    ks_demand demand = {0};
    ks_demand_add(&demand, plan, NULL);
    for (size_t i = 0; i < ks_count(plan->config->filters); i++)
        if (plan->config->filters[i]->required)
            ks_demand_add(&demand, plan, plan->config->filters[i]);
    return demand;
}

/* A condition on an input is taken to select more sharply than a constant one. */
static int merit(const ks_plan *plan, ks_conditions served)
{
    return KS_MAX_CONDITIONS * __builtin_popcountll(served & plan->with_inputs) +
           __builtin_popcountll(served);
}

const ks_route *ks_route_choose(const ks_plan *plan, const ks_sort *sort, size_t source,
                                const ks_demand *demand, ks_ways way)
{
    const ks_route *best = NULL;
    for (guint i = 0; i < sort->routes->len; i++) {
        const ks_route *route = &g_array_index(sort->routes, ks_route, i);
        if (route->source == source && route->ways & way &&
            !(route->needs & ~(demand->active & ~demand->spread)) &&
            (!best || merit(plan, route->serves & demand->active) >
                          merit(plan, best->serves & demand->active)))
            best = route;
    }
    if (!best)
        return NULL;
    ks_conditions rivals = plan->bases[source].indexed & demand->active & ~best->serves;
    return (best->serves & demand->active ? rivals & plan->with_inputs : rivals) ? NULL : best;
}

bool ks_route_explain(const ks_plan *plan, const ks_sort *sort, size_t source,
                      const ks_route *route, ks_conditions conditions, ks_session *session,
                      ks_explanation *explanation, GError **error)
{
    g_auto(ks_params) samples;
    ks_plan_samples(plan, &samples);
    g_autofree char *where =
        ks_plan_where(plan, conditions & ~(route ? plan->bases[source].foreign : 0));

    ks_keyset keyset = {.params = &samples};
    ks_plan_keyset(plan, sort, &keyset);
    keyset.n_narrow = 0;
    keyset.n_sources = 1;
    keyset.sources[0] = plan->sources[source];
    keyset.sources[0].where = where;
    if (route) {
        /* How empty tables are joined says nothing of how full ones will be. */
        keyset.sources[0].joins = NULL;
        keyset.sources[0].index = route->index;
    }
    return ks_explain(session, &keyset, explanation, error);
}

/* Catalogs spell expressions their own way, so any may match any; EXPLAIN has the last word. */
bool ks_part_holds(const ks_base *base, const ks_index_part *part, const char *sql)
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
static ks_conditions fixing(const ks_plan *plan, const ks_base *base, const ks_index_part *part,
                            ks_conditions among)
{
    ks_conditions found = 0;
    for (guint i = 0; i < plan->conditions->len; i++) {
        const ks_condition *condition = ks_plan_condition(plan, i);
        /* Postgres does not count IS NULL as one value when it looks for an order. */
        bool fixes = condition->hold == KS_HOLDS_EQUAL ||
                     (condition->hold == KS_HOLDS_NULL && !plan->dialect->orders_fixed_terms);
        if (fixes && among & KS_CONDITION(i) && ks_part_holds(base, part, condition->operand))
            found |= KS_CONDITION(i);
    }
    return found;
}

/* The conditions that might bound a scan of the part, if those before it are fixed. */
static ks_conditions bounding(const ks_plan *plan, const ks_base *base, const ks_index_part *part)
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
        if (conditions & KS_CONDITION(i) && ks_plan_condition(plan, i)->hold == KS_HOLDS_EQUAL &&
            g_str_equal(ks_plan_condition(plan, i)->operand, sql))
            return true;
    return false;
}

/* Whether the parts from `at` on hold the order, forward or backward, once `needs` is met. */
static bool holds_order(const ks_plan *plan, const ks_sort *sort, const ks_index *index, size_t at,
                        ks_route *route)
{
    const ks_base *base = &plan->bases[route->source];
    ks_conditions fixed = route->needs | ks_demand_usual(plan).active;
    size_t first = at;
    bool backward = false;
    route->ways = KS_BOTH_WAYS;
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
        bool is_moved = !ks_step_of(plan->dialect, term, false).is_native;
        if (at++ == first)
            backward = part->descending != term->descending;
        /* MySQL does not look for an expression's NULLs in its index. */
        if (plan->dialect->id == KS_MYSQL && !part->column && term->nullable)
            route->ways &= term->descending ? KS_BACKWARD : KS_FORWARD;
        if (term == sort->terms)
            route->nulls_indexed = is_moved && part->nulls_moved;
        if (!ks_part_holds(base, part, term->sql) || part->is_prefix ||
            backward != (part->descending != term->descending) ||
            part->nulls_moved != (term == sort->terms ? route->nulls_indexed : is_moved))
            return false;
    }

    /* MySQL cannot read a range in reverse from an index that has a descending part. */
    for (size_t i = 0; i < at && plan->dialect->id == KS_MYSQL && !plan->is_mariadb; i++)
        if (ks_index_at(index, i)->descending)
            route->ways &= backward ? KS_BACKWARD : KS_FORWARD;
    return true;
}

/* Sets `is_sound` unless the database would sort all the same, or refuses the index. */
static bool verify(ks_planner *planner, const ks_sort *sort, const ks_route *route, bool *is_sound)
{
    const ks_plan *plan = planner->plan;
    ks_explanation explanation = {.is_ordered = true};
    g_autoptr(GError) failure = NULL;
    *is_sound = !plan->dialect->force_index ||
                (ks_route_explain(plan, sort, route->source, route,
                                  route->needs | ks_demand_usual(plan).active, planner->session,
                                  &explanation, &failure) &&
                 explanation.is_ordered);
    return ks_planner_survives(planner, &failure);
}

/* Tries each way to fix the parts from `at` on, one after another. */
static bool add_routes(ks_planner *planner, ks_sort *sort, const ks_index *index, size_t at,
                       ks_route route)
{
    const ks_plan *plan = planner->plan;
    const ks_base *base = &plan->bases[route.source];
    const ks_index_part *part = at < index->parts->len ? ks_index_at(index, at) : NULL;
    ks_conditions usual = ks_demand_usual(plan).active;
    ks_conditions options = part ? fixing(plan, base, part, ~route.needs) : 0;
    /* What every request fixes needs no other way. */
    options = options & usual ? options & usual : options;
    for (guint i = 0; i < plan->conditions->len; i++) {
        ks_route longer = route;
        longer.needs |= KS_CONDITION(i);
        longer.serves |= KS_CONDITION(i);
        if (options & KS_CONDITION(i) && !add_routes(planner, sort, index, at + 1, longer))
            return false;
    }
    if (options & usual || !holds_order(plan, sort, index, at, &route))
        return true;

    ks_conditions ranges = part ? bounding(plan, base, part) : 0;
    for (guint i = 0; i < plan->conditions->len; i++)
        if (!ks_matches("\\b(SELECT|OR)\\b", ks_plan_condition(plan, i)->sql))
            route.serves |= ranges & KS_CONDITION(i);
    bool is_sound;
    if (!verify(planner, sort, &route, &is_sound))
        return false;
    if (is_sound)
        g_array_append_val(sort->routes, route);
    return true;
}

static bool add_sort_routes(ks_planner *planner, ks_sort *sort)
{
    const ks_plan *plan = planner->plan;
    ks_demand usual = ks_demand_usual(plan);
    bool nulls_indexed = true;
    for (size_t source = 0; source < plan->n_sources; source++) {
        const ks_table *table = plan->bases[source].table;
        for (guint i = 0; table && i < table->indexes->len; i++) {
            const ks_index *index = ks_table_index(table, i);
            bool can_name = index->name[0] && !strchr(index->name, '`');
            ks_route route = {.source = source,
                              .index = can_name ? ks_planner_printf(planner, "`%s`", index->name)
                                                : NULL};
            if (!add_routes(planner, sort, index, 0, route))
                return false;
        }
        const ks_route *chosen = ks_route_choose(plan, sort, source, &usual, KS_FORWARD);
        nulls_indexed &= chosen && chosen->nulls_indexed;
    }
    sort->terms[0].nulls_indexed = nulls_indexed;
    return true;
}

static void find_indexed_conditions(const ks_plan *plan, ks_base *base)
{
    for (guint i = 0; i < base->table->indexes->len; i++) {
        const ks_index *index = ks_table_index(base->table, i);
        for (size_t at = 0; at < index->n_declared; at++) {
            base->indexed |= bounding(plan, base, ks_index_at(index, at));
            if (!fixing(plan, base, ks_index_at(index, at), ks_demand_usual(plan).active))
                break;
        }
    }
}

static bool read_base(ks_planner *planner, ks_source *source, ks_base *base)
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

const ks_index *ks_base_unique(const ks_base *base, const char *const *columns)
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

bool ks_planner_add_routes(ks_planner *planner)
{
    ks_plan *plan = planner->plan;
    if (!ks_catalog_is_mariadb(planner->session, &plan->is_mariadb, planner->error))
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
        const ks_index *index = ks_base_unique(&plan->bases[i], key);
        plan->key_indexed &= index && !index->is_partial;
    }
    for (guint i = 0; i < plan->sorts->len; i++)
        if (!add_sort_routes(planner, &g_array_index(plan->sorts, ks_sort, i)))
            return false;
    return true;
}
