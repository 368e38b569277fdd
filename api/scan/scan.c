#include "api/scan/scan.h"

#include "api/scan/chooser.h"
#include "api/scan/guards.h"
#include "api/scan/signature.h"
#include "db/sql/seek_ranges.h"

enum {
    MAX_BATCH = 16384,
    MAX_WIDE_BATCH = 1024,
    /* If rows change between a narrow read and the fetch this many times, full rows are read. */
    MAX_NARROW_ROUNDS = 2,
    /* Permissions are checked for at least this many rows at a time. */
    MIN_ROWS_PER_CHECK = 16,
};

/* A match is a visible row. */
typedef struct {
    ks_row row;
    bool is_narrow;
} match;

typedef struct {
    ks_scan *scan;
    ks_query *query;
    ks_chooser chooser;
    ks_layout narrow;
    bool may_narrow;
    bool may_approximate, has_approximated;
    bool has_ended_first_run;
    bool must_narrow; /* A batch of full rows has been too large. */
    size_t max_batch; /* This is lowered if a batch is too large and cannot be narrowed. */
    GArray *matches;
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
    ks_rows *rows = sql->text->len ? ks_query_run(query, sql, error) : ks_rows_new();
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

/* One statement of the scan, and its result. */
typedef struct {
    ks_step step;
    ks_keyset keyset; /* This is the query's, as the step changes it. */
    bool is_narrow;
    ks_rows *rows;
    bool is_last;
} batch_read;

/* Keeps the visible rows of a batch, until there are enough. */
static bool keep_visible(page_scanner *scanner, const batch_read *read, GError **error)
{
    const ks_rows *batch = read->rows;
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
        bool is_visible = !visible || visible[i];
        ks_chooser_count_row(&scanner->chooser, &read->step, is_visible);
        if (is_visible)
            g_array_append_vals(scanner->matches, &(match){ks_rows_at(batch, i), read->is_narrow},
                                1);
    }
    return true;
}

static bool is_union(const ks_keyset *keyset)
{
    const ks_source *first = keyset->sources;
    return keyset->n_sources > 1 || first->required_keys || first->n_subsets > 1 ||
           (first->n_subsets == 1 && first->subsets->n_values != 1);
}

static bool has_subsets(const ks_keyset *keyset)
{
    for (size_t i = 0; i < keyset->n_sources; i++)
        if (keyset->sources[i].n_subsets)
            return true;
    return false;
}

/* Lets an approximate index choose the rows, unless the batch goes directly to a few of them. */
static void approximate(page_scanner *scanner, batch_read *read)
{
    ks_query *query = scanner->query;
    read->keyset.key_indexed = false;
    for (size_t i = 0; i < read->keyset.n_sources; i++) {
        ks_source *source = &read->keyset.sources[i];
        if (source->subsets)
            continue;
        source->approximate_order = query->approximate_order;
        source->where =
            ks_query_and(query, source->where, dialect_of(query)->search.search_further);
        scanner->has_approximated = true;
    }
}

/* Where a union of the two runs would be sorted in a temporary table, they are read in turn. */
static ks_runs choose_runs(const page_scanner *scanner, const batch_read *read)
{
    const ks_dialect *dialect = dialect_of(scanner->query);
    if (!dialect->unions_spill || read->step.strategy != KS_SCAN || is_union(&read->keyset) ||
        scanner->query->sorts_all_rows ||
        !ks_seek_has_two_runs(dialect, &read->keyset, &scanner->scan->end))
        return KS_BOTH_RUNS;
    return scanner->has_ended_first_run ? KS_SECOND_RUN : KS_FIRST_RUN;
}

/* Decides how the next batch is read. */
static bool plan_batch(page_scanner *scanner, batch_read *read, GError **error)
{
    ks_query *query = scanner->query;
    ks_step *step = &read->step;
    if (!ks_chooser_next(&scanner->chooser, still_needed(scanner),
                         query->scan_budget - MIN(scanner->scan->rows_read, query->scan_budget),
                         step, error))
        return false;
    read->keyset = query->keyset;
    ks_step_apply(step, &scanner->chooser.situation, &read->keyset);
    if (scanner->may_approximate)
        approximate(scanner, read);
    read->keyset.runs = choose_runs(scanner, read);
    read->is_narrow = scanner->may_narrow &&
                      (scanner->must_narrow || step->prefers_narrow || query->filter_is_selective ||
                       (is_union(&read->keyset) && dialect_of(query)->unions_spill));
    bool is_light = read->is_narrow || scanner->narrow.width == scanner->scan->layout.width;
    step->limit = MIN(step->limit, MIN(is_light ? MAX_BATCH : MAX_WIDE_BATCH, scanner->max_batch));
    return true;
}

