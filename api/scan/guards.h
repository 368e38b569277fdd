/*
 * A seek continues strictly after a position. So it would lose a second row at that position, and
 * it would never end if the database gave the position's own row again. These checks turn both into
 * errors. They keep no state.
 */
#pragma once

#include "api/list.h"

/* Fails if a batch that was read after `from` holds the row at `from`. */
bool ks_guard_progress(const ks_keyset *keyset, const ks_layout *layout, const ks_position *from,
                       const ks_rows *batch, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Fails if a seek after `last` would pass over another row at that position. `next` is the next row
 * that matters, or NULL if it has not been read. This runs a statement only if neither the catalog
 * nor the two rows' values settle the question.
 */
bool ks_guard_no_tie(ks_query *query, const ks_position *last, const ks_position *next,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * A row comes once for each subset that holds it, so this keeps only the first of each run. It
 * fails if such a run is really two rows.
 */
bool ks_guard_drop_repeats(ks_query *query, const ks_layout *layout, ks_rows *batch,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;
