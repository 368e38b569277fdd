#include "db/catalog/explain.h"

#include <string.h>

#include "db/sql/seek_ranges.h"

static void read_postgres(const ks_rows *plan, ks_explanation *explanation)
{
    for (size_t i = 0; i < plan->count; i++) {
        const char *line = ks_rows_at(plan, i)->text;
        explanation->is_ordered &= !g_str_has_suffix(line, " Sort");
        explanation->is_bounded |= strstr(line, "Index Cond:") != NULL;
    }
}

/* The first table that is read carries any sort. */
static void read_mysql(const ks_rows *plan, ks_explanation *explanation)
{
    ks_row first = ks_rows_at(plan, 0);
    explanation->is_ordered = !strstr(first[plan->width - 1].text, "Using filesort");
    /* The access type follows the table's name, and on MySQL its partitions too. */
    const char *access = first[plan->width > 10 ? 4 : 3].text;
    /* It is empty if the made-up values are seen to match no row, which proves nothing. */
    explanation->is_bounded =
        access[0] && !g_str_equal(access, "ALL") && !g_str_equal(access, "index");
}

static void read_sqlite(const ks_rows *plan, ks_explanation *explanation)
{
    enum { PARENT = 1, DETAIL = 3 };
    explanation->is_bounded = g_str_has_prefix(ks_rows_at(plan, 0)[DETAIL].text, "SEARCH");
    for (size_t i = 0; i < plan->count; i++) {
        ks_row step = ks_rows_at(plan, i);
        explanation->is_ordered &=
            ks_value_int(&step[PARENT]) != 0 || !g_str_has_prefix(step[DETAIL].text, "USE TEMP");
    }
}

static const struct {
    const char *prefix;
    void (*read)(const ks_rows *plan, ks_explanation *explanation);
} explainers[KS_DIALECT_COUNT] = {
    [KS_POSTGRES] = {"EXPLAIN (COSTS OFF) ", read_postgres},
    [KS_MYSQL] = {"EXPLAIN FORMAT=TRADITIONAL ", read_mysql},
    [KS_SQLITE] = {"EXPLAIN QUERY PLAN ", read_sqlite},
};

/* The settings last for one transaction, so that they are safe behind a pooler. */
static ks_rows *query_preferring_indexes(ks_session *session, const ks_sql *sql, GError **error)
{
    static const char settings[] =
        "SELECT set_config(name, CASE vartype WHEN 'bool' THEN 'off' ELSE '0' END, true)"
        " FROM pg_settings WHERE name IN ('enable_sort', 'enable_incremental_sort',"
        " 'enable_seqscan', 'enable_bitmapscan', 'random_page_cost', 'seq_page_cost')";
    if (!ks_session_execute(session, "BEGIN", error))
        return NULL;
    g_autoptr(ks_rows) plan =
        ks_session_execute(session, settings, error) ? ks_session_query(session, sql, error) : NULL;
    return ks_session_execute(session, "ROLLBACK", plan ? error : NULL) ? g_steal_pointer(&plan)
                                                                        : NULL;
}

bool ks_explain(ks_session *session, const ks_keyset *keyset, ks_explanation *explanation,
                GError **error)
{
    const ks_dialect *dialect = ks_db_dialect(session->db);
    /* NULLs that an index has at the wrong end are read by a second arm, of the same shape. */
    ks_keyset one_branch = *keyset;
    if (!ks_seek_term_of(dialect, one_branch.terms, false).is_native)
        one_branch.terms[0].nulls = KS_NULLS_DEFAULT;

    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dialect);
    ks_layout layout = ks_keyset_layout(&one_branch, true);
    ks_keyset_seek(&sql, &one_branch, &layout, &(ks_position){0}, 1);
    g_string_prepend(sql.text, explainers[dialect->id].prefix);
    g_autoptr(ks_rows) plan = dialect->id == KS_POSTGRES
                                  ? query_preferring_indexes(session, &sql, error)
                                  : ks_session_query(session, &sql, error);
    *explanation = (ks_explanation){.is_ordered = true};
    if (plan && plan->count)
        explainers[dialect->id].read(plan, explanation);
    return plan != NULL;
}
