#include "api/scan/chooser.h"

#include <math.h>

#include "api/scan/forced.h"

enum { PASSING, DIRECT };

enum {
    MAX_CANDIDATES = 1 << 18,
    /* This many candidates are listed so quickly that it is tried before anything is known. */
    FEW_CANDIDATES = 64,
    MANY_CANDIDATES = 1024,
    /* A cap grows this many times before it is tried again, which bounds the work that is lost. */
    CAP_GROWTH = 4,
    MAX_FILTERED_ENTRIES = 1 << 19,
    /* Among hidden rows, a batch may cost one part in this many of a direct strategy. */
    GAP_SHARE = 4,
    /* A direct strategy is cheap if it costs less than this many first batches. */
    CHEAP_FACTOR = 4,
    /* A hint is an integer, so a ratio is stored in these units. */
    HINT_UNITS = 256,
    /* Listing, looking up or checking this many rows costs little beside a sort of all rows. */
    FEW_BESIDE_A_SORT = 4096,
};

/* With nothing known, a direct strategy may cost this many first batches, since it cannot fail. */
static const double CERTAINTY_FACTOR = 2.5;

static const ks_costs *costs_of(const ks_chooser *chooser)
{
    return &ks_db_dialect(chooser->situation.query->session.db)->costs;
}

static bool has_candidates_to_list(const ks_query *query)
{
    for (size_t i = 0; query->list->hooks->candidates && i < query->keyset.n_sources; i++)
        if (!query->keyset.sources[i].required_keys)
            return true;
    return false;
}

ks_chooser ks_chooser_start(ks_query *query, const ks_digest *walk)
{
    return (ks_chooser){
        .situation = {.query = query, .counted_rows = ks_hint_load(walk, KS_HINT_COUNTED_ROWS)},
        .walk = walk,
        .failed_cap = ks_hint_load(walk, KS_HINT_FAILED_CAP),
        .listing = has_candidates_to_list(query) ? KS_TOO_MANY : KS_UNLISTABLE,
        .sizers = {[PASSING] = {.remembered = (double)ks_hint_load(walk, KS_HINT_ROWS_PER_MATCH) /
                                              HINT_UNITS},
                   [DIRECT] = {.remembered = 1}},
        .is_ruled_out = {[KS_LOOKUP] = query->uses_text_index,
                         [KS_MERGE] = query->uses_text_index,
                         [KS_SKIP] = query->uses_text_index},
    };
}

static bool list_candidates(ks_chooser *chooser, size_t cap, GError **error)
{
    ks_query *query = chooser->situation.query;
    cap = MIN(cap, MAX_CANDIDATES);
    if (chooser->listing != KS_TOO_MANY || cap <= chooser->failed_cap ||
        cap < MIN(CAP_GROWTH * chooser->failed_cap, MAX_CANDIDATES))
        return true;
    ks_candidates candidates = {
        .sets = ks_query_own(query, g_array_new(FALSE, FALSE, sizeof(ks_candidate_set)),
                             (GDestroyNotify)g_array_unref)};
    if (!query->list->hooks->candidates(query, cap, &candidates, &chooser->listing, error))
        return false;
    chooser->failed_cap = cap;
    if (chooser->listing == KS_LISTED)
        chooser->situation.candidates = candidates;
    return true;
}

/* Returns how many of a filter's rows should be samples. A large batch needs a smaller share. */
static size_t count_samples(size_t needed)
{
    return MIN(needed, 64 + needed / 16);
}

/* Returns how many candidates could be of use in place of `scan`, or 0 if it is cheap enough. */
static size_t useful_cap(const ks_chooser *chooser, const ks_step *scan, size_t needed)
{
    if (!ks_batch_sizer_is_informed(&chooser->sizers[PASSING]))
        return FEW_CANDIDATES;
    /* The best that any strategy could do is to read only the rows that a filter returns. */
    double gain = MAX(scan->cost, chooser->spent[PASSING]) -
                  ks_step_of_scan(&chooser->situation, needed + count_samples(needed)).cost;
    return gain > costs_of(chooser)->statement ? (size_t)(gain / costs_of(chooser)->value) : 0;
}

