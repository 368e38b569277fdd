#include "api/permission/sync/needs.h"

#include <string.h>

#include "api/permission/index/graph_internal.h"

struct ks_needs {
    GArray *questions; /* of ks_question */
    GStringChunk *texts;
};

/* Each set holds one ks_tuple_text for each of its pairs of a type and a relation. */
struct ks_tuple_filter {
    const ks_needs *needs;
    GHashTable *kept, *dropped;
};

ks_needs *ks_needs_new(void)
{
    ks_needs *needs = g_new(ks_needs, 1);
    *needs = (ks_needs){g_array_new(FALSE, FALSE, sizeof(ks_question)), g_string_chunk_new(256)};
    return needs;
}

void ks_needs_free(ks_needs *needs)
{
    if (!needs)
        return;
    g_array_unref(needs->questions);
    g_string_chunk_free(needs->texts);
    g_free(needs);
}

void ks_needs_add(ks_needs *needs, const ks_question *question)
{
    ks_question copy = {.type = g_string_chunk_insert_const(needs->texts, question->type),
                        .relation = g_string_chunk_insert_const(needs->texts, question->relation),
                        .n_row_relations = question->n_row_relations};
    for (size_t i = 0; i < copy.n_row_relations; i++)
        copy.row_relations[i].name =
            g_string_chunk_insert_const(needs->texts, question->row_relations[i].name);
    g_array_append_val(needs->questions, copy);
}

static const ks_question *question_at(const ks_needs *needs, guint i)
{
    return &g_array_index(needs->questions, ks_question, i);
}

/* Each row relation spares some tuples, so a question covers those that have more of them. */
static bool covers(const ks_question *have, const ks_question *wanted)
{
    for (size_t i = 0; i < have->n_row_relations; i++)
        if (!ks_question_has_row_relation(wanted, have->row_relations[i].name))
            return false;
    return g_str_equal(have->type, wanted->type) && g_str_equal(have->relation, wanted->relation);
}

bool ks_needs_cover(const ks_needs *have, const ks_needs *wanted)
{
    if (!have || !wanted)
        return !have;
    for (guint i = 0; i < wanted->questions->len; i++) {
        bool is_covered = false;
        for (guint j = 0; !is_covered && j < have->questions->len; j++)
            is_covered = covers(question_at(have, j), question_at(wanted, i));
        if (!is_covered)
            return false;
    }
    return true;
}

static guint pair_hash(gconstpointer data)
{
    const ks_tuple_text *tuple = data;
    return g_str_hash(tuple->relation) + (guint)strcspn(tuple->object, ":");
}

static gboolean pair_equal(gconstpointer a, gconstpointer b)
{
    const ks_tuple_text *x = a, *y = b;
    size_t length = strcspn(x->object, ":");
    return length == strcspn(y->object, ":") && memcmp(x->object, y->object, length) == 0 &&
           g_str_equal(x->relation, y->relation);
}

static void add_pair(GHashTable *set, const char *object, const char *relation)
{
    ks_tuple_text pair = {.user = "", .relation = relation, .object = object};
    if (!g_hash_table_contains(set, &pair))
        g_hash_table_add(set, ks_tuple_text_copy(&pair));
}

/* This is a search through the relations that a question depends on. */
typedef struct {
    const ks_graph *graph;
    GHashTable *kept;
    GPtrArray *on_row;    /* These are evaluated on the row's own object, */
    GPtrArray *elsewhere; /* and these on the objects that tuples lead to. */
} search;

static void add_relation(GPtrArray *relations, const ks_relation *relation)
{
    if (relation && !g_ptr_array_find(relations, relation, NULL))
        g_ptr_array_add(relations, (gpointer)relation);
}

