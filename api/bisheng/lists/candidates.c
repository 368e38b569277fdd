#include "api/bisheng/lists/candidates.h"

#include "api/scan/candidates.h"

/*
 * Candidates are either looked up by key, or found by a filter during an index scan. A scan skips
 * this many rows in the time that one key is looked up.
 */
enum { INT_LOOKUP_COST = 6, TEXT_LOOKUP_COST = 12 };

/* A scan may read the whole index. It is chosen only if that costs at most 20 times the lookups. */
enum { MAX_SCAN_COST = 20 };

typedef struct {
    GPtrArray *ids;
    size_t row_count; /* This estimates all the rows of the group, candidates or not. */
    bool by_key;
} group_candidates;

static bool select_ids(ks_query *query, const ks_candidate_group *group, size_t room,
                       group_candidates *chosen)
{
    ks_access *access = ks_bisheng_call_of(query)->access;
    chosen->ids = ks_query_own(query, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    for (ks_resource resource = 0; resource < KS_RESOURCE_COUNT; resource++) {
        if (!(group->resources & 1U << resource))
            continue;
        if (!ks_access_candidates(access, resource, true, room, chosen->ids))
            return false;
        chosen->row_count += ks_access_row_count(access, resource);
    }
    return true;
}

static size_t cost_of_lookups(const group_candidates *chosen, ks_type type)
{
    return (size_t)chosen->ids->len * (type == KS_INT ? INT_LOOKUP_COST : TEXT_LOOKUP_COST);
}

/* With more candidates a scan fills its page sooner, unless a search rejects most of them. */
static bool prefers_lookups(const ks_query *query, const group_candidates *chosen, ks_type type)
{
    const ks_keyset *keyset = &query->keyset;
    return query->is_search || !ks_db_dialect(query->session.db)->force_index ||
           !keyset->sources[keyset->n_sources - 1].index ||
           cost_of_lookups(chosen, type) * chosen->ids->len <=
               (query->page_size + 1) * chosen->row_count;
}

static void add_own(group_candidates *all, const ks_rows *own)
{
    for (size_t i = 0; i < own->count; i++) {
        ks_row row = ks_rows_at(own, i);
        group_candidates *chosen = &all[ks_value_int(&row[1]) != 0];
        if (chosen->by_key)
            g_ptr_array_add(chosen->ids, (void *)row->text);
    }
}

static void limit_sources(ks_query *query, unsigned ranks, const group_candidates *chosen,
                          ks_type type)
{
    const char *condition =
        chosen->by_key
            ? ks_query_one_of(query, "id", type, chosen->ids)
            : ks_query_keep(query,
                            g_strconcat(ks_query_index_filter(query, "id", type, chosen->ids),
                                        " OR user_id = :me", NULL));
    for (size_t i = 0; i < query->keyset.n_sources; i++) {
        ks_source *source = &query->keyset.sources[i];
        if (ranks & 1U << source->rank && !source->by_key)
            (chosen->by_key ? ks_query_look_up_candidates : ks_query_filter_in_index)(query, source,
                                                                                      condition);
    }
}

bool ks_bisheng_use_candidates(ks_query *query, size_t cap, const ks_candidate_group *groups,
                               size_t count, ks_type id_type, const char *own_sql, GError **error)
{
    g_assert(count <= KS_MAX_CANDIDATE_GROUPS);
    group_candidates all[KS_MAX_CANDIDATE_GROUPS] = {0};
    size_t room = ks_query_index_filter_cap(query, cap), lookups = 0;
    bool needs_own = false;
    for (size_t i = 0; i < count; i++) {
        group_candidates *chosen = &all[i];
        if (!select_ids(query, &groups[i], room, chosen))
            return true;
        bool fits = lookups + chosen->ids->len <= cap;
        bool may_scan = chosen->row_count <= MAX_SCAN_COST * cost_of_lookups(chosen, id_type);
        if (!fits && !may_scan)
            return true;
        chosen->by_key = fits && (!may_scan || prefers_lookups(query, chosen, id_type));
        room -= chosen->ids->len;
        lookups += chosen->by_key ? chosen->ids->len : 0;
        needs_own |= chosen->by_key;
    }
    if (needs_own) {
        const ks_rows *own = ks_bisheng_call_select_few(query, own_sql, cap, error);
        if (!own || own->count > cap)
            return own != NULL;
        add_own(all, own);
    }

    for (size_t i = 0; i < count; i++)
        limit_sources(query, groups[i].ranks, &all[i], id_type);
    query->uses_candidates = true;
    return true;
}
