/*
 * A batch's signature stays the same for as long as the schema under its statement does. It joins
 * what the driver saw with the values of the keyset's *probes*, which are extra columns:
 *
 *     Postgres    a probe gives the time at which the statement was parsed, which DDL repeats
 *     PgBouncer   each run is parsed anew and describes its types; a probe reads the catalog if the
 *                 batch relies on more than that, such as a collation or NOT NULL
 *     MySQL, DM8  each result describes its columns, and probes add the columns that filters read
 *     SQLite      the driver counts how often the statement was compiled
 */
#pragma once

#include "db/sql/keyset.h"

/* This stands in for the signature of work that failed. It is never taken as known. */
enum { KS_SIGNATURE_OF_FAILURE = 1 };

/* Leaves the keyset's optional probe out of the batch after `from`, unless that needs it. */
void ks_batch_choose_probes(ks_keyset *keyset, const ks_dialect *dialect, const ks_position *from);

/*
 * Returns 0 if the batch cannot show whether the schema has changed. `from` is the position after
 * which it was read, and `is_full` says that it reached its limit.
 */
uint64_t ks_batch_signature(const ks_keyset *keyset, const ks_layout *layout,
                            const ks_position *from, const ks_rows *batch, bool is_full);