/* `question` is NULL if the rule's object is not the row's. */
static void search_rule(search *s, const ks_rule *rule, const ks_question *question)
{
    for (size_t i = 0; i < rule->child_count; i++)
        search_rule(s, &rule->children[i], question);
    if (rule->kind == KS_RULE_COMPUTED)
        add_relation(question ? s->on_row : s->elsewhere, rule->relation);
    if (rule->kind != KS_RULE_DIRECT && rule->kind != KS_RULE_FROM)
        return;

    const ks_relation *read = rule->relation;
    const char *name = ks_graph_name_text(s->graph, read->name);
    if (!question || !ks_question_has_row_relation(question, name))
        add_pair(s->kept, ks_graph_name_text(s->graph, read->type), name);
    for (size_t i = 0; i < read->form_count; i++) {
        ks_name next = rule->kind == KS_RULE_FROM ? rule->inherited : read->forms[i].relation;
        add_relation(s->elsewhere, ks_model_relation(s->graph->model, read->forms[i].type, next));
    }
}

static void keep_needed(ks_tuple_filter *filter, const ks_graph *graph)
{
    g_autoptr(GPtrArray) on_row = g_ptr_array_new();
    g_autoptr(GPtrArray) elsewhere = g_ptr_array_new();
    search s = {graph, filter->kept, on_row, elsewhere};
    for (guint i = 0; filter->needs && i < filter->needs->questions->len; i++) {
        const ks_question *question = question_at(filter->needs, i);
        g_ptr_array_set_size(on_row, 0);
        add_relation(on_row, ks_model_relation(graph->model, ks_graph_name(graph, question->type),
                                               ks_graph_name(graph, question->relation)));
        for (guint j = 0; j < on_row->len; j++)
            search_rule(&s, &((const ks_relation *)on_row->pdata[j])->rule, question);
    }
    for (guint i = 0; i < elsewhere->len; i++)
        search_rule(&s, &((const ks_relation *)elsewhere->pdata[i])->rule, NULL);
}

ks_tuple_filter *ks_tuple_filter_new(const ks_needs *needs, const ks_graph *graph)
{
    ks_tuple_filter *filter = g_new(ks_tuple_filter, 1);
    *filter = (ks_tuple_filter){needs, g_hash_table_new_full(pair_hash, pair_equal, g_free, NULL),
                                g_hash_table_new_full(pair_hash, pair_equal, g_free, NULL)};
    keep_needed(filter, graph);
    return filter;
}

void ks_tuple_filter_free(ks_tuple_filter *filter)
{
    g_hash_table_unref(filter->kept);
    g_hash_table_unref(filter->dropped);
    g_free(filter);
}

bool ks_tuple_filter_widen(ks_tuple_filter *filter, const ks_graph *graph)
{
    keep_needed(filter, graph);
    GHashTableIter each;
    g_hash_table_iter_init(&each, filter->dropped);
    for (gpointer pair; g_hash_table_iter_next(&each, &pair, NULL);)
        if (g_hash_table_contains(filter->kept, pair))
            return false;
    return true;
}

void ks_tuple_filter_anticipate(ks_tuple_filter *filter, const ks_graph *graph,
                                const ks_tuple_text *tuple)
{
    ks_name type =
        ks_graph_find_name(graph, (ks_slice){tuple->object, strcspn(tuple->object, ":")});
    if (!ks_model_relation(graph->model, type, ks_graph_name(graph, tuple->relation)) &&
        !ks_tuple_filter_has_dropped(filter, tuple))
        add_pair(filter->kept, tuple->object, tuple->relation);
}

bool ks_tuple_filter_keeps(ks_tuple_filter *filter, const ks_tuple_text *tuple)
{
    if (!filter->needs || g_hash_table_contains(filter->kept, tuple))
        return true;
    add_pair(filter->dropped, tuple->object, tuple->relation);
    return false;
}

bool ks_tuple_filter_has_dropped(const ks_tuple_filter *filter, const ks_tuple_text *tuple)
{
    return g_hash_table_contains(filter->dropped, tuple);
}
