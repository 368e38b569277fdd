/*
 * A union reads a whole batch from each of its sources, to give one batch in all. Once it is known
 * how the ranks are mixed, each source is given a quota: its share, and a margin.
 */
#pragma once

#include "api/scan/hints.h"

/* Sets the sources' quotas for a batch of `limit` rows. */
void ks_quotas_assign(ks_keyset *keyset, const ks_digest *walk, size_t limit);

/*
 * Lifts the quotas, and remembers the batch's mix. Returns how many of its rows are sure to have
 * none missing between them: those up to the one that used up a quota, or SIZE_MAX if none did.
 */
size_t ks_quotas_finish(ks_keyset *keyset, const ks_digest *walk, const ks_layout *layout,
                        const ks_rows *batch);
