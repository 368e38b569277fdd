#include "api/declared/indexes/unindexed.h"

#include "api/declared/plan/syntax.h"

/* The catalog is asked only for B-trees, so any other operator may have an index of its own kind.
 */
static bool is_plain_comparison(const ks_condition *condition)
{
    return condition->constraint == KS_EQUALS_VALUE ||
           ks_matches("^" KS_NAME "(?:\\." KS_NAME ")*\\s*(?:[<>]=?|<>|!=)\\s*:[\\w.]+$",
                      condition->sql);
}

static bool is_unindexed(const ks_plan *plan, size_t condition)
{
    for (size_t i = 0; i < plan->n_sources; i++) {
        const ks_base_table *base = &plan->base_tables[i];
        if (!base->table || !base->table->is_known || base->has_child_rows ||
            base->indexable & KS_CONDITION(condition))
            return false;
    }
    return is_plain_comparison(ks_plan_condition(plan, condition));
}

bool ks_planner_find_unindexed_inputs(ks_planner *planner)
{
    const ks_plan *plan = planner->plan;
    for (guint i = 0; i < plan->inputs->len; i++) {
        ks_input *input = &g_array_index(plan->inputs, ks_input, i);
        g_autofree char *placeholder = g_strdup_printf(":\\Q%s\\E(?![\\w.])", input->name);
        size_t n_uses = 0, n_unindexed = 0;
        for (guint k = 0; k < plan->conditions->len; k++) {
            bool is_used = ks_matches(placeholder, ks_plan_condition(plan, k)->sql);
            n_uses += is_used;
            n_unindexed += is_used && is_unindexed(plan, k);
        }
        input->is_unindexed = n_uses > 0 && n_unindexed == n_uses;
    }
    return true;
}
