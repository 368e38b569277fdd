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
}

static char *key_of(const ks_tuple_text *tuple)
{
    GString *key = g_string_sized_new(100);
    append_folded(key, tuple->user);
    append_folded(g_string_append_c(key, ' '), tuple->relation);
    append_folded(g_string_append_c(key, ' '), tuple->object);
    return g_string_free(key, FALSE);
}

ks_spellings *ks_spellings_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* The object gets a key of its own, which rules out most tuples before their text is made. */
void ks_spellings_add(ks_spellings *spellings, const ks_tuple_text *tuple)
{
    GString *object = g_string_new(NULL);
    append_folded(object, tuple->object);
    g_hash_table_add(spellings, g_string_free(object, FALSE));
    g_hash_table_add(spellings, key_of(tuple));
}

typedef struct {
    ks_spellings *spellings;
    const ks_graph *graph;
    GQueue *found;
    ks_node object; /* The tuples of one object are visited together, so its answer is kept. */
    bool object_matches;
    GString *object_key;
} search;

static bool object_matches(search *s, ks_node object)
{
    if (object != s->object) {
        append_folded(g_string_truncate(s->object_key, 0),
                      ks_graph_name_text(s->graph, ks_graph_node_type(s->graph, object)));
        append_folded(s->object_key, ks_graph_node_id(s->graph, object));
        s->object = object;
        s->object_matches = g_hash_table_contains(s->spellings, s->object_key->str);
    }
    return s->object_matches;
}

static bool push_if_match(const ks_tuple *tuple, void *data)
{
    search *s = data;
    if (!object_matches(s, tuple->object))
        return true;
    g_autofree ks_tuple_text *text = ks_graph_tuple_text(s->graph, tuple);
    g_autofree char *key = key_of(text);
    if (g_hash_table_contains(s->spellings, key))
        g_queue_push_head(s->found, g_steal_pointer(&text));
    return true;
}

guint ks_spellings_take_matches(ks_spellings *spellings, const ks_graph *graph, GQueue *found)
{
    guint before = found->length;
    g_autoptr(GString) object_key = g_string_new(NULL);
    search s = {spellings, graph, found, .object_key = object_key};
    if (g_hash_table_size(spellings) > 0) {
        ks_graph_each_tuple(graph, push_if_match, &s);
        ks_graph_each_conditional_tuple(graph, push_if_match, &s);
    }
    g_hash_table_remove_all(spellings);
    return found->length - before;
}
