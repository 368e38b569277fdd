#include "api/scan/scan.h"

#include "api/scan/batch_size.h"
#include "api/scan/candidates.h"
#include "api/scan/quota.h"

enum {
    MAX_BATCH = 16384,
    MAX_WIDE_BATCH = 1024,
    NARROW_ROUNDS = 2,
    LONG_SCAN = 8192,    /* rows, from which a scan waits its turn for half of the pool */
    NARROW_FROM = 4,     /* rows read per row kept, from which a second statement is cheaper */
    ROWS_PER_LOOKUP = 2, /* how many rows a scan reads in the time that one key is looked up */
    CANDIDATES_FROM = 8, /* rows read per row kept */
    MIN_CHECK = 16,
};

static const double INDEX_FILTER_FROM = 1.25; /* rows read per row kept */

/* A visible row, from a batch that was narrow or not. */
typedef struct {
    ks_row row;
    bool is_narrow;
} match;

typedef struct {
    ks_scan *scan;
    ks_query *query;
    const ks_digest *walk;
    ks_layout narrow;
    bool may_narrow;
    bool may_use_quotas; /* until a quota has cut a batch short */
    ks_batch_sizer sizer;
    GArray *matches;
    size_t failed_cap; /* of the last shortlist that did not fit */
} scanner;

void ks_scan_init(ks_scan *scan)
{
    *scan = (ks_scan){
        .rows = g_ptr_array_new(),
        .results = g_ptr_array_new_with_free_func((GDestroyNotify)ks_rows_free),
    };
}

void ks_scan_clear(ks_scan *scan)
{
    g_ptr_array_unref(scan->rows);
    g_ptr_array_unref(scan->results);
}

static const ks_dialect *dialect_of(const ks_query *query)
{
    return ks_db_dialect(query->session.db);
}

/* Runs `sql` unless it is empty. The scan owns the result. */
static ks_rows *run(ks_scan *scan, ks_query *query, const ks_sql *sql, GError **error)
{
    ks_rows *rows = sql->text->len ? ks_session_query(&query->session, sql, error) : ks_rows_new();
    if (rows)
        g_ptr_array_add(scan->results, rows);
    return rows;
}

static const ks_rows *fetch(ks_scan *scan, ks_query *query, const ks_layout *layout,
                            const ks_position *positions, size_t count, GError **error)
{
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dialect_of(query));
    ks_keyset_fetch(&sql, &query->keyset, layout, positions, count);
    return run(scan, query, &sql, error);
}

static size_t still_needed(const scanner *s)
{
    return s->query->page_size + 1 - s->matches->len;
}

/* Keeps the visible rows of a batch, until there are enough. */
static bool keep_visible(scanner *s, const ks_rows *batch, bool is_narrow, GError **error)
{
    ks_query *query = s->query;
    g_autofree bool *visible = query->is_filtered ? g_new(bool, batch->count) : NULL;
    for (size_t i = 0, checked = 0; i < batch->count && still_needed(s); i++) {
        if (visible && i == checked) {
            size_t count = batch->count - i;
            if (!query->check_is_costly)
                count = MIN(count, MAX(still_needed(s), MIN_CHECK));
            if (!query->list->hooks->check(query, batch, i, count, visible + i, error))
                return false;
            checked += count;
        }
        s->sizer.read++;
        if (!visible || visible[i]) {
            s->sizer.shown++;
            g_array_append_vals(s->matches, &(match){ks_rows_at(batch, i), is_narrow}, 1);
        }
    }
    return true;
}

static void restart_sizer(scanner *s, double least)
{
    ks_batch_sizer_remember(&s->sizer);
    s->sizer = ks_batch_sizer_start(s->walk, KS_HINT_CANDIDATES_PER_MATCH);
    s->sizer.remembered = MAX(s->sizer.remembered, least);
}

/* Not on a first page: the pace can be learnt only from rows that no sieve has held back. */
static void try_index_filter(scanner *s)
{
    ks_query *query = s->query;
    if (!query->index_filter || query->uses_candidates || s->scan->end.count == 0 ||
        s->scan->rows_read || s->sizer.remembered < INDEX_FILTER_FROM ||
        s->sizer.remembered > NARROW_FROM)
        return;
    ks_query_filter_all_in_index(query, query->index_filter);
    restart_sizer(s, 1);
}

