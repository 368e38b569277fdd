#include "api/declared/row_security/seeks.h"

#include "api/declared/indexes/paths.h"
#include "api/declared/plan/parse.h"
#include "db/catalog/explain.h"

/* Explains the rows beyond a made-up value of `term`, or all rows if that is NULL. */
static bool explain_beyond(const ks_plan *plan, const ks_sort *sort, size_t source,
                           const ks_term *term, ks_session *session, ks_explanation *explanation,
                           GError **error)
{
    g_auto(ks_params) samples;
    ks_plan_samples(plan, &samples);
    g_autoptr(GString) where = g_string_new(NULL);
    g_autofree char *usual = ks_plan_where(plan, ks_default_conditions(plan).active &
                                                     ~ks_conditions_with_subquery(plan));
    g_string_append(where, usual);
    if (term) {
        ks_input input = {.type = term->ordering.type, .labels = term->ordering.labels};
        ks_params_begin(&samples, "keysetd_position");
        ks_parse_value(&samples, plan->dialect, &input, ks_sample_text(&input));
        g_string_append_printf(where, " AND %s%s:keysetd_position", term->sql,
                               term->operators ? term->operators[KS_GREATER] : " > ");
    }

    ks_keyset keyset = {.params = &samples};
    ks_plan_keyset(plan, sort, &keyset);
    keyset.n_narrow = 0;
    keyset.n_sources = 1;
    keyset.sources[0] = plan->sources[source];
    keyset.sources[0].where = where->str;
    g_autoptr(GError) failure = NULL;
    if (ks_explain(session, &keyset, explanation, &failure))
        return true;
    /* A type that rejects the made-up value shows nothing, and neither does an empty plan. */
    *explanation = (ks_explanation){.is_empty = true};
    if (ks_db_is_unavailable(failure))
        g_propagate_error(error, g_error_copy(failure));
    return !ks_db_is_unavailable(failure);
}

bool ks_policy_effect_find(ks_policy_effect *effect, const ks_plan *plan, const ks_sort *sort,
                           size_t source, ks_session *session, GError **error)
{
    ks_explanation first, deep;
    if (!explain_beyond(plan, sort, source, NULL, session, &first, error))
        return false;
    *effect = (ks_policy_effect){.passes_hidden_rows = first.is_filtered && !first.is_bounded};
    for (size_t i = 0; i < sort->n_terms && sort->terms[i].sql && !effect->unusable; i++) {
        if (!explain_beyond(plan, sort, source, &sort->terms[i], session, &deep, error))
            return false;
        if (!first.is_empty && !deep.is_empty && deep.bounds_length <= first.bounds_length)
            effect->unusable = &sort->terms[i];
    }
    return true;
}
