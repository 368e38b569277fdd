#include "api/scan/strategy.h"

#include <math.h>

enum {
    /* Full rows may be of any size, so no more than this many pages' worth are read at once. */
    MAX_FULL_PAGES = 6,
    /* A search rejects most rows, so about this many are passed for each that it returns. */
    SEARCH_FACTOR = 8,
    /* A lookup descends an index for each row, and its rows lie scattered over the table. */
    LOOKUP_FACTOR = 2,
    /* A row costs as much as its columns and this many more. */
    ROW_OVERHEAD = 4,
    TYPICAL_WIDTH = 3, /* A dialect gives the cost of a row with this many columns. */
};

const char *const ks_strategy_names[] = {"scan", "filter", "lookup", "merge", "skip", NULL};

static const ks_dialect *dialect_of(const ks_situation *situation)
{
    return ks_db_dialect(situation->query->session.db);
}

static size_t count_sets(const ks_situation *situation)
{
    return situation->candidates.sets ? situation->candidates.sets->len : 0;
}

static const ks_candidate_set *set_at(const ks_situation *situation, size_t i)
{
    return &g_array_index(situation->candidates.sets, ks_candidate_set, i);
}

/* A source that the request has limited to a few keys needs no strategy. */
static bool applies_to(const ks_situation *situation, const ks_candidate_set *set, size_t source)
{
    return set->sources & 1U << source && !situation->query->keyset.sources[source].required_keys;
}

static double count_sources(const ks_situation *situation, const ks_candidate_set *set)
{
    size_t count = 0;
    for (size_t i = 0; i < situation->query->keyset.n_sources; i++)
        count += applies_to(situation, set, i);
    return (double)count;
}

static bool is_merged(const ks_candidate_set *set, ks_strategy strategy)
{
    return strategy == KS_SKIP ? set->merge.column && (set->can_merge || set->merge.value_table)
                               : strategy == KS_MERGE && set->can_merge;
}

static bool is_counted(const ks_candidate_set *set, ks_strategy strategy)
{
    return !is_merged(set, strategy) && set->lookup != KS_BY_KEY && !set->is_rare;
}

static double cost_of_row(const ks_situation *situation, size_t width)
{
    const ks_costs *costs = &dialect_of(situation)->costs;
    return costs->row * (double)(width + ROW_OVERHEAD) / (TYPICAL_WIDTH + ROW_OVERHEAD) +
           (situation->query->keyset.verdict ? costs->key : 0);
}

/* How many rows a statement handles in each way. */
typedef struct {
    double passed;   /* It passes their index entries. */
    double sorted;   /* It works out their columns. */
    double returned; /* It sends them to keysetd. */
} row_counts;

/* Adds the cost of the statement and its rows, read whole or narrow, whichever is cheaper. */
static ks_step finish_step(const ks_situation *situation, ks_step step, row_counts rows)
{
    const ks_query *query = situation->query;
    const ks_costs *costs = &dialect_of(situation)->costs;
    double page = (double)(query->page_size + 1);
    double full_row = cost_of_row(situation, query->keyset.n_columns);
    double narrow_row = cost_of_row(situation, query->keyset.n_narrow + query->keyset.n_terms);
    double full = rows.passed * costs->key + rows.returned * full_row;
    double narrow = (query->narrow_is_in_index ? 0 : rows.passed * costs->key) +
                    rows.returned * narrow_row + costs->statement + page * (costs->key + full_row);
    step.prefers_narrow = narrow < full || rows.sorted > MAX_FULL_PAGES * page;
    step.cost +=
        costs->statement + rows.passed * costs->entry + (step.prefers_narrow ? narrow : full);
    return step;
}

/* Each source of a union reads a whole batch, of which the statement keeps only the first rows. */
static double count_passed(const ks_situation *situation, double rows)
{
    const ks_query *query = situation->query;
    return rows * (double)query->keyset.n_sources * (query->is_search ? SEARCH_FACTOR : 1);
}

ks_step ks_step_of_scan(const ks_situation *situation, size_t limit)
{
    double rows = (double)limit;
    return finish_step(situation, (ks_step){.strategy = KS_SCAN, .limit = limit, .stride = 1},
                       (row_counts){count_passed(situation, rows), rows, rows});
}