static bool try_candidates(scanner *s, size_t expected, GError **error)
{
    ks_query *query = s->query;
    const ks_hooks *hooks = query->list->hooks;
    if (!hooks->use_candidates || query->uses_candidates || query->keyset.n_sources == 0 ||
        expected < CANDIDATES_FROM * still_needed(s))
        return true;

    /* Each source binds the other values again, a hook may name twice its cap, and lists are
     * padded. */
    size_t room = dialect_of(query)->max_values / query->keyset.n_sources;
    room = (room - MIN(room, 2 * (size_t)query->params.values->len)) / 3;
    /* A union reads more rows than it gives. */
    size_t cap = MIN(expected * MIN(query->keyset.n_sources, 2) / ROWS_PER_LOOKUP, room);
    /* The last page's failure counts only until a first batch has come up short. */
    size_t failed_cap =
        s->scan->rows_read ? s->failed_cap : ks_hint_recall(s->walk, KS_HINT_TOO_MANY_CANDIDATES);
    if (cap <= 2 * failed_cap)
        return true;
    if (!hooks->use_candidates(query, cap, error))
        return false;
    s->failed_cap = cap;
    ks_hint_keep(s->walk, KS_HINT_TOO_MANY_CANDIDATES, query->uses_candidates ? 0 : cap);
    if (query->uses_candidates) {
        query->filter_is_selective |= query->filters_in_index;
        /* Each spare row of a pass is dear, and so is a second round of lookups. */
        restart_sizer(s, query->filters_in_index ? 1 : 2);
    }
    return true;
}

static bool choose_limit(scanner *s, size_t *limit, GError **error)
{
    ks_query *query = s->query;
    *limit = still_needed(s);
    if (!query->is_filtered)
        return true;
    try_index_filter(s);
    if (!try_candidates(s, ks_batch_size_expected(&s->sizer, still_needed(s)), error))
        return false;

    size_t expected = ks_batch_size_expected(&s->sizer, still_needed(s));
    if (expected > query->page_size + 1 || s->scan->rows_read > 0)
        *limit = ks_batch_size_round(MIN(
            expected, s->may_narrow || s->narrow.width == s->scan->layout.width ? MAX_BATCH
                                                                                : MAX_WIDE_BATCH));
    *limit = MIN(*limit, query->scan_budget - s->scan->rows_read);
    bool is_long = query->filters_in_index || s->scan->rows_read + *limit >= LONG_SCAN;
    return !is_long || ks_session_begin_long_scan(&query->session, error);
}

static bool should_narrow(const scanner *s, size_t limit)
{
    const ks_keyset *keyset = &s->query->keyset;
    bool is_union = keyset->n_sources > 1 || keyset->sources[0].by_key;
    return s->may_narrow &&
           (s->query->filter_is_selective || (is_union && dialect_of(s->query)->unions_spill) ||
            limit > NARROW_FROM * (s->query->page_size + 1));
}

static void copy_row(ks_rows *to, ks_row row)
{
    ks_value *cells = ks_rows_add(to);
    for (size_t i = 0; i < to->width; i++)
        ks_rows_set(to, &cells[i], row[i].type, row[i].text, row[i].length);
}

/* Frees a batch, keeping copies of the finds from `first` on and of its last row, which it returns.
 */
static ks_row keep_only_matches(scanner *s, ks_rows *batch, size_t first)
{
    ks_rows *kept = ks_rows_new();
    kept->width = batch->width;
    match *matches = &g_array_index(s->matches, match, first);
    size_t count = s->matches->len - first;
    for (size_t i = 0; i <= count; i++)
        copy_row(kept, i < count ? matches[i].row : ks_rows_at(batch, batch->count - 1));
    for (size_t i = 0; i < count; i++)
        matches[i].row = ks_rows_at(kept, i);
    g_ptr_array_remove_fast(s->scan->results, batch);
    g_ptr_array_add(s->scan->results, kept);
    return ks_rows_at(kept, count);
}

/* Reads up to `limit` rows from where the scan has come to. */
static ks_rows *read_batch(scanner *s, const ks_layout *layout, size_t limit, bool *is_last,
                           GError **error)
{
    ks_query *query = s->query;
    /* Where the budget ends, one row more tells whether the list does too. */
    size_t probe = s->scan->rows_read + limit == query->scan_budget;
    if (s->may_use_quotas && !probe)
        ks_quotas_assign(&query->keyset, s->walk, limit);

    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dialect_of(query));
    ks_keyset_seek(&sql, &query->keyset, layout, &s->scan->end, limit + probe);
    ks_rows *batch = run(s->scan, query, &sql, error);
    if (!batch)
        return NULL;
    size_t sure = ks_quotas_finish(&query->keyset, s->walk, layout, batch);
    s->may_use_quotas &= sure == SIZE_MAX;
    *is_last = sure == SIZE_MAX && batch->count < limit + probe;
    batch->count = MIN(batch->count, MIN(sure, limit));
    return batch;
}

static bool find_rows(scanner *s, const ks_position *from, GError **error)
{
    ks_scan *scan = s->scan;
    ks_query *query = s->query;
    scan->end = *from;
    for (;;) {
        size_t limit, found = s->matches->len;
        if (!choose_limit(s, &limit, error))
            return false;
        bool is_narrow = should_narrow(s, limit);
        const ks_layout *layout = is_narrow ? &s->narrow : &scan->layout;
        bool is_last;
        ks_rows *batch = read_batch(s, layout, limit, &is_last, error);
        if (!batch || !keep_visible(s, batch, is_narrow, error))
            return false;
        scan->rows_read += batch->count;
        scan->has_more = still_needed(s) == 0;
        if (scan->has_more || is_last)
            return true;

        ks_position_at(&scan->end, &query->keyset, layout, keep_only_matches(s, batch, found));
        if (scan->rows_read >= query->scan_budget) {
            scan->has_more = scan->stopped_early = true;
            return true;
        }
    }
}

