#include "api/scan/scan.h"

#include "api/scan/batch_size.h"
#include "api/scan/candidates.h"
#include "api/scan/guards.h"
#include "api/scan/quota.h"
#include "api/scan/signature.h"

enum {
    MAX_BATCH = 16384,
    MAX_WIDE_BATCH = 1024,
    /* If rows change between a narrow read and the fetch this many times, full rows are read. */
    MAX_NARROW_ROUNDS = 2,
    /* A scan of this many rows counts as long, and waits for its share of the pool. */
    LONG_SCAN_ROWS = 8192,
    /* A scan reads this many rows in the time that one key is looked up. */
    ROWS_PER_LOOKUP = 2,
    /* Permissions are checked for at least this many rows at a time. */
    MIN_ROWS_PER_CHECK = 16,
};

/* Each method pays off once the scan reads this many rows for each visible one. */
static const double INDEX_FILTER_RATIO = 1.25;
enum { NARROW_READ_RATIO = 4, CANDIDATES_RATIO = 8 };

/* A match is a visible row. */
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
    bool must_narrow;    /* A batch of full rows has been too large. */
    size_t max_batch;    /* This is lowered if a batch is too large and cannot be narrowed. */
    bool may_use_quotas; /* This is cleared once a quota has cut a batch short. */
    ks_batch_sizer sizer;
    GArray *matches;
    size_t failed_cap; /* The last cap that the caller's candidates exceeded. */
} page_scanner;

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
static ks_rows *run_statement(ks_scan *scan, ks_query *query, const ks_sql *sql, GError **error)
{
    ks_rows *rows = sql->text->len ? ks_session_query(&query->session, sql, error) : ks_rows_new();
    if (rows)
        g_ptr_array_add(scan->results, rows);
    return rows;
}

static const ks_rows *fetch_by_key(ks_scan *scan, ks_query *query, const ks_layout *layout,
                                   const ks_position *positions, size_t count, GError **error)
{
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dialect_of(query));
    ks_keyset_fetch(&sql, &query->keyset, layout, positions, count);
    return run_statement(scan, query, &sql, error);
}

static const ks_layout *layout_of(const page_scanner *scanner, bool is_narrow)
{
    return is_narrow ? &scanner->narrow : &scanner->scan->layout;
}

/* One row more than the page is needed, to learn whether there is a next page. */
static size_t still_needed(const page_scanner *scanner)
{
    return scanner->query->page_size + 1 - scanner->matches->len;
}

/* Keeps the visible rows of a batch, until there are enough. */
static bool keep_visible(page_scanner *scanner, const ks_rows *batch, bool is_narrow,
                         GError **error)
{
    ks_query *query = scanner->query;
    g_autofree bool *visible = query->is_filtered ? g_new(bool, batch->count) : NULL;
    for (size_t i = 0, checked = 0; i < batch->count && still_needed(scanner); i++) {
        if (visible && i == checked) {
            size_t count = batch->count - i;
            if (!query->check_is_costly)
                count = MIN(count, MAX(still_needed(scanner), MIN_ROWS_PER_CHECK));
            if (!query->list->hooks->check(query, batch, i, count, visible + i, error))
                return false;
            checked += count;
        }
        scanner->sizer.n_read++;
        if (!visible || visible[i]) {
            scanner->sizer.n_visible++;
            g_array_append_vals(scanner->matches, &(match){ks_rows_at(batch, i), is_narrow}, 1);
        }
    }
    return true;
}

/*
 * A scan of candidates finds a larger share of visible rows than a plain scan does. So it keeps its
 * share in a separate hint.
 */
static void restart_sizer(page_scanner *scanner, double min_ratio)
{
    ks_batch_sizer_remember(&scanner->sizer);
    scanner->sizer = ks_batch_sizer_start(scanner->walk, KS_HINT_CANDIDATES_PER_MATCH);
    scanner->sizer.remembered = MAX(scanner->sizer.remembered, min_ratio);
}

/*
 * A first page never gets the index filter. The filter would hide what share of the rows is
 * visible, and that share decides whether later pages use it.
 */