/* Returns the cheaper of a scan and a filter, each sized to finish the page. */
static ks_step passing_step(const ks_chooser *chooser, const ks_step *scan, size_t needed)
{
    const ks_batch_sizer *sizer = &chooser->sizers[PASSING];
    if (!ks_batch_sizer_is_informed(sizer) || chooser->is_ruled_out[KS_FILTER])
        return *scan;
    /* Candidates that the check rejects use up the limit too, so it grows with each attempt. */
    unsigned doublings = MIN(chooser->n_batches[KS_FILTER] / 2, 8);
    size_t samples = count_samples(needed);
    size_t limit = ks_batch_size_round((needed + samples + 4) << doublings);
    double entries_per_row = ks_batch_sizer_rows_per_match(sizer) * (double)needed / (double)limit;
    double stride = entries_per_row * (double)(needed + samples) / (double)samples;
    ks_step filter = ks_step_of_filter(&chooser->situation, limit, (size_t)MAX(stride, 1) + 1);
    /* Its LIMIT is usually reached well before all the entries that it could pass. */
    filter.cost =
        ks_step_of_filter(&chooser->situation, limit, (size_t)MAX(entries_per_row, 1) + 1).cost;
    return filter.cost < scan->cost ? filter : *scan;
}

/* Shortens a step until it costs at most `allowance`, or until it is as short as it can be. */
static ks_step shorten(const ks_chooser *chooser, ks_step step, double allowance, size_t needed)
{
    const ks_situation *situation = &chooser->situation;
    /* A shorter scan could not be rounded down, and a filter with a shorter stride is a scan. */
    enum { MIN_LIMIT = 16, MIN_STRIDE = 8 };
    if (step.strategy == KS_SCAN) {
        while (step.limit > MAX(4 * needed, MIN_LIMIT) && step.cost > allowance)
            step = ks_step_of_scan(situation, ks_batch_size_round(step.limit * 2 / 3));
        return step;
    }
    step = ks_step_of_filter(situation, step.limit,
                             MIN(step.stride, MAX_FILTERED_ENTRIES / step.limit + 1));
    while (step.stride > MIN_STRIDE && step.cost > allowance)
        step = ks_step_of_filter(situation, step.limit, step.stride * 2 / 3);
    return step;
}

/* Whether the last batch passed only hidden rows. */
static bool is_in_gap(const ks_chooser *chooser)
{
    const ks_batch_sizer *sizer = &chooser->sizers[PASSING];
    return sizer->n_read > 0 && sizer->n_visible == chooser->visible_before_batch;
}

static bool sets_may_overlap(const ks_candidates *candidates)
{
    unsigned sources = 0, shared = 0;
    for (guint i = 0; i < candidates->sets->len; i++) {
        const ks_candidate_set *set = &g_array_index(candidates->sets, ks_candidate_set, i);
        shared |= set->is_rare ? 0 : sources & set->sources;
        sources |= set->is_rare ? 0 : set->sources;
    }
    return shared != 0;
}

static ks_step direct_step(const ks_chooser *chooser, size_t needed)
{
    const ks_situation *situation = &chooser->situation;
    size_t limit = ks_batch_size_expected(&chooser->sizers[DIRECT], needed);
    /* Another batch would repeat all the work, so there is room for rows that two sets share. */
    if (sets_may_overlap(&situation->candidates))
        limit += limit / 2;
    if (limit != situation->query->page_size + 1)
        limit = ks_batch_size_round(limit);
    ks_step skip = ks_step_of_skip(situation);
    /* A skip may lead to just one row, so it is tried only while a merge would still cost more. */
    if (is_in_gap(chooser) && !chooser->is_ruled_out[KS_SKIP] &&
        2 * (skip.cost + chooser->spent[DIRECT]) + chooser->spent[PASSING] <
            ks_step_of_direct(situation, KS_MERGE, limit).cost)
        return skip;
    for (ks_strategy strategy = KS_MERGE; strategy >= KS_LOOKUP; strategy--) {
        ks_step step = ks_step_of_direct(situation, strategy, limit);
        if (chooser->is_ruled_out[strategy] || isinf(step.cost))
            continue;
        if (!chooser->is_count_whole && ks_strategy_needs_count(situation, strategy))
            step.cost += costs_of(chooser)->statement;
        return step;
    }
    return (ks_step){.cost = INFINITY};
}

static bool is_cost_known(const ks_chooser *chooser, const ks_step *direct)
{
    return chooser->is_count_whole ||
           !ks_strategy_needs_count(&chooser->situation, direct->strategy);
}

/* Counts far enough to tell whether the strategy costs more than `price`. */
static bool count_rows(ks_chooser *chooser, ks_strategy strategy, double price, GError **error)
{
    size_t cap = FEW_CANDIDATES;
    while ((double)cap * costs_of(chooser)->key < price && cap < MAX_CANDIDATES)
        cap *= CAP_GROWTH;
    if (!ks_strategy_count_rows(&chooser->situation, strategy, cap, error))
        return false;
    chooser->is_count_whole = chooser->situation.counted_rows < cap || cap == MAX_CANDIDATES;
    return true;
}