/* All that the scan saw of a row: its narrow columns and its sort values. */
static GBytes *fingerprint(const scanner *s, const ks_layout *layout, ks_row row)
{
    const ks_keyset *keyset = &s->query->keyset;
    GString *bytes = g_string_sized_new(100);
    for (size_t i = 0; i < keyset->n_narrow + keyset->n_terms; i++) {
        const ks_value *value =
            &row[i < keyset->n_narrow ? i : layout->term_at[i - keyset->n_narrow]];
        int64_t length = ks_value_is_null(value) ? -1 : (int64_t)value->length;
        g_string_append_len(bytes, (const char *)&length, sizeof length);
        g_string_append_len(bytes, value->text, value->length);
    }
    return g_string_free_to_bytes(bytes);
}

/* Fills scan->rows. Clears `is_whole` if a narrow row has changed or gone since it was read. */
static bool fetch_full_rows(scanner *s, bool *is_whole, GError **error)
{
    ks_scan *scan = s->scan;
    size_t count = MIN(s->matches->len, s->query->page_size);
    const match *matches = (const match *)s->matches->data;
    g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(ks_position));
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(scan->rows, (void *)matches[i].row);
        if (matches[i].is_narrow) {
            ks_position position;
            ks_position_at(&position, &s->query->keyset, &s->narrow, matches[i].row);
            g_array_append_val(wanted, position);
        }
    }
    *is_whole = true;
    if (wanted->len == 0)
        return true;

    const ks_rows *wide =
        fetch(scan, s->query, &scan->layout, (ks_position *)wanted->data, wanted->len, error);
    if (!wide)
        return false;
    g_autoptr(GHashTable) by_print =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (size_t i = 0; i < wide->count; i++) {
        ks_row row = ks_rows_at(wide, i);
        g_hash_table_insert(by_print, fingerprint(s, &scan->layout, row), (void *)row);
    }
    for (size_t i = 0; i < count && *is_whole; i++) {
        if (matches[i].is_narrow) {
            g_autoptr(GBytes) print = fingerprint(s, &s->narrow, matches[i].row);
            scan->rows->pdata[i] = g_hash_table_lookup(by_print, print);
            *is_whole = scan->rows->pdata[i] != NULL;
        }
    }
    return true;
}

bool ks_scan_page(ks_scan *scan, ks_query *query, const ks_position *from, const ks_digest *walk,
                  GError **error)
{
    const ks_keyset *keyset = &query->keyset;
    scan->layout = ks_keyset_layout(keyset, false);
    g_autoptr(GArray) matches =
        g_array_sized_new(FALSE, FALSE, sizeof(match), query->page_size + 1);
    scanner s = {
        .scan = scan,
        .query = query,
        .walk = walk,
        .narrow = ks_keyset_layout(keyset, true),
        .may_use_quotas = query->is_filtered,
        .sizer = ks_batch_sizer_start(walk, KS_HINT_ROWS_PER_MATCH),
        .matches = matches,
    };

    size_t keys_bound = ks_sql_list_length(query->page_size) * keyset->n_sources * keyset->n_terms;
    s.may_narrow =
        s.narrow.width < scan->layout.width && keys_bound <= dialect_of(query)->max_values;

    /* If rows keep changing between the scan and the fetch, the last round reads them in one step.
     */
    bool is_whole = false;
    for (int round = 0; !is_whole; round++) {
        s.may_narrow &= round < NARROW_ROUNDS;
        g_array_set_size(matches, 0);
        g_ptr_array_set_size(scan->rows, 0);
        scan->rows_read = 0;
        scan->stopped_early = false;
        if (!find_rows(&s, from, error) || !fetch_full_rows(&s, &is_whole, error))
            return false;
    }
    if (query->is_filtered)
        ks_batch_sizer_remember(&s.sizer);
    return true;
}

bool ks_scan_restore(ks_scan *scan, ks_query *query, ks_cursor *cursor, GError **error)
{
    ks_layout layout = ks_keyset_layout(&query->keyset, true);
    const ks_rows *rows = fetch(scan, query, &layout, &cursor->position, 1, error);
    if (!rows)
        return false;

    bool inclusive = cursor->position.inclusive;
    for (size_t i = 0; i < rows->count; i++) {
        ks_position_at(&cursor->position, &query->keyset, &layout, ks_rows_at(rows, i));
        cursor->position.inclusive = inclusive;
        ks_digest digest = ks_digest_of_position(&cursor->position);
        if (memcmp(&digest, &cursor->row, sizeof digest) == 0)
            return true;
    }
    return ks_api_fail(error, KS_API_BAD_CURSOR, "The row at the cursor has changed.");
}
