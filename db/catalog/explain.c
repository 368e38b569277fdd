#include "db/catalog/explain.h"

#include "db/sql/seek_ranges.h"

/* The settings last for only one transaction, so they are safe behind a pooler. */
static ks_rows *query_with(ks_session *session, const char *settings, const ks_sql *sql,
                           GError **error)
{
    if (!settings)
        return ks_session_query(session, sql, error);

    if (!ks_session_execute(session, "BEGIN", error))
        return NULL;
    g_autoptr(ks_rows) output =
        ks_session_execute(session, settings, error) ? ks_session_query(session, sql, error) : NULL;
    if (!ks_session_execute(session, "ROLLBACK", output ? error : NULL))
        return NULL;
    return g_steal_pointer(&output);
}

bool ks_explain(ks_session *session, const ks_keyset *keyset, ks_explanation *explanation,
                GError **error)
{
    const ks_dialect *dialect = ks_db_dialect(session->db);
    g_assert(ks_can_explain(dialect) && keyset->n_sources == 1);

    /*
     * If the index has the first term's NULLs at the wrong end, a second branch of the same shape
     * reads them. Explaining one of the two is enough.
     */
    ks_keyset one_branch = *keyset;
    if (!ks_seek_term_of(dialect, one_branch.terms, false).nulls_match_index)
        one_branch.terms[0].nulls = KS_NULLS_DEFAULT;

    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dialect);
    ks_layout layout = ks_keyset_layout(&one_branch, true);
    ks_keyset_seek(&sql, &one_branch, &layout, &(ks_position){0}, 1);
    g_string_prepend(sql.text, dialect->explain.prefix);
    g_autoptr(ks_rows) output = query_with(session, dialect->explain.prefer_indexes, &sql, error);
    *explanation = output && output->count ? dialect->explain.read(output)
                                           : (ks_explanation){.is_ordered = true};
    return output != NULL;
}

bool ks_explain_in_words(ks_session *session, const ks_sql *sql, GString *out, GError **error)
{
    const ks_explainer *explainer = &sql->dialect->explain;
    g_autoptr(GString) text = g_string_append(g_string_new(explainer->prefix), sql->text->str);
    ks_sql explaining = *sql;
    explaining.text = text;
    g_autoptr(ks_rows) output = ks_session_query(session, &explaining, error);
    for (size_t i = 0; output && i < output->count; i++) {
        ks_row step = ks_rows_at(output, i);
        g_string_append(out, "  ");
        if (explainer->describe)
            explainer->describe(step, output->width, out);
        else
            g_string_append(out, step[output->width - 1].text);
        g_string_append_c(out, '\n');
    }
    return output != NULL;
}

bool ks_explain_is_immutable(ks_session *session, const char *expression, const char *from,
                             bool *is_immutable, GError **error)
{
    const ks_dialect *dialect = ks_db_dialect(session->db);
    *is_immutable = true;
    if (!dialect->explain.find_contradictions)
        return true;

    g_autofree char *fragment =
        g_strdup_printf("%sSELECT 1 FROM %s\n WHERE (%s\n) IS NULL AND (%s\n) IS NOT NULL",
                        dialect->explain.prefix, from, expression, expression);
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dialect);
    ks_sql_expand(&sql, fragment, NULL);
    g_autoptr(ks_rows) output =
        query_with(session, dialect->explain.find_contradictions, &sql, error);
    *is_immutable = output && dialect->explain.read(output).is_empty;
    return output != NULL;
}
