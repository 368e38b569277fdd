#include "api/declared/search/request.h"

bool ks_search_apply(ks_query *query, const ks_plan *plan, const ks_sort *sort)
{
    query->uses_text_index |= plan->uses_text_index || sort->has_relative_rank;
    query->sorts_all_rows = sort->is_ranked || query->uses_text_index;
    if (!query->sorts_all_rows)
        return false;
    query->has_relative_rank = sort->has_relative_rank;
    /* A count or an export must not miss a row. */
    if (sort->is_approximate && query->request->route == KS_ROUTE_PAGE)
        query->approximate_order = sort->distance;

    ks_keyset *keyset = &query->keyset;
    keyset->key_indexed &= !query->uses_text_index;
    for (size_t i = 0; i < keyset->n_sources; i++)
        keyset->sources[i].is_read_once = true;
    return true;
}