ks_step ks_step_of_filter(const ks_situation *situation, size_t limit, size_t stride)
{
    ks_step step = {KS_FILTER, limit, stride, .cost = INFINITY};
    if (!situation->candidates.sets || !dialect_of(situation)->one_in.before)
        return step;
    step.cost = 0;
    for (size_t i = 0; i < count_sets(situation); i++)
        step.cost += (double)set_at(situation, i)->n_values * dialect_of(situation)->costs.value *
                     count_sources(situation, set_at(situation, i));
    double rows = (double)limit;
    return finish_step(situation, step,
                       (row_counts){count_passed(situation, rows * (double)stride), rows, rows});
}

/* A seek goes on until it finds a row that passes the request's filters. */
static double filter_factor(const ks_situation *situation, const ks_candidate_set *set)
{
    return set->seeks_skip_rows || situation->query->is_search ? SEARCH_FACTOR : 1;
}

ks_step ks_step_of_direct(const ks_situation *situation, ks_strategy strategy, size_t limit)
{
    const ks_costs *costs = &dialect_of(situation)->costs;
    ks_step step = {strategy, limit, 1, .cost = INFINITY};
    double found = (double)situation->counted_rows, merged_rows = 0, seeks = 0;
    for (size_t i = 0; i < count_sets(situation); i++) {
        const ks_candidate_set *set = set_at(situation, i);
        double sources = count_sources(situation, set);
        if (is_merged(set, strategy)) {
            size_t n_read = set->merge.values ? set->n_values : MIN(set->n_values, limit);
            seeks += sources * (double)set->n_values * filter_factor(situation, set);
            merged_rows += sources * (double)(n_read * limit);
        } else if (set->lookup == KS_NOT_INDEXED) {
            return step;
        } else {
            found += sources * (double)set->n_values;
        }
    }
    if (!situation->candidates.sets || (strategy == KS_MERGE && seeks == 0))
        return step;
    step.cost = seeks * costs->seek + found * LOOKUP_FACTOR * costs->key;
    return finish_step(situation, step,
                       (row_counts){merged_rows, merged_rows + found, (double)limit});
}

/* The place is carried as a value of the first term, which must compare just as it is sorted. */
static bool can_skip(const ks_situation *situation)
{
    const ks_keyset *keyset = &situation->query->keyset;
    const ks_term *term = keyset->terms;
    ks_type type = term->ordering.type;
    return dialect_of(situation)->has_correlated_heads && term->sql && !term->nullable &&
           !term->labels && !term->before && !ks_strategy_needs_count(situation, KS_SKIP) &&
           (type == KS_INT || type == KS_DATE || type == KS_TIMESTAMP || type == KS_TIMESTAMPTZ);
}

ks_step ks_step_of_skip(const ks_situation *situation)
{
    const ks_costs *costs = &dialect_of(situation)->costs;
    ks_step step = {.strategy = KS_SKIP, .limit = 1, .stride = 1, .cost = costs->statement};
    bool has_table = false;
    for (size_t i = 0; i < count_sets(situation); i++) {
        const ks_candidate_set *set = set_at(situation, i);
        bool is_seek = is_merged(set, KS_SKIP);
        has_table |= is_seek && set->merge.value_table;
        /* A subquery costs about as much as two lookups. */
        double each = !is_seek ? costs->key : set->merge.value_table ? 2 * costs->key : costs->seek;
        step.cost += count_sources(situation, set) * (double)set->n_values * each *
                     filter_factor(situation, set);
    }
    if (!has_table || !can_skip(situation))
        step.cost = INFINITY;
    return step;
}

void ks_strategy_skip_to(ks_situation *situation, const ks_value *value, bool backward)
{
    ks_query *query = situation->query;
    const ks_term *term = query->keyset.terms;
    ks_params_begin(&query->params, "ks_next");
    ks_params_add(&query->params, value);
    situation->skipped_to = ks_query_keep(
        query,
        g_strconcat(term->sql, term->descending != backward ? " <= " : " >= ", ":ks_next", NULL));
}

