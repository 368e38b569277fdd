#include "api/permission/sync/spellings.h"

#include "api/permission/index/graph_internal.h"

/*
 * Only ASCII letters and digits are kept. That takes more texts for equal than a collation does,
 * which is harmless, because the source is then asked about each match.
 */
static void append_folded(GString *key, const char *text)
{
    g_autofree char *converted = g_str_is_ascii(text) ? NULL : g_str_to_ascii(text, "C");
    for (const char *at = converted ? converted : text; *at; at++)
        if (g_ascii_isalnum(*at))
            g_string_append_c(key, g_ascii_tolower(*at));
    g_string_append_c(key, ' ');
}

static char *key_of(const ks_tuple_text *tuple)
{
    GString *key = g_string_sized_new(100);
    append_folded(key, tuple->user);
    append_folded(key, tuple->relation);
    append_folded(key, tuple->object);
    return g_string_free(key, FALSE);
}

ks_spellings *ks_spellings_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void ks_spellings_add(ks_spellings *spellings, const ks_tuple_text *tuple)
{
    g_hash_table_add(spellings, key_of(tuple));
}

typedef struct {
    ks_spellings *spellings;
    const ks_graph *graph;
    GQueue *found;
} search;

static bool push_if_match(const ks_tuple *tuple, void *data)
{
    const search *s = data;
    g_autofree ks_tuple_text *text = ks_graph_tuple_text(s->graph, tuple);
    g_autofree char *key = key_of(text);
    if (g_hash_table_contains(s->spellings, key))
        g_queue_push_head(s->found, g_steal_pointer(&text));
    return true;
}

guint ks_spellings_take_matches(ks_spellings *spellings, const ks_graph *graph, GQueue *found)
{
    guint before = found->length;
    if (g_hash_table_size(spellings) > 0)
        ks_graph_each_tuple(graph, push_if_match, &(search){spellings, graph, found});
    g_hash_table_remove_all(spellings);
    return found->length - before;
}
