#include "api/bisheng/lists/candidates.h"

#include <string.h>

void ks_bisheng_add_candidates(ks_query *query, ks_candidates *candidates, const GPtrArray *ids,
                               ks_type id_type, unsigned sources)
{
    if (!sources)
        return;
    g_autofree ks_value *values = g_new(ks_value, ids->len);
    ks_value_list list = {.values = values,
                          .column = "id",
                          .from = query->keyset.sources[g_bit_nth_lsf(sources, -1)].from};
    for (guint i = 0; i < ids->len; i++) {
        /* A tuple may name any id, and one that the column cannot hold would fail the statement. */
        values[list.count] = (ks_value){ids->pdata[i], strlen(ids->pdata[i]), id_type};
        list.count += ks_value_is_well_formed(&values[list.count]);
    }
    ks_candidates_add(candidates,
                      (ks_candidate_set){.condition = "user_id = :me", .lookup = KS_BY_INDEX},
                      sources);
    if (list.count)
        ks_candidates_add(candidates, ks_candidate_set_of(query, &list, KS_BY_KEY, NULL), sources);
}

static unsigned sources_of(const ks_keyset *keyset, const ks_candidate_group *group)
{
    unsigned sources = 0;
    for (size_t i = 0; i < keyset->n_sources; i++)
        sources |= (group->ranks >> keyset->sources[i].rank & 1) << i;
    return sources;
}

ks_listing ks_bisheng_list_candidates(ks_query *query, size_t cap, const ks_candidate_group *groups,
                                      size_t count, ks_type id_type, ks_candidates *candidates)
{
    const ks_bisheng_call *call = ks_bisheng_call_of(query);
    for (const ks_candidate_group *group = groups; group < groups + count; group++) {
        unsigned sources = sources_of(&query->keyset, group);
        g_autoptr(GPtrArray) ids = g_ptr_array_new();
        for (ks_resource resource = 0; sources && resource < KS_RESOURCE_COUNT; resource++)
            if (group->resources & 1U << resource &&
                !ks_access_candidates(call->access, resource, call->app_right, true, cap, ids))
                return KS_TOO_MANY;
        ks_bisheng_add_candidates(query, candidates, ids, id_type, sources);
        cap -= ids->len;
    }
    return KS_LISTED;
}
