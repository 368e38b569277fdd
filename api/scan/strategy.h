/*
 * The ways to read a batch. This module sets a keyset up for each, and estimates what it
 * costs. All give the same visible rows in the same order.
 *
 *     scan     reads every row, in the order of the sort
 *     filter   passes over the same index, but the database returns only the candidates
 *     lookup   finds all the candidates by their keys or by an index, and sorts them
 *     merge    seeks once for each value of a set, such as each folder, and merges the results
 *
 * The first two cost more the more rows they *pass*, which is not known beforehand. The last two go
 * *directly* to the candidates, at a cost that is known. Costs are in microseconds.
 *
 * Where a merge needs a SELECT for each value, it is costly. There, a *skip* finds only where the
 * next candidate lies. It reads no row, and the other strategies go on from that place.
 *
 * A filter alone could pass the whole table in one statement. So it also lets one hidden row in
 * every `stride` through, at random. These *samples* count towards the LIMIT, which thus bounds the
 * work, and they show how far the statement has come.
 */
#pragma once

#include "api/scan/candidates.h"

typedef enum { KS_SCAN, KS_FILTER, KS_LOOKUP, KS_MERGE, KS_SKIP, KS_STRATEGY_COUNT } ks_strategy;

extern const char *const ks_strategy_names[KS_STRATEGY_COUNT + 1];

static inline bool ks_strategy_is_direct(ks_strategy strategy)
{
    return strategy >= KS_LOOKUP;
}

/* How one batch is read. */
typedef struct {
    ks_strategy strategy;
    size_t limit;
    size_t stride; /* This is 1 unless the strategy is a filter. */
    bool prefers_narrow;
    double cost; /* This is infinite if the strategy cannot be used. */
} ks_step;

/* What the costs depend on. */
typedef struct {
    ks_query *query;
    ks_candidates candidates; /* It has no `sets` until they have been listed. */
    const char *skipped_to; /* No candidate comes before the rows that meet this. It may be NULL. */
    size_t counted_rows;    /* The result of ks_strategy_count_rows(). */
} ks_situation;

/* Each of these describes a step and its cost. */
ks_step ks_step_of_scan(const ks_situation *situation, size_t limit);
ks_step ks_step_of_filter(const ks_situation *situation, size_t limit, size_t stride);
ks_step ks_step_of_direct(const ks_situation *situation, ks_strategy strategy, size_t limit);
ks_step ks_step_of_skip(const ks_situation *situation);

/* Whether a direct strategy would look up sets whose number of rows only the database knows. */
bool ks_strategy_needs_count(const ks_situation *situation, ks_strategy strategy);

/* Counts the rows of those sets, but no more than `cap` of each. */
bool ks_strategy_count_rows(ks_situation *situation, ks_strategy strategy, size_t cap,
                            GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Changes a copy of the query's keyset, so that it reads as the step says. */
void ks_step_apply(const ks_step *step, const ks_situation *situation, ks_keyset *keyset);

/* Takes the value that a skip's statement gave, which is not NULL. */
void ks_strategy_skip_to(ks_situation *situation, const ks_value *value, bool backward);
