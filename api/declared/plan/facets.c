#include "api/declared/plan/facets.h"

#include "api/declared/plan/fields.h"
#include "api/declared/plan/ordering.h"

/* A bare name means the list's field of that name, if there is one. */
static bool read_field(ks_planner *planner, const ks_config_text *entry, ks_field *field)
{
    const ks_plan *plan = planner->plan;
    for (guint i = 0; !entry->name && i < plan->members->len; i++) {
        const ks_member *member = &g_array_index(plan->members, ks_member, i);
        if (g_str_equal(member->name, entry->text)) {
            const char *sql = g_array_index(plan->columns, ks_field, member->column).sql;
            *field = (ks_field){member->name, sql, member->type};
            return true;
        }
    }
    return ks_planner_read_field(planner, entry, NULL, field) != NULL;
}

static bool check_ranking(ks_planner *planner, const ks_field *field, const ks_column *column,
                          const char *location)
{
    size_t max_length = planner->plan->dialect->max_sorted_characters;
    if (max_length && column->max_length > max_length)
        return ks_config_fail(planner->error, location,
                              "%s may be too long to compare; count by %s: \"LEFT(%s, %zu)\"",
                              field->sql, field->name, field->sql, max_length);
    const char *values =
        ks_planner_printf(planner, "(SELECT %s AS ks_0 FROM %s\n WHERE 1 = 0) ks_values",
                          field->sql, planner->config->from[0]->text);
    const ks_column *rank;
    return ks_planner_try_describe(planner, KS_FACET_RANK, values, &rank) &&
           (rank || ks_config_fail(planner->error, location,
                                   "the database cannot sort %s, so it cannot be a facet; cast it "
                                   "to a text",
                                   field->sql));
}

static bool add_facet(ks_planner *planner, const ks_config_text *entry)
{
    GArray *facets = planner->plan->facets;
    ks_facet facet;
    ks_comparing comparing;
    if (!read_field(planner, entry, &facet.field) ||
        !ks_planner_describe_comparing(planner, facet.field.sql, NULL, entry->location, &comparing))
        return false;
    if (facet.field.type == KS_JSON || comparing.column->is_composite)
        return ks_config_fail(planner->error, entry->location,
                              "%s is not a single value, so it cannot be a facet; extract one",
                              entry->text);
    for (guint i = 0; i < facets->len; i++)
        if (g_str_equal(g_array_index(facets, ks_facet, i).field.name, facet.field.name))
            return ks_config_fail(planner->error, entry->location, "a second facet is named %s",
                                  facet.field.name);

    /* Where only a probe would show a new collation, the database is always asked. */
    bool may_change = facet.field.type == KS_TEXT && planner->plan->dialect->collation_probe;
    facet.has_several_spellings =
        !comparing.column->labels && (!comparing.equals_by_bytes || may_change);
    g_array_append_val(facets, facet);
    return !facet.has_several_spellings ||
           check_ranking(planner, &facet.field, comparing.column, entry->location);
}

bool ks_planner_add_facets(ks_planner *planner)
{
    ks_config_text *const *entries = planner->config->count ? planner->config->count->by : NULL;
    for (size_t i = 0; i < ks_array_length(entries); i++)
        if (!add_facet(planner, entries[i]))
            return false;
    return true;
}
