#include "api/permission/evaluator/candidate_cache.h"

#include "api/permission/evaluator/reverse_walk.h"
#include "api/permission/index/cycles.h"

/* Each try at a list costs a walk, so the next must be allowed this many times more. */
enum { GROWTH = 4, FIRST_CAP = 128 };

typedef struct {
    GHashTable *nodes; /* This is NULL until a walk has succeeded. */
    size_t failed_cap; /* This is SIZE_MAX if no list may be used. */
    size_t goals;      /* The evaluator has begun this many goals of the relation. */
} entry;

struct ks_candidate_cache {
    const ks_overlay *overlay;
    GHashTable *entries; /* The keys are relations. */
};

static void entry_free(gpointer data)
{
    g_clear_pointer(&((entry *)data)->nodes, g_hash_table_unref);
    g_free(data);
}

ks_candidate_cache *ks_candidate_cache_new(const ks_overlay *overlay)
{
    ks_candidate_cache *cache = g_new(ks_candidate_cache, 1);
    *cache = (ks_candidate_cache){overlay, g_hash_table_new_full(NULL, NULL, NULL, entry_free)};
    return cache;
}

void ks_candidate_cache_free(ks_candidate_cache *cache)
{
    g_hash_table_unref(cache->entries);
    g_free(cache);
}

static entry *entry_for(ks_candidate_cache *cache, const ks_relation *relation)
{
    entry *known = g_hash_table_lookup(cache->entries, relation);
    if (known)
        return known;
    known = g_new0(entry, 1);
    if (ks_cycle_can_deny(cache->overlay->graph->model, relation, cache->overlay->user.form))
        known->failed_cap = SIZE_MAX;
    g_hash_table_insert(cache->entries, (gpointer)relation, known);
    return known;
}

static void try_to_list(const ks_overlay *overlay, const ks_relation *relation, size_t cap,
                        entry *known)
{
    if (known->nodes || cap < FIRST_CAP || cap / GROWTH < known->failed_cap)
        return;
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(ks_node));
    if (ks_reverse_walk(overlay, &(ks_graph_question){.relation = relation}, cap, &found) !=
        KS_LISTED) {
        known->failed_cap = cap;
        return;
    }
    known->nodes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < found->len; i++)
        g_hash_table_add(known->nodes, GUINT_TO_POINTER(g_array_index(found, ks_node, i)));
}

GHashTable *ks_candidate_cache_get(ks_candidate_cache *cache, const ks_relation *relation,
                                   size_t cap)
{
    entry *known = entry_for(cache, relation);
    try_to_list(cache->overlay, relation, cap, known);
    return known->nodes && g_hash_table_size(known->nodes) <= cap ? known->nodes : NULL;
}

bool ks_candidate_cache_excludes(ks_candidate_cache *cache, const ks_relation *relation,
                                 ks_node object)
{
    entry *known = entry_for(cache, relation);
    try_to_list(cache->overlay, relation, ++known->goals, known);
    return known->nodes && !g_hash_table_contains(known->nodes, GUINT_TO_POINTER(object));
}
