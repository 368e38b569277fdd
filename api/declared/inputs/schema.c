#include "api/declared/inputs/schema.h"

static bool is_in_subquery(const ks_tokens *tokens, int index)
{
    while ((index = ks_token_at(tokens, index)->parent))
        if (ks_is_subquery(tokens, index))
            return true;
    return false;
}

/* This adds every name that stands where tables can. A name that is no table's does no harm. */
static void add_names(const ks_dialect *dialect, const ks_snippet *snippet, GHashTable *names)
{
    for (int i = 0; i < (int)snippet->tokens->len; i++) {
        const ks_sql_word *word = ks_token_at(snippet->tokens, i);
        bool is_quoted = word->shape == KS_QUOTED_NAME &&
                         (*word->start == '`' || *word->start == dialect->quote);
        if ((word->shape != KS_WORD && !is_quoted) ||
            (snippet->clause != KS_AS_TABLES && !is_in_subquery(snippet->tokens, i)))
            continue;
        g_autofree char *written = ks_span_text(snippet->tokens, (ks_span){i, i});
        g_hash_table_add(names, !is_quoted && dialect->folds_names_to_lower
                                    ? g_ascii_strdown(written, -1)
                                    : ks_unquote(written));
    }
}

/* The time of parsing shows nothing if each run parses again, as it does behind a pooler. */
static bool add_general_probe(ks_planner *planner, const ks_params *names)
{
    const ks_dialect *dialect = planner->plan->dialect;
    const char *select = ks_planner_printf(planner, "SELECT %s", dialect->time_of_parsing);
    g_autoptr(ks_rows) first = ks_session_select(planner->session, select, NULL, planner->error);
    g_autoptr(ks_rows) second =
        first ? ks_session_select(planner->session, select, NULL, planner->error) : NULL;
    if (!second)
        return false;
    ks_probe probe = {.sql = dialect->time_of_parsing, .needs_row = true};
    if (!ks_value_identical(ks_rows_at(first, 0), ks_rows_at(second, 0))) {
        g_autoptr(ks_rows) sql =
            ks_session_select(planner->session, dialect->catalog.probe, names, planner->error);
        if (!sql)
            return false;
        probe.sql = ks_planner_printf(planner, "%s", ks_rows_at(sql, 0)->text);
        planner->plan->optional_probe = probe.sql;
    }
    ks_plan_add_probe(planner->plan, probe);
    return true;
}

bool ks_planner_guard_schema(ks_planner *planner, const GArray *snippets)
{
    ks_plan *plan = planner->plan;
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < snippets->len; i++)
        add_names(plan->dialect, &g_array_index(snippets, ks_snippet, i), names);

    g_autofree char **each = (char **)g_hash_table_get_keys_as_array(names, NULL);
    plan->table_names = g_strdupv(each);
    ks_params params;
    ks_plan_nulls(plan, &params);
    ks_plan_bind_table_names(plan, &params);

    const char *query = plan->dialect->catalog.fingerprint;
    ks_fingerprint_source source = query ? KS_FROM_CATALOG : KS_FROM_DESCRIPTION;
    if (!query)
        query = ks_planner_printf(planner, "SELECT * FROM %s\n WHERE 1 = 0",
                                  planner->config->from[0]->text);
    plan->schema_guard =
        ks_schema_guard_new(query, source, &params, planner->session, planner->error);
    return plan->schema_guard &&
           (!plan->dialect->time_of_parsing || add_general_probe(planner, &params));
}

/* The probe is always NULL, but its column has the expression's type. */
static void probe_type(ks_planner *planner, const ks_filter_config *filter, const char *sql)
{
    ks_plan_add_probe(planner->plan, (ks_probe){.sql = ks_planner_printf(
                                                    planner, "CASE WHEN 1 = 0 THEN %s END", sql),
                                                .filter = filter});
}

void ks_planner_add_probes(ks_planner *planner, const GArray *snippets)
{
    const ks_dialect *dialect = planner->plan->dialect;
    for (guint i = 0; i < snippets->len; i++) {
        const ks_snippet *snippet = &g_array_index(snippets, ks_snippet, i);
        /* A page's statement is parsed again only for changes to the tables that it names. */
        if (dialect->time_of_parsing && !planner->plan->optional_probe && snippet->from)
            probe_type(planner, NULL,
                       ks_planner_printf(planner, "(SELECT 1 FROM %s\n LIMIT 1)", snippet->from));
        for (guint k = 0; dialect->describes_each_result && k < snippet->uses->len; k++) {
            const ks_use *use = ks_snippet_use(snippet, k);
            if (use->selectable && use->usage.operand.first)
                probe_type(planner, snippet->filter, use->selectable);
        }
    }
}