/* A one-of filter makes a scan into a merge. */
static void name_strategy(ks_scan *scan, const batch_read *read)
{
    bool is_merge = read->step.strategy == KS_SCAN && has_subsets(&read->keyset);
    const char *name = ks_strategy_names[is_merge ? KS_MERGE : read->step.strategy];
    if (g_str_has_suffix(scan->strategy, name) ||
        strlen(scan->strategy) + strlen(name) + 2 > sizeof scan->strategy)
        return;
    g_strlcat(scan->strategy, scan->strategy[0] ? "+" : "", sizeof scan->strategy);
    g_strlcat(scan->strategy, name, sizeof scan->strategy);
}

/* Returns false if there is no room. */
static bool copy_row(ks_rows *to, ks_row row)
{
    ks_value *cells = ks_rows_add(to);
    for (size_t i = 0; i < to->width; i++) {
        if (!ks_rows_have_room(to, row[i].length, NULL))
            return false;
        ks_rows_set(to, &cells[i], row[i].type, row[i].text, row[i].length);
    }
    return true;
}

/*
 * Frees a batch, so that a long scan holds little memory. It keeps copies of the matches from
 * `first` on and of the batch's last row, and returns that row. The batch stays if the copies
 * would save nothing, or have no room.
 */
static ks_row keep_only_matches(page_scanner *scanner, ks_rows *batch, size_t first)
{
    g_assert(batch->count > 0);
    match *matches = &g_array_index(scanner->matches, match, first);
    size_t count = scanner->matches->len - first;
    ks_row last = ks_rows_at(batch, batch->count - 1);
    if (count == batch->count)
        return last;
    ks_rows *kept = ks_rows_new();
    kept->width = batch->width;
    kept->account = batch->account;
    for (size_t i = 0; i <= count; i++) {
        if (!copy_row(kept, i < count ? matches[i].row : last)) {
            ks_rows_free(kept);
            return last;
        }
    }
    ks_rows_finish(kept);
    for (size_t i = 0; i < count; i++)
        matches[i].row = ks_rows_at(kept, i);
    g_ptr_array_remove_fast(scanner->scan->results, batch);
    g_ptr_array_add(scanner->scan->results, kept);
    return ks_rows_at(kept, count);
}

/* Reads the rows after the scan's current end. It reads nothing if the strategy cannot be used. */
static bool read_batch(page_scanner *scanner, batch_read *read, GError **error)
{
    ks_query *query = scanner->query;
    ks_scan *scan = scanner->scan;
    const ks_layout *layout = layout_of(scanner, read->is_narrow);
    /* If this batch ends the budget, one extra row tells whether it also ends the list. */
    size_t limit = read->step.limit + (scan->rows_read + read->step.limit == query->scan_budget);

    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dialect_of(query));
    ks_batch_choose_probes(&query->keyset, sql.dialect, &scan->end);
    if (!ks_keyset_seek(&sql, &read->keyset, layout, &scan->end, limit) &&
        read->step.strategy != KS_SCAN) {
        ks_chooser_rule_out(&scanner->chooser, &read->step);
        return true;
    }
    ks_rows *batch = run_statement(scan, query, &sql, error);
    if (!batch)
        return false;
    ks_chooser_count_batch(&scanner->chooser, &read->step);
    name_strategy(scan, read);
    read->is_last = batch->count < limit;
    uint64_t signature =
        ks_batch_signature(&query->keyset, layout, &scan->end, batch, !read->is_last);
    batch->count = MIN(batch->count, read->step.limit);
    read->rows = batch;
    if (read->is_last && read->keyset.runs == KS_FIRST_RUN) {
        scanner->has_ended_first_run = true;
        read->is_last = false;
        read->rows = batch->count ? batch : NULL;
    }
    return ks_query_confirm_schema(query, signature, error) &&
           ks_guard_progress(&query->keyset, layout, &scan->end, batch, error) &&
           (!has_subsets(&read->keyset) || ks_guard_drop_repeats(query, layout, batch, error));
}

/* Moves on to where the next candidate lies, and sets `is_last` if there is none. */
static bool skip_ahead(page_scanner *scanner, batch_read *read, GError **error)
{
    ks_query *query = scanner->query;
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dialect_of(query));
    if (!ks_keyset_next_value(&sql, &read->keyset, &scanner->scan->end)) {
        ks_chooser_rule_out(&scanner->chooser, &read->step);
        return true;
    }
    const ks_rows *next = run_statement(scanner->scan, query, &sql, error);
    if (!next)
        return false;
    ks_chooser_count_batch(&scanner->chooser, &read->step);
    name_strategy(scanner->scan, read);
    read->is_last = ks_value_is_null(ks_rows_at(next, 0));
    /* No batch will follow, to show whether the schema has changed. */
    if (read->is_last)
        return ks_query_confirm_schema(query, 0, error);
    ks_strategy_skip_to(&scanner->chooser.situation, ks_rows_at(next, 0),
                        scanner->scan->end.backward);
    return true;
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

/*
 * Two rows that share a key look like one row that came twice. A scan can tell them apart, so the
 * rest of the page does without subsets. Returns whether the batch had any.
 */