static bool choose(ks_chooser *chooser, size_t needed, size_t budget, ks_step *step, GError **error)
{
    const ks_batch_sizer *sizer = &chooser->sizers[PASSING];
    size_t expected = ks_batch_size_expected(sizer, needed);
    bool is_whole_page = expected == chooser->situation.query->page_size + 1;
    ks_step scan = ks_step_of_scan(&chooser->situation,
                                   is_whole_page ? expected : ks_batch_size_round(expected));
    /* The end of the budget would make the page short, so any other strategy is better. */
    bool is_over_budget = scan.limit >= budget;
    if (!list_candidates(chooser, is_over_budget ? SIZE_MAX : useful_cap(chooser, &scan, needed),
                         error))
        return false;
    if (chooser->listing != KS_LISTED) {
        *step = scan;
        return true;
    }

    ks_step passing = passing_step(chooser, &scan, needed);
    double price = passing.limit >= budget             ? INFINITY
                   : ks_batch_sizer_is_informed(sizer) ? MAX(passing.cost, chooser->spent[PASSING])
                                                       : passing.cost * CERTAINTY_FACTOR;
    ks_step direct = direct_step(chooser, needed);
    if (direct.cost < price && !is_cost_known(chooser, &direct)) {
        /* A first batch costs no more than the count, and may well fill the page. */
        if (!ks_batch_sizer_is_informed(sizer) && !isinf(price)) {
            *step = scan;
            return true;
        }
        if (!count_rows(chooser, direct.strategy, price, error))
            return false;
        direct = direct_step(chooser, needed);
    }
    if (MAX(direct.cost, chooser->spent[DIRECT]) < price) {
        *step = direct;
        return true;
    }
    double allowance = is_cost_known(chooser, &direct) ? direct.cost : INFINITY;
    *step =
        shorten(chooser, passing, is_in_gap(chooser) ? allowance / GAP_SHARE : allowance, needed);
    return true;
}

/* Whether the candidates are so few rows that finding them beats testing every row. */
static bool prefers_lookup(ks_chooser *chooser, bool *answer, GError **error)
{
    const ks_situation *situation = &chooser->situation;
    ks_step lookup = ks_step_of_direct(situation, KS_LOOKUP, 1);
    *answer = !chooser->is_ruled_out[KS_LOOKUP] && !isinf(lookup.cost);
    if (*answer && !is_cost_known(chooser, &lookup)) {
        if (!count_rows(chooser, KS_LOOKUP, FEW_BESIDE_A_SORT * costs_of(chooser)->key, error))
            return false;
        *answer = chooser->is_count_whole;
    }
    return true;
}

/* A short batch costs as much as a long one here, so the aim is to need only one. */
static bool choose_for_sorting(ks_chooser *chooser, size_t needed, unsigned n_batches,
                               ks_step *step, GError **error)
{
    const ks_situation *situation = &chooser->situation;
    size_t expected = ks_batch_size_expected(&chooser->sizers[PASSING], needed);
    bool is_sparse = n_batches > 0 || expected > FEW_BESIDE_A_SORT / 2;
    bool looks_up = false;
    if (!list_candidates(chooser, is_sparse ? SIZE_MAX : FEW_BESIDE_A_SORT, error) ||
        (chooser->listing == KS_LISTED && !prefers_lookup(chooser, &looks_up, error)))
        return false;

    size_t factor = (size_t)2 << MIN(2 * n_batches, 16);
    size_t limit = ks_batch_size_round(factor * needed);
    *step = looks_up ? ks_step_of_direct(situation, KS_LOOKUP, limit)
                     : ks_step_of_filter(situation, limit, 1);
    if (isinf(step->cost) || chooser->is_ruled_out[step->strategy])
        *step = ks_step_of_scan(situation, ks_batch_size_round(factor * expected));
    /* Fetching the page's rows by key would search the index again for each of them. */
    if (situation->query->uses_text_index)
        step->prefers_narrow &= step->limit > FEW_BESIDE_A_SORT / 2 + 2 * needed;
    return true;
}

/* Takes the strategy that a test asks for, if it can be used. */
static bool force(ks_chooser *chooser, const ks_forced_step *forced, ks_step *step, GError **error)
{
    if (!list_candidates(chooser, SIZE_MAX, error))
        return false;
    const ks_situation *situation = &chooser->situation;
    *step = forced->strategy == KS_FILTER
                ? ks_step_of_filter(situation, forced->limit, forced->limit)
            : forced->strategy == KS_SKIP ? ks_step_of_skip(situation)
            : ks_strategy_is_direct(forced->strategy)
                ? ks_step_of_direct(situation, forced->strategy, forced->limit)
                : (ks_step){.cost = INFINITY};
    /* A skip reads no row, so a run of them would never end. */
    bool repeats_skip = step->strategy == KS_SKIP && chooser->n_batches[KS_SKIP] > 0;
    if (isinf(step->cost) || chooser->is_ruled_out[step->strategy] || repeats_skip)
        *step = ks_step_of_scan(situation, forced->limit);
    return true;
}