bool ks_strategy_needs_count(const ks_situation *situation, ks_strategy strategy)
{
    for (size_t i = 0; i < count_sets(situation); i++)
        if (is_counted(set_at(situation, i), strategy))
            return true;
    return false;
}

bool ks_strategy_count_rows(ks_situation *situation, ks_strategy strategy, size_t cap,
                            GError **error)
{
    ks_query *query = situation->query;
    g_autoptr(GString) sql = g_string_new("SELECT 0");
    for (size_t i = 0; i < count_sets(situation); i++) {
        const ks_candidate_set *set = set_at(situation, i);
        for (size_t k = 0; is_counted(set, strategy) && k < query->keyset.n_sources; k++) {
            const ks_source *source = &query->keyset.sources[k];
            if (!applies_to(situation, set, k))
                continue;
            const char *where = set->lookup == KS_WITH_WHERE ? source->where : NULL;
            g_string_append_printf(
                sql,
                " + (SELECT COUNT(*) FROM (SELECT 1 AS ks_0 FROM %s%s WHERE %s LIMIT %zu) ks_rows)",
                source->from, source->joins ? source->joins : "",
                ks_query_and(query, where, set->condition), cap);
        }
    }
    g_auto(ks_sql) statement;
    ks_sql_init(&statement, dialect_of(situation));
    ks_sql_expand(&statement, sql->str, &query->params);
    situation->counted_rows = cap;
    if (statement.values->len > dialect_of(situation)->max_values)
        return true;
    g_autoptr(ks_rows) rows = ks_session_query(&query->session, &statement, error);
    if (rows)
        situation->counted_rows = (size_t)ks_value_int(ks_rows_at(rows, 0));
    return rows != NULL;
}

/* With a stride of 1, the filter takes no samples. */
static const char *filter_of(const ks_situation *situation, size_t source, size_t stride)
{
    const ks_affixes *one_in = &dialect_of(situation)->one_in;
    GString *filter = g_string_new(NULL);
    for (size_t i = 0; i < count_sets(situation); i++)
        if (applies_to(situation, set_at(situation, i), source))
            g_string_append_printf(filter, "(%s) OR ", set_at(situation, i)->condition);
    if (stride > 1)
        g_string_append_printf(filter, "%s:ks_stride%s", one_in->before, one_in->after);
    else
        g_string_append(filter, "1 = 0");
    return ks_query_keep(situation->query, g_string_free(filter, FALSE));
}

static ks_subset subset_of(const ks_situation *situation, const ks_candidate_set *set,
                           ks_strategy strategy)
{
    ks_subset subset = is_merged(set, strategy)
                           ? set->merge
                           : (ks_subset){.condition = set->condition,
                                         .hides_where = set->lookup == KS_BY_INDEX ||
                                                        (set->lookup == KS_BY_KEY &&
                                                         situation->query->keyset.key_indexed)};
    /* Only a list whose candidates are exact has a verdict. */
    subset.is_visible = situation->query->keyset.verdict != NULL;
    return subset;
}

void ks_step_apply(const ks_step *step, const ks_situation *situation, ks_keyset *keyset)
{
    ks_query *query = situation->query;
    if (step->strategy == KS_FILTER) {
        ks_params_set_int(&query->params, "ks_stride", (int64_t)step->stride);
        ks_params_mark_unindexed(&query->params);
    }
    for (size_t k = 0; situation->candidates.sets && k < keyset->n_sources; k++) {
        ks_source *source = &keyset->sources[k];
        if (situation->skipped_to)
            source->where = ks_query_and(query, source->where, situation->skipped_to);
        if (source->required_keys)
            continue;
        ks_subset *subsets = ks_query_keep(query, g_new(ks_subset, count_sets(situation) + 1));
        size_t count = 0;
        for (size_t i = 0; i < count_sets(situation); i++)
            if (applies_to(situation, set_at(situation, i), k))
                subsets[count++] = subset_of(situation, set_at(situation, i), step->strategy);
        if (count == 0 || ks_strategy_is_direct(step->strategy)) {
            source->subsets = subsets;
            source->n_subsets = count;
        } else if (step->strategy == KS_FILTER) {
            source->filter = filter_of(situation, k, step->stride);
        }
    }
}