static void try_index_filter(page_scanner *scanner)
{
    ks_query *query = scanner->query;
    if (!query->index_filter || query->uses_candidates || scanner->scan->end.count == 0 ||
        scanner->scan->rows_read || scanner->sizer.remembered < INDEX_FILTER_RATIO ||
        scanner->sizer.remembered > NARROW_READ_RATIO)
        return;
    ks_query_filter_all_in_index(query, query->index_filter);
    restart_sizer(scanner, 1);
}

static bool try_candidates(page_scanner *scanner, size_t expected, GError **error)
{
    ks_query *query = scanner->query;
    const ks_hooks *hooks = query->list->hooks;
    if (!hooks->use_candidates || query->uses_candidates || query->keyset.n_sources == 0 ||
        expected < CANDIDATES_RATIO * still_needed(scanner))
        return true;

    /*
     * The candidates must fit among the values that one statement may bind. Each source binds all
     * values again. A hook may bind twice its cap, and lists are padded, so a third is safe.
     */
    size_t room = dialect_of(query)->max_values / query->keyset.n_sources;
    room = (room - MIN(room, 2 * (size_t)query->params.values->len)) / 3;
    /* A union reads more rows than it gives, so more lookups are worthwhile in its place. */
    size_t cap = MIN(expected * MIN(query->keyset.n_sources, 2) / ROWS_PER_LOOKUP, room);
    /* The previous page's failure counts only until this page's first batch has come up short. */
    size_t failed_cap = scanner->scan->rows_read
                            ? scanner->failed_cap
                            : ks_hint_load(scanner->walk, KS_HINT_TOO_MANY_CANDIDATES);
    if (cap <= 2 * failed_cap)
        return true;
    if (!hooks->use_candidates(query, cap, error))
        return false;
    scanner->failed_cap = cap;
    ks_hint_store(scanner->walk, KS_HINT_TOO_MANY_CANDIDATES, query->uses_candidates ? 0 : cap);
    if (query->uses_candidates) {
        query->filter_is_selective |= query->filters_in_index;
        /*
         * With an index filter, each spare row costs a stretch of the index, so none is read. With
         * lookups, a second batch would repeat them all, so the first has room to spare.
         */
        restart_sizer(scanner, query->filters_in_index ? 1 : 2);
    }
    return true;
}

static bool choose_limit(page_scanner *scanner, size_t *limit, GError **error)
{
    ks_query *query = scanner->query;
    *limit = still_needed(scanner);
    if (!query->is_filtered)
        return true;
    try_index_filter(scanner);
    if (!try_candidates(scanner, ks_batch_size_expected(&scanner->sizer, still_needed(scanner)),
                        error))
        return false;

    size_t expected = ks_batch_size_expected(&scanner->sizer, still_needed(scanner));
    if (expected > query->page_size + 1 || scanner->scan->rows_read > 0)
        *limit = ks_batch_size_round(MIN(
            expected, scanner->may_narrow || scanner->narrow.width == scanner->scan->layout.width
                          ? MAX_BATCH
                          : MAX_WIDE_BATCH));
    *limit = MIN(*limit, query->scan_budget - scanner->scan->rows_read);
    bool is_long = query->filters_in_index || scanner->scan->rows_read + *limit >= LONG_SCAN_ROWS;
    return !is_long || ks_session_begin_long_scan(&query->session, error);
}

static bool should_narrow(const page_scanner *scanner, size_t limit)
{
    const ks_keyset *keyset = &scanner->query->keyset;
    bool is_union = keyset->n_sources > 1 || keyset->sources[0].by_key;
    return scanner->may_narrow && (scanner->must_narrow || scanner->query->filter_is_selective ||
                                   (is_union && dialect_of(scanner->query)->unions_spill) ||
                                   limit > NARROW_READ_RATIO * (scanner->query->page_size + 1));
}

static void copy_row(ks_rows *to, ks_row row)
{
    ks_value *cells = ks_rows_add(to);
    for (size_t i = 0; i < to->width; i++)
        ks_rows_set(to, &cells[i], row[i].type, row[i].text, row[i].length);
}

/*
 * Frees a batch, so that a long scan holds little memory. It keeps copies of the matches from
 * `first` on and of the batch's last row, and returns that row.
 */