static bool give_up_subsets(page_scanner *scanner, const batch_read *read)
{
    for (ks_strategy strategy = KS_LOOKUP; strategy < KS_STRATEGY_COUNT; strategy++)
        ks_chooser_rule_out(&scanner->chooser, &(ks_step){.strategy = strategy});
    for (size_t i = 0; i < read->keyset.n_sources; i++) {
        scanner->query->keyset.sources[i].subsets = NULL;
        scanner->query->keyset.sources[i].n_subsets = 0;
    }
    return has_subsets(&read->keyset);
}

/* A filter returns few of the rows that it passes, so time is what bounds it. */
static bool is_budget_spent(const page_scanner *scanner, const ks_step *step)
{
    const ks_query *query = scanner->query;
    const ks_request *request = query->request;
    return scanner->scan->rows_read >= query->scan_budget ||
           (step->strategy == KS_FILTER && !query->list->scans_to_the_end &&
            g_get_monotonic_time() > request->arrived + (request->deadline - request->arrived) / 2);
}

static bool find_rows(page_scanner *scanner, const ks_position *from, GError **error)
{
    ks_scan *scan = scanner->scan;
    ks_query *query = scanner->query;
    scan->end = *from;
    for (;;) {
        size_t first_new_match = scanner->matches->len;
        batch_read read;
        read.rows = NULL;
        read.is_last = false;
        if (!plan_batch(scanner, &read, error))
            return false;
        bool is_skip = read.step.strategy == KS_SKIP;
        if (is_skip && !skip_ahead(scanner, &read, error))
            return false;
        if (read.step.limit == 0 || read.is_last) {
            scan->has_more = false;
            return true;
        }
        if (is_skip)
            continue;
        g_autoptr(GError) failure = NULL;
        if (!read_batch(scanner, &read, &failure)) {
            if (g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_TOO_LARGE) &&
                shrink_batch(scanner, read.step.limit, read.is_narrow))
                continue;
            if (g_error_matches(failure, KS_API_ERROR, KS_API_DUPLICATE_KEY) &&
                give_up_subsets(scanner, &read))
                continue;
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        if (!read.rows)
            continue;
        if (!keep_visible(scanner, &read, error) ||
            (scanner->max_batch < SIZE_MAX && !check_page_size(scanner, error)))
            return false;
        scan->rows_read += read.rows->count;
        scan->has_more = still_needed(scanner) == 0;
        if (scan->has_more)
            return guard_page_end(scanner, error);
        if (read.is_last)
            return true;

        ks_position_at(&scan->end, &query->keyset, layout_of(scanner, read.is_narrow),
                       keep_only_matches(scanner, read.rows, first_new_match));
        if (!ks_guard_no_tie(query, &scan->end, NULL, error))
            return false;
        if (is_budget_spent(scanner, &read.step)) {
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

/*
 * Gives a position the rank that its row has now. With the old one, a write to any row could make
 * the walk skip or repeat all the rows that tie with it.
 */
static bool renew_rank(ks_scan *scan, ks_query *query, ks_position *position, GError **error)
{
    ks_layout layout = ks_keyset_layout(&query->keyset, true);
    const ks_rows *rows = fetch_by_key(scan, query, &layout, position, 1, error);
    for (size_t i = 0; rows && rows->count == 1 && i < position->count; i++)
        if (query->keyset.terms[i].is_relative)
            position->values[i] = ks_rows_at(rows, 0)[layout.term_at[i]];
    return rows != NULL;
}

bool ks_scan_page(ks_scan *scan, ks_query *query, const ks_position *from, const ks_digest *walk,
                  GError **error)
{
    ks_position renewed;
    if (query->has_relative_rank && from->count) {
        renewed = *from;
        from = &renewed;
        if (!renew_rank(scan, query, &renewed, error))
            return false;
    }
    const ks_keyset *keyset = &query->keyset;
    scan->layout = ks_keyset_layout(keyset, false);
    g_autoptr(GArray) matches =
        g_array_sized_new(FALSE, FALSE, sizeof(match), query->page_size + 1);
    page_scanner scanner = {
        .scan = scan,
        .query = query,
        .chooser = ks_chooser_start(query, walk),
        .narrow = ks_keyset_layout(keyset, true),
        .may_approximate = query->approximate_order && !from->backward,
        .max_batch = SIZE_MAX,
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
        scanner.chooser.situation.skipped_to = NULL;
        scanner.has_approximated = scanner.has_ended_first_run = false;
        if (!find_rows(&scanner, from, error))
            return false;
        /* Only an exact scan may leave a page short, or say that the list has ended. */
        if (scanner.has_approximated && still_needed(&scanner))
            scanner.may_approximate = false;
        else if (!fetch_full_rows(&scanner, &is_complete, error))
            return false;
    }
    ks_chooser_finish(&scanner.chooser);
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
