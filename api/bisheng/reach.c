#include "api/bisheng/reach.h"

#include "api/shortlist.h"

/* How many rows of an index are passed over in the time that one key is looked up. */
enum { INT_LOOKUP = 6, TEXT_LOOKUP = 12 };

typedef struct {
    GPtrArray *ids;
    size_t population; /* about how many rows there are, in reach or not */
    bool by_key;
} selection;

static bool select_ids(ks_query *query, const ks_reach *reach, size_t room, selection *chosen)
{
    ks_access *access = ks_call_of(query)->access;
    chosen->ids = ks_query_own(query, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    for (ks_resource resource = 0; resource < KS_RESOURCE_COUNT; resource++) {
        if (!(reach->resources & 1U << resource))
            continue;
        if (!ks_access_candidates(access, resource, true, room, chosen->ids))
            return false;
        chosen->population += ks_access_population(access, resource);
    }
    return true;
}

/* The more rows are chosen, the sooner a pass has met a page of them; but a search meets few. */
static bool prefers_lookups(const ks_query *query, const selection *chosen, ks_type type)
{
    const ks_keyset *keyset = &query->keyset;
    size_t count = chosen->ids->len, lookup = type == KS_INT ? INT_LOOKUP : TEXT_LOOKUP;
    return query->is_search || !ks_db_dialect(query->session.db)->force_index ||
           !keyset->sources[keyset->n_sources - 1].index ||
           count * count * lookup <= (query->page_size + 1) * chosen->population;
}

/* If the caller's own rows are too many to look up, nothing is. */
static bool add_own(ks_query *query, size_t cap, selection *all, const char *sql, GError **error)
{
    const ks_rows *own = ks_call_select_few(query, sql, cap, error);
    if (!own)
        return false;
    for (size_t i = 0; own->count <= cap && i < own->count; i++) {
        ks_row row = ks_rows_at(own, i);
        selection *chosen = &all[ks_value_int(&row[1])];
        if (chosen->by_key)
            g_ptr_array_add(chosen->ids, (void *)row->text);
    }
    for (size_t i = 0; i < KS_MAX_REACHES; i++)
        all[i].by_key &= own->count <= cap;
    return true;
}

static void limit_sources(ks_query *query, unsigned ranks, const selection *chosen, ks_type type)
{
    const char *condition =
        chosen->by_key
            ? ks_query_one_of(query, "id", type, chosen->ids)
            : ks_query_keep(query, g_strconcat(ks_query_sieve(query, "id", type, chosen->ids),
                                               " OR user_id = :me", NULL));
    for (size_t i = 0; i < query->keyset.n_sources; i++) {
        ks_source *source = &query->keyset.sources[i];
        if (ranks & 1U << source->rank && !source->by_key)
            (chosen->by_key ? ks_query_by_key : ks_query_pass_over)(query, source, condition);
    }
}

bool ks_reach_shortlist(ks_query *query, size_t cap, const ks_reach *reaches, size_t count,
                        ks_type id_type, const char *own_sql, GError **error)
{
    selection all[KS_MAX_REACHES] = {0};
    size_t room = ks_query_sieve_cap(query, cap), lookups = 0;
    bool needs_own = false;
    for (size_t i = 0; i < count; i++) {
        if (!select_ids(query, &reaches[i], room, &all[i]))
            return true;
        size_t found = all[i].ids->len;
        all[i].by_key = lookups + found <= cap && prefers_lookups(query, &all[i], id_type);
        room -= found;
        lookups += all[i].by_key ? found : 0;
        needs_own |= all[i].by_key;
    }
    if (needs_own && !add_own(query, cap, all, own_sql, error))
        return false;

    for (size_t i = 0; i < count; i++)
        limit_sources(query, reaches[i].ranks, &all[i], id_type);
    query->is_shortlisted = true;
    return true;
}