static ks_row keep_only_matches(page_scanner *scanner, ks_rows *batch, size_t first)
{
    g_assert(batch->count > 0);
    ks_rows *kept = ks_rows_new();
    kept->width = batch->width;
    match *matches = &g_array_index(scanner->matches, match, first);
    size_t count = scanner->matches->len - first;
    for (size_t i = 0; i <= count; i++)
        copy_row(kept, i < count ? matches[i].row : ks_rows_at(batch, batch->count - 1));
    for (size_t i = 0; i < count; i++)
        matches[i].row = ks_rows_at(kept, i);
    g_ptr_array_remove_fast(scanner->scan->results, batch);
    g_ptr_array_add(scanner->scan->results, kept);
    return ks_rows_at(kept, count);
}

/* Reads up to `limit` rows after the scan's current end. */
static ks_rows *read_batch(page_scanner *scanner, const ks_layout *layout, size_t limit,
                           bool *is_last, GError **error)
{
    ks_query *query = scanner->query;
    /* If this batch ends the budget, one extra row tells whether it also ends the list. */
    size_t extra = scanner->scan->rows_read + limit == query->scan_budget;
    if (scanner->may_use_quotas && !extra)
        ks_quotas_assign(&query->keyset, scanner->walk, limit);

    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dialect_of(query));
    ks_keyset_seek(&sql, &query->keyset, layout, &scanner->scan->end, limit + extra);
    ks_rows *batch = run_statement(scanner->scan, query, &sql, error);
    if (!batch)
        return NULL;
    uint64_t signature = ks_batch_signature(&query->keyset, layout, &scanner->scan->end, batch,
                                            batch->count == limit + extra);
    if (!ks_query_confirm_schema(query, signature, error))
        return NULL;
    size_t n_without_gaps = ks_quotas_finish(&query->keyset, scanner->walk, layout, batch);
    scanner->may_use_quotas &= n_without_gaps == SIZE_MAX;
    *is_last = n_without_gaps == SIZE_MAX && batch->count < limit + extra;
    batch->count = MIN(batch->count, MIN(n_without_gaps, limit));
    return batch;
}

/*
 * A batch holds more rows than the page, so it may be too large although the page is not. Returns
 * whether there is a smaller batch to try.
 */
static bool shrink_batch(page_scanner *scanner, size_t limit, bool was_narrow)
{
    if (scanner->may_narrow && !was_narrow)
        scanner->must_narrow = true;
    else if (limit > 1)
        scanner->max_batch = limit / 2;
    else
        return false;
    return true;
}

/* Smaller batches would otherwise add up to a page of any size. */
static bool check_page_size(const page_scanner *scanner, GError **error)
{
    size_t bytes = 0;
    for (size_t i = 0; i < MIN(scanner->matches->len, scanner->query->page_size); i++) {
        const match *found = &g_array_index(scanner->matches, match, i);
        for (size_t k = 0; k < layout_of(scanner, found->is_narrow)->width; k++)
            bytes += found->row[k].length;
    }
    return ks_page_has_room(bytes, error);
}

/* The next page starts after the last row of this one, so the row that follows must not tie. */
static bool guard_page_end(const page_scanner *scanner, GError **error)
{
    ks_position ends[2];
    for (size_t i = 0; i < 2; i++) {
        const match *found = &g_array_index(scanner->matches, match, scanner->matches->len - 2 + i);
        ks_position_at(&ends[i], &scanner->query->keyset, layout_of(scanner, found->is_narrow),
                       found->row);
    }
    return ks_guard_no_tie(scanner->query, &ends[0], &ends[1], error);
}

static bool find_rows(page_scanner *scanner, const ks_position *from, GError **error)
{
    ks_scan *scan = scanner->scan;
    ks_query *query = scanner->query;
    scan->end = *from;
    for (;;) {
        size_t limit, first_new_match = scanner->matches->len;
        if (!choose_limit(scanner, &limit, error))
            return false;
        limit = MIN(limit, scanner->max_batch);
        bool is_narrow = should_narrow(scanner, limit);
        const ks_layout *layout = layout_of(scanner, is_narrow);
        bool is_last;
        g_autoptr(GError) failure = NULL;
        ks_rows *batch = read_batch(scanner, layout, limit, &is_last, &failure);
        if (g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_TOO_LARGE) &&
            shrink_batch(scanner, limit, is_narrow))
            continue;
        if (!batch) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        if (!ks_guard_progress(&query->keyset, layout, &scan->end, batch, error) ||
            !keep_visible(scanner, batch, is_narrow, error) ||
            (scanner->max_batch < SIZE_MAX && !check_page_size(scanner, error)))
            return false;
        scan->rows_read += batch->count;
        scan->has_more = still_needed(scanner) == 0;
        if (scan->has_more)
            return guard_page_end(scanner, error);
        if (is_last)
            return true;

        ks_position_at(&scan->end, &query->keyset, layout,
                       keep_only_matches(scanner, batch, first_new_match));
        if (!ks_guard_no_tie(query, &scan->end, NULL, error))
            return false;
        if (scan->rows_read >= query->scan_budget) {
            scan->has_more = scan->stopped_early = true;
            return true;
        }
    }
}

