#include "api/declared/plan/inputs.h"

#include "api/declared/inputs/patterns.h"
#include "api/declared/inputs/rewrite.h"
#include "api/declared/inputs/schema.h"
#include "api/declared/inputs/search.h"
#include "api/declared/inputs/shorthands.h"
#include "api/declared/inputs/types.h"
#include "api/declared/search/plan.h"
#include "config/reserved.h"

static ks_input *add_input(ks_planner *planner, const char *name, ks_origin origin)
{
    ks_input input = {
        .name = ks_planner_printf(planner, "%s", name), .origin = origin, .type = KS_TEXT};
    GArray *inputs = planner->plan->inputs;
    g_array_append_val(inputs, input);
    return &g_array_index(inputs, ks_input, inputs->len - 1);
}

ks_input *ks_planner_input(ks_planner *planner, const char *name)
{
    ks_input *input = ks_plan_input(planner->plan, name);
    bool is_claim = g_str_equal(name, "sub") || g_str_has_prefix(name, "claims.");
    return input || !is_claim ? input : add_input(planner, name, KS_FROM_CLAIM);
}

static bool declare_input(ks_planner *planner, const char *name, const ks_filter_config *filter)
{
    if (ks_plan_input(planner->plan, name) || ks_is_reserved_sql_name(name))
        return ks_config_fail(planner->error, filter ? filter->location : planner->config->location,
                              "the name %s is taken; rename this parameter", name);
    ks_input *input = add_input(planner, name, filter ? KS_FROM_FILTER : KS_FROM_PATH);
    input->filter = filter;
    /* A filter is a switch, unless its SQL turns out to use its value. */
    input->type = filter ? KS_BOOL : KS_TEXT;
    return true;
}

static bool declare_inputs(ks_planner *planner)
{
    const ks_list_config *config = planner->config;
    g_autoptr(ks_template) path = ks_template_new(config->path);
    for (size_t i = 0; i < ks_array_length(config->key_filters); i++) {
        if (!declare_input(planner, config->key_filters[i]->name, config->key_filters[i]))
            return false;
        ks_plan_input(planner->plan, config->key_filters[i]->name)->is_key = true;
    }
    for (size_t i = 0; i < path->n_names; i++)
        if (!declare_input(planner, ks_template_name(path, i), NULL))
            return false;
    for (size_t i = 0; i < ks_array_length(config->filters); i++)
        if (!declare_input(planner, config->filters[i]->name, config->filters[i]))
            return false;
    return true;
}

/* `conditions` receives the SQL that each filter runs. */
static void add_filters(ks_planner *planner, GArray *snippets, ks_filter_config *const *filters,
                        const char **conditions)
{
    for (size_t i = 0; i < ks_array_length(filters); i++) {
        conditions[i] =
            filters[i]->contains ? ks_search_condition(planner, filters[i], NULL) : NULL;
        ks_snippets_add(planner, snippets,
                        (ks_snippet){
                            .setting = filters[i]->contains ? &conditions[i] : &filters[i]->where,
                            .rewritten = &conditions[i],
                            .clause = KS_AS_CONDITION,
                            .location = filters[i]->location,
                            .filter = filters[i],
                        });
    }
}

/* Whether SQL other than the filter's own may use its value. */
static bool check_shared(ks_planner *planner, const ks_filter_config *filter, const char *location)
{
    if (filter->contains)
        return ks_config_fail(planner->error, location,
                              ":%s is the pattern of `contains`; to use its value here, write that "
                              "filter with `where`",
                              filter->name);
    return filter->required ||
           ks_config_fail(planner->error, location,
                          "a request may leave out :%s; to use it outside its own filter, give "
                          "that filter `required: true`",
                          filter->name);
}

static bool check_used(ks_planner *planner, const ks_filter_config *filter)
{
    return filter->where || filter->contains ||
           ks_plan_input(planner->plan, filter->name)->appears_in_sql ||
           ks_config_fail(planner->error, filter->location,
                          "the filter %s needs either where or contains, or a field or a sort "
                          "that uses :%s",
                          filter->name, filter->name);
}

static bool record_uses(ks_planner *planner, const ks_snippet *snippet)
{
    for (guint i = 0; i < snippet->uses->len; i++) {
        const ks_use *use = ks_snippet_use(snippet, i);
        ks_input *input = ks_planner_input(planner, use->name);
        if (!input || (input->is_key && input->filter != snippet->filter))
            return ks_config_fail(planner->error, snippet->location,
                                  ":%s is not a path parameter, this filter's name, a required "
                                  "filter, :sub or :claims.NAME",
                                  use->name);
        if (input->filter && input->filter != snippet->filter &&
            !check_shared(planner, input->filter, snippet->location))
            return false;
        input->is_list = use->usage.is_list && (input->is_list || !input->appears_in_sql);
        input->appears_in_sql = true;
        /* A claim and the text of a `contains` are escaped before they are bound. */
        bool is_escaped =
            input->origin == KS_FROM_CLAIM || (input->filter && input->filter->contains);
        if (planner->plan->dialect->like_rejects_final_escape && !is_escaped &&
            !input->final_escape)
            input->final_escape = ks_final_escape_of(snippet, use);
    }
    return true;
}

static bool check_tables(ks_planner *planner)
{
    for (ks_config_text *const *table = planner->config->from; *table; table++)
        if (!ks_planner_describe(planner, "1", (*table)->text, (*table)->location))
            return false;
    return true;
}

bool ks_planner_add_inputs(ks_planner *planner)
{
    g_autoptr(GArray) snippets = ks_snippets_gather(planner);
    ks_filter_config *const *filters = planner->config->filters;
    g_autofree const char **conditions = g_new0(const char *, ks_array_length(filters));
    add_filters(planner, snippets, filters, conditions);
    ks_filter_config *const *keys = planner->config->key_filters;
    g_autofree const char **key_conditions = g_new0(const char *, ks_array_length(keys));
    add_filters(planner, snippets, keys, key_conditions);

    for (guint i = 0; i < snippets->len; i++)
        ks_expand_shorthands(planner, &g_array_index(snippets, ks_snippet, i));

    /* Every name is found before any type, because SQL can be run only once all names are known. */
    if (!declare_inputs(planner))
        return false;
    for (guint i = 0; i < snippets->len; i++)
        if (!record_uses(planner, &g_array_index(snippets, ks_snippet, i)))
            return false;
    for (size_t i = 0; i < ks_array_length(filters); i++)
        if (!check_used(planner, filters[i]))
            return false;

    if (!ks_planner_guard_schema(planner, snippets) || !check_tables(planner) ||
        !ks_planner_check_searches(planner, snippets) || !ks_planner_type_inputs(planner, snippets))
        return false;
    ks_planner_find_text_indexes(planner, snippets);
    if (!ks_planner_find_vector_lengths(planner, snippets) ||
        !ks_planner_rewrite(planner, snippets))
        return false;
    ks_planner_add_probes(planner, snippets);
    for (size_t i = 0; i < ks_array_length(filters); i++)
        ks_plan_input(planner->plan, filters[i]->name)->condition = conditions[i];
    for (size_t i = 0; i < ks_array_length(keys); i++)
        ks_plan_input(planner->plan, keys[i]->name)->condition = key_conditions[i];
    return true;
}
