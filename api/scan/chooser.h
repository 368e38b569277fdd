/*
 * Chooses the strategy for each batch of a page. The share of rows that a caller sees does not say
 * where those rows lie, so an estimate can be far off. The chooser therefore spends no more on one
 * kind of strategy than the other is known to cost, and then switches. That keeps a page within a
 * small factor of the best strategy for it.
 *
 * A chooser belongs to one scan. The query owns what it allocates.
 */
#pragma once

#include "api/scan/batch_size.h"
#include "api/scan/hints.h"
#include "api/scan/strategy.h"

typedef struct {
    ks_situation situation;
    const ks_digest *walk;
    ks_listing listing;
    size_t failed_cap; /* The last cap that the caller's candidates exceeded. */
    bool is_count_whole;

    /* Each of these has one entry for the strategies that pass rows, and one for the direct ones.
     */
    ks_batch_sizer sizers[2];
    double spent[2];
    size_t visible_before_batch;

    unsigned n_batches[KS_STRATEGY_COUNT];
    bool is_ruled_out[KS_STRATEGY_COUNT];
    bool was_direct; /* The last batch went directly to the candidates. */
} ks_chooser;

/* `walk` identifies the hints that the walk's pages share. It must outlive the chooser. */
ks_chooser ks_chooser_start(ks_query *query, const ks_digest *walk);

/*
 * Chooses how to find `needed` more visible rows, when at most `budget` more rows may be read. The
 * step's limit is 0 if the caller can see no row at all.
 */
bool ks_chooser_next(ks_chooser *chooser, size_t needed, size_t budget, ks_step *step,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Says that the step's statement is larger than the database takes. */
void ks_chooser_rule_out(ks_chooser *chooser, const ks_step *step);

/* Says that a step's statement has run, and then what the check said of each row that it gave. */
void ks_chooser_count_batch(ks_chooser *chooser, const ks_step *step);
static inline void ks_chooser_count_row(ks_chooser *chooser, const ks_step *step, bool is_visible)
{
    ks_batch_sizer_count(&chooser->sizers[ks_strategy_is_direct(step->strategy)], is_visible,
                         is_visible ? 1 : step->stride);
}

/* Leaves hints for the walk's next page. */
void ks_chooser_finish(const ks_chooser *chooser);