static bool has_no_candidates(const ks_chooser *chooser)
{
    return chooser->listing == KS_LISTED && chooser->situation.candidates.sets->len == 0;
}

bool ks_chooser_next(ks_chooser *chooser, size_t needed, size_t budget, ks_step *step,
                     GError **error)
{
    ks_query *query = chooser->situation.query;
    if (!query->is_filtered) {
        *step = (ks_step){.strategy = KS_SCAN, .limit = needed, .stride = 1};
        return true;
    }
    unsigned n_batches = 0;
    for (ks_strategy strategy = 0; strategy < KS_STRATEGY_COUNT; strategy++)
        n_batches += chooser->n_batches[strategy];
    ks_forced_step forced;
    if (ks_forced_step_at(n_batches, &forced) ? !force(chooser, &forced, step, error)
        : query->sorts_all_rows ? !choose_for_sorting(chooser, needed, n_batches, step, error)
                                : !choose(chooser, needed, budget, step, error))
        return false;
    step->limit = has_no_candidates(chooser) ? 0 : MIN(step->limit, budget);
    return true;
}

void ks_chooser_rule_out(ks_chooser *chooser, const ks_step *step)
{
    g_assert(step->strategy != KS_SCAN);
    chooser->is_ruled_out[step->strategy] = true;
    chooser->is_count_whole = false;
}

void ks_chooser_count_batch(ks_chooser *chooser, const ks_step *step)
{
    chooser->was_direct = ks_strategy_is_direct(step->strategy);
    chooser->spent[chooser->was_direct] += step->cost;
    chooser->n_batches[step->strategy]++;
    /* The rows beyond a skip may be dense, whatever those before it were. */
    if (step->strategy == KS_SKIP)
        chooser->sizers[PASSING] = (ks_batch_sizer){0};
    chooser->visible_before_batch = chooser->sizers[PASSING].n_visible;
}

/* Returns the cap of a listing that the page had no use for, so that the next does not repeat it.
 */
static uint32_t wasted_cap(const ks_chooser *chooser)
{
    for (ks_strategy strategy = KS_FILTER; strategy < KS_STRATEGY_COUNT; strategy++)
        if (chooser->n_batches[strategy])
            return 0;
    const GArray *sets = chooser->situation.candidates.sets;
    size_t listed = sets ? 0 : chooser->failed_cap;
    for (guint i = 0; sets && i < sets->len; i++)
        listed += g_array_index(sets, ks_candidate_set, i).n_values;
    /* A small listing costs little, and the largest must always remain possible. */
    bool is_worth_noting =
        listed > MANY_CANDIDATES && chooser->failed_cap < MAX_CANDIDATES / CAP_GROWTH;
    return is_worth_noting && !chooser->situation.query->sorts_all_rows
               ? (uint32_t)chooser->failed_cap
               : 0;
}

/*
 * A direct strategy does not show whether the visible rows have become dense. So unless it is
 * cheap, the next page starts anew with a short scan.
 */
void ks_chooser_finish(const ks_chooser *chooser)
{
    const ks_query *query = chooser->situation.query;
    const ks_batch_sizer *sizer = &chooser->sizers[PASSING];
    if (!query->is_filtered)
        return;
    double rows_per_match = ks_batch_sizer_outlook(sizer);
    if (chooser->was_direct) {
        double first_batch = ks_step_of_scan(&chooser->situation, 2 * query->page_size).cost;
        bool is_cheap = chooser->spent[DIRECT] < CHEAP_FACTOR * first_batch;
        rows_per_match = is_cheap && ks_batch_sizer_is_informed(sizer)
                             ? ks_batch_sizer_rows_per_match(sizer)
                             : 0;
    }
    /* The next page should list these candidates at once, instead of sorting all rows first. */
    if (query->sorts_all_rows && chooser->listing == KS_LISTED)
        rows_per_match = chooser->failed_cap > FEW_BESIDE_A_SORT ? FEW_BESIDE_A_SORT : 0;
    ks_hint_store(chooser->walk, KS_HINT_ROWS_PER_MATCH,
                  (uint32_t)MIN(rows_per_match * HINT_UNITS, UINT32_MAX));
    ks_hint_store(chooser->walk, KS_HINT_FAILED_CAP, wasted_cap(chooser));
    if (chooser->listing == KS_LISTED)
        ks_hint_store(chooser->walk, KS_HINT_COUNTED_ROWS,
                      chooser->was_direct ? 0 : (uint32_t)chooser->situation.counted_rows);
}
