#include "api/routes/count.h"

#include "api/routes/facet_counter.h"
#include "api/scan/candidates.h"
#include "api/scan/saved_position.h"
#include "config/reserved.h"
#include "util/json.h"

enum {
    MAX_ROWS_PER_SCAN = 16000,
    /* This scan comes before the database counts. It shows cheaply if the schema has changed. */
    FIRST_SCAN_ROWS = 15,
    MAX_CANDIDATES = 16000,
};

typedef struct {
    ks_query *query;
    const ks_digest *walk;
    ks_response *response;
    GPtrArray *facets; /* of ks_facet_counter */
    size_t limit, count;
    bool is_done, is_exact;
    ks_saved_position reached;
} row_counter;

static void row_counter_clear(row_counter *counter)
{
    g_ptr_array_unref(counter->facets);
    ks_saved_position_clear(&counter->reached);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(row_counter, row_counter_clear)

static bool read_limit(row_counter *counter, GError **error)
{
    size_t max = counter->query->list->count_limit;
    const char *text = ks_argument_find(counter->query->request->arguments, KS_LIMIT_PARAMETER);
    return ks_parse_page_size(text, ks_parse_digits, max, max, &counter->limit) ==
               KS_PAGE_SIZE_VALID ||
           ks_api_fail(error, KS_API_BAD_PARAMETER, "limit must be an integer from 1 to %zu.", max);
}

static bool fail_facet(const ks_query *query, const char *name, GError **error)
{
    g_autoptr(GString) known =
        g_string_new(query->n_facets ? "by is one of " : "this list has none");
    for (size_t i = 0; i < query->n_facets; i++)
        g_string_append_printf(known, "%s%s", i ? ", " : "", query->facets[i].field.name);
    return ks_api_fail(error, KS_API_BAD_PARAMETER, "There is no facet \"%s\"; %s.", name,
                       known->str);
}

/* Leaves the keyset with its narrow columns, followed by those of the request's facets. */
static bool select_columns(row_counter *counter, GError **error)
{
    ks_query *query = counter->query;
    size_t count = query->keyset.n_narrow;
    ks_field *columns = ks_query_keep(query, g_new(ks_field, count + query->n_facets + 1));
    memcpy(columns, query->keyset.columns, count * sizeof *columns);
    g_autofree bool *is_selected = g_new0(bool, query->n_facets);
    const char *name;
    for (guint at = 0;
         (name = ks_argument_next(query->request->arguments, KS_BY_PARAMETER, &at));) {
        size_t i = 0;
        while (i < query->n_facets && !g_str_equal(query->facets[i].field.name, name))
            i++;
        if (i == query->n_facets)
            return fail_facet(query, name, error);
        if (is_selected[i])
            continue;
        is_selected[i] = true;
        g_ptr_array_add(counter->facets, ks_facet_counter_new(query, &query->facets[i], count));
        columns[count++] = query->facets[i].field;
    }
    ks_keyset_select(&query->keyset, columns, count, count);
    return true;
}

static bool has_room_for_row(const row_counter *counter)
{
    if (counter->count == counter->limit)
        return false;
    for (guint i = 0; i < counter->facets->len; i++)
        if (ks_facet_counter_is_full(counter->facets->pdata[i]))
            return false;
    return true;
}

static bool count_row(row_counter *counter, const ks_layout *layout, ks_row row, GError **error)
{
    for (guint i = 0; i < counter->facets->len; i++)
        if (!ks_facet_counter_add(counter->facets->pdata[i], layout, row, error))
            return false;
    counter->count++;
    return true;
}

static bool scan_further(row_counter *counter, size_t max_rows, GError **error)
{
    ks_query *query = counter->query;
    query->page_size = CLAMP(counter->limit - counter->count, 1, max_rows);
    g_auto(ks_scan) scan;
    ks_scan_init(&scan);
    if (!ks_scan_page(&scan, query, &counter->reached.position, counter->walk, error))
        return false;
    counter->response->rows_read += scan.rows_read;
    g_strlcpy(counter->response->strategy, scan.strategy, sizeof counter->response->strategy);

    bool has_room = true;
    for (guint i = 0; has_room && i < scan.rows->len; i++) {
        has_room = has_room_for_row(counter);
        if (has_room && !count_row(counter, &scan.layout, scan.rows->pdata[i], error))
            return false;
    }
    counter->is_exact = has_room && !scan.has_more;
    counter->is_done =
        !has_room || !scan.has_more || (counter->count == counter->limit && !scan.stopped_early);
    if (!counter->is_done)
        ks_saved_position_advance(&counter->reached, &scan, &query->keyset);
    return true;
}

/* Returns the condition for a source's visible rows. `sets` is NULL if all of them are. */
static const char *visible_rows(ks_query *query, const GArray *sets, size_t source)
{
    GString *any = g_string_new(NULL);
    for (guint i = 0; sets && i < sets->len; i++) {
        const ks_candidate_set *set = &g_array_index(sets, ks_candidate_set, i);
        /* An OR would keep Postgres from making a single set's subquery into a join. */
        if (set->sources & 1U << source)
            g_string_append_printf(any, "%s(%s)", any->len ? " OR " : "", set->condition);
    }
    if (any->len == 0)
        g_string_assign(any, sets ? "1 = 0" : "1 = 1");
    return ks_query_and(query, query->keyset.sources[source].where,
                        ks_query_keep(query, g_string_free(any, FALSE)));
}

static void write_count_statement(const row_counter *counter, const GArray *sets, ks_sql *sql)
{
    ks_query *query = counter->query;
    /* The best plan depends on the values, and making it costs little beside the counting. */
    ks_sql_expand(sql, KS_SINGLE_USE "SELECT COUNT(*) FROM (", &query->params);
    for (size_t i = 0; i < query->keyset.n_sources; i++) {
        const ks_source *source = &query->keyset.sources[i];
        g_autofree char *select = g_strdup_printf(
            "%sSELECT 1 AS ks_0 FROM %s%s\n WHERE %s", i ? " UNION ALL " : "", source->from,
            source->joins ? source->joins : "", visible_rows(query, sets, i));
        ks_sql_expand(sql, select, &query->params);
    }
    ks_sql_add_limit(sql, counter->limit + 1);
    ks_sql_add(sql, ") ks_rows");
}

/* It does nothing if the caller's candidates are not exact, or do not fit in a statement. */
static bool count_in_database(row_counter *counter, GError **error)
{
    ks_query *query = counter->query;
    g_autoptr(GArray) sets =
        query->is_filtered ? g_array_new(FALSE, FALSE, sizeof(ks_candidate_set)) : NULL;
    ks_listing listing = KS_LISTED;
    ks_candidates candidates = {.sets = sets, .must_be_exact = true};
    if (sets &&
        !query->list->hooks->candidates(query, MAX_CANDIDATES, &candidates, &listing, error))
        return false;
    if (listing != KS_LISTED)
        return true;

    g_auto(ks_sql) sql;
    ks_sql_init(&sql, ks_db_dialect(query->session.db));
    write_count_statement(counter, sets, &sql);
    if (sql.values->len > sql.dialect->max_values)
        return true;
    g_autoptr(ks_rows) rows = ks_session_query(&query->session, &sql, error);
    if (!rows)
        return false;
    size_t found = (size_t)ks_value_int(ks_rows_at(rows, 0));
    counter->count = MIN(found, counter->limit);
    counter->is_exact = found <= counter->limit;
    counter->is_done = true;
    g_strlcpy(counter->response->strategy, "count", sizeof counter->response->strategy);
    return true;
}

static bool count_rows(row_counter *counter, GError **error)
{
    const ks_query *query = counter->query;
    if (counter->facets->len == 0 && (!scan_further(counter, FIRST_SCAN_ROWS, error) ||
                                      (!counter->is_done && !count_in_database(counter, error))))
        return false;

    /* No scan starts in the second half of the time, so that the last one can finish. */
    const ks_request *request = query->request;
    int64_t half_time = request->arrived + (request->deadline - request->arrived) / 2;
    while (!counter->is_done && (!counter->reached.values || g_get_monotonic_time() < half_time))
        if (!scan_further(counter, MAX_ROWS_PER_SCAN, error))
            return false;
    return true;
}

bool ks_count_write(ks_query *query, const ks_digest *walk, ks_response *response, GError **error)
{
    g_auto(row_counter) counter = {
        .query = query, .walk = walk, .response = response, .facets = g_ptr_array_new()};
    if (!read_limit(&counter, error) || !select_columns(&counter, error) ||
        !count_rows(&counter, error))
        return false;

    GString *out = response->body;
    g_string_append_printf(out, "{\"count\":%zu,\"exact\":", counter.count);
    ks_json_bool(out, counter.is_exact);
    ks_json_raw(out, counter.facets->len ? ",\"by\":{" : "");
    for (guint i = 0; i < counter.facets->len; i++)
        if (!ks_facet_counter_write(counter.facets->pdata[i], out, error))
            return false;
    ks_json_raw(out, counter.facets->len ? "}}" : "}");
    return true;
}
