#include "api/scan/quota.h"

#include <math.h>

/* The hint has a byte for the share of each rank. */
enum { RANKS = 4, FULL_SHARE = UINT8_MAX };

/* A quota is a whole number of eighths, since each LIMIT is a prepared statement of its own. */
enum { EIGHTHS = 8 };

static double share_in(uint32_t shares, int rank)
{
    g_assert(rank >= 0 && rank < RANKS);
    return (double)(shares >> 8 * rank & FULL_SHARE) / FULL_SHARE;
}

/*
 * Returns the term that holds a row's rank, or -1 if there is none or a rank does not fit the hint.
 */
static int find_rank_term(const ks_keyset *keyset)
{
    for (size_t i = 0; i < keyset->n_sources; i++)
        if (keyset->sources[i].rank >= RANKS)
            return -1;
    for (size_t i = 0; i < keyset->n_terms; i++)
        if (!keyset->terms[i].sql)
            return (int)i;
    return -1;
}

void ks_quotas_assign(ks_keyset *keyset, const ks_digest *walk, size_t limit)
{
    uint32_t shares = find_rank_term(keyset) < 0 ? 0 : ks_hint_load(walk, KS_HINT_SOURCE_SHARES);
    for (size_t i = 0; shares && i < keyset->n_sources; i++) {
        ks_source *source = &keyset->sources[i];
        double share = share_in(shares, source->rank);
        double margin = 2 * sqrt(share * (1 - share) / (double)limit);
        size_t eighths = (size_t)((share + margin) * EIGHTHS) + 1;
        source->quota = eighths < EIGHTHS && !source->by_key ? limit * eighths / EIGHTHS + 1 : 0;
    }
}

static void remember_shares(const ks_digest *walk, const size_t counts[RANKS], size_t total)
{
    uint32_t old = ks_hint_load(walk, KS_HINT_SOURCE_SHARES), shares = 0;
    for (int rank = 0; rank < RANKS; rank++) {
        double share = (double)counts[rank] / (double)total;
        share = old ? 0.25 * share + 0.75 * share_in(old, rank) : share;
        shares |= (uint32_t)lround(share * FULL_SHARE) << 8 * rank;
    }
    ks_hint_store(walk, KS_HINT_SOURCE_SHARES, shares);
}

size_t ks_quotas_finish(ks_keyset *keyset, const ks_digest *walk, const ks_layout *layout,
                        const ks_rows *batch)
{
    int term = find_rank_term(keyset);
    if (term < 0)
        return SIZE_MAX;
    size_t quotas[RANKS] = {0}, counts[RANKS] = {0};
    for (ks_source *source = keyset->sources; source < keyset->sources + keyset->n_sources;
         source++) {
        quotas[source->rank] = MAX(quotas[source->rank], source->quota);
        source->quota = 0;
    }

    size_t total = 0;
    bool is_used_up = false;
    while (total < batch->count && !is_used_up) {
        ks_row row = ks_rows_at(batch, total++);
        size_t rank = (size_t)ks_value_int(&row[layout->term_at[term]]) % RANKS;
        is_used_up = ++counts[rank] == quotas[rank];
    }
    if (total)
        remember_shares(walk, counts, total);
    return is_used_up ? total : SIZE_MAX;
}
