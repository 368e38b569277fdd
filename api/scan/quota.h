/*
 * Without quotas, a union reads a whole batch from each of its sources to give one batch in all.
 * Once a walk has shown each source's share of the rows, the source gets a *quota*: a LIMIT of its
 * share and a margin. The only state is in the keyset and in hints, so any thread may call this.
 */
#pragma once

#include "api/scan/hints.h"

/* Sets the sources' quotas for a batch of `limit` rows. */
void ks_quotas_assign(ks_keyset *keyset, const ks_digest *walk, size_t limit);

/*
 * Removes the quotas, and remembers the sources' shares of the batch. Rows may be missing after one
 * that used up a quota. So this returns the number of rows up to and including the first such row,
 * or SIZE_MAX if no quota was used up.
 */
size_t ks_quotas_finish(ks_keyset *keyset, const ks_digest *walk, const ks_layout *layout,
                        const ks_rows *batch);