/*
 * Joins a row's narrow columns and sort values. If they are unchanged, the row's check still holds.
 */
static GBytes *checked_values(const page_scanner *scanner, const ks_layout *layout, ks_row row)
{
    const ks_keyset *keyset = &scanner->query->keyset;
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

/* Fills scan->rows. Clears `is_complete` if a row has changed or gone since its narrow read. */
static bool fetch_full_rows(page_scanner *scanner, bool *is_complete, GError **error)
{
    ks_scan *scan = scanner->scan;
    size_t count = MIN(scanner->matches->len, scanner->query->page_size);
    const match *matches = (const match *)scanner->matches->data;
    g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(ks_position));
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(scan->rows, (void *)matches[i].row);
        if (matches[i].is_narrow) {
            ks_position position;
            ks_position_at(&position, &scanner->query->keyset, &scanner->narrow, matches[i].row);
            g_array_append_val(wanted, position);
        }
    }
    *is_complete = true;
    if (wanted->len == 0)
        return true;

    const ks_rows *full_rows = fetch_by_key(scan, scanner->query, &scan->layout,
                                            (ks_position *)wanted->data, wanted->len, error);
    if (!full_rows || !ks_query_confirm_schema(scanner->query, full_rows->signature, error))
        return false;
    g_autoptr(GHashTable) by_checked_values =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (size_t i = 0; i < full_rows->count; i++) {
        ks_row row = ks_rows_at(full_rows, i);
        /* Rows that share a key cannot be told apart here, so they are read whole instead. */
        if (!g_hash_table_insert(by_checked_values, checked_values(scanner, &scan->layout, row),
                                 (void *)row))
            *is_complete = scanner->may_narrow = false;
    }
    for (size_t i = 0; i < count && *is_complete; i++) {
        if (matches[i].is_narrow) {
            g_autoptr(GBytes) key = checked_values(scanner, &scanner->narrow, matches[i].row);
            scan->rows->pdata[i] = g_hash_table_lookup(by_checked_values, key);
            *is_complete = scan->rows->pdata[i] != NULL;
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
    page_scanner scanner = {
        .scan = scan,
        .query = query,
        .walk = walk,
        .narrow = ks_keyset_layout(keyset, true),
        .max_batch = SIZE_MAX,
        .may_use_quotas = query->is_filtered,
        .sizer = ks_batch_sizer_start(walk, KS_HINT_ROWS_PER_MATCH),
        .matches = matches,
    };

    size_t n_key_values =
        ks_sql_list_length(query->page_size) * keyset->n_sources * keyset->n_terms;
    scanner.may_narrow =
        scanner.narrow.width < scan->layout.width && n_key_values <= dialect_of(query)->max_values;

    /*
     * If rows keep changing between the scan and the fetch, the last round reads full rows at once.
     */
    bool is_complete = false;
    for (int round = 0; !is_complete; round++) {
        scanner.may_narrow &= round < MAX_NARROW_ROUNDS;
        g_array_set_size(matches, 0);
        g_ptr_array_set_size(scan->rows, 0);
        scan->rows_read = 0;
        scan->stopped_early = false;
        if (!find_rows(&scanner, from, error) || !fetch_full_rows(&scanner, &is_complete, error))
            return false;
    }
    if (query->is_filtered)
        ks_batch_sizer_remember(&scanner.sizer);
    return true;
}

bool ks_scan_restore(ks_scan *scan, ks_query *query, ks_cursor *cursor, GError **error)
{
    ks_layout layout = ks_keyset_layout(&query->keyset, true);
    const ks_rows *rows = fetch_by_key(scan, query, &layout, &cursor->position, 1, error);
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
