/* Tests what C callers, such as BiSheng's rules, can see of conditional tuples. */
#include "api/permission/index/builder.h"
#include "api/permission/index/graph_internal.h"

static ks_builder *new_builder(void)
{
    json_auto_t *model =
        json_pack("{ss s[{ss}]}", "schema_version", "1.1", "type_definitions", "type", "user");
    return ks_builder_new(model, NULL);
}

/* A level of 0 gives no condition. */
static ks_tuple_text grant(const char *object, int level)
{
    return (ks_tuple_text){
        "user:ann", "viewer", object,
        level ? json_pack("{ss s{si}}", "name", "cleared", "context", "level", level) : NULL};
}

static void add(ks_builder *builder, const char *object, int level)
{
    ks_tuple_text text = grant(object, level);
    g_assert_true(ks_builder_add(builder, &text, 0, NULL));
    json_decref(text.condition);
}

static bool holds(const ks_graph *graph, const char *object, int level)
{
    ks_tuple_text text = grant(object, level);
    bool is_held = ks_graph_find_exact_tuple(graph, &text, &(ks_tuple){0});
    json_decref(text.condition);
    return is_held;
}

static bool count(const ks_tuple *tuple G_GNUC_UNUSED, void *total)
{
    ++*(int *)total;
    return true;
}

static void test_direct_reads_see_only_plain_tuples(void)
{
    g_autoptr(ks_builder) builder = new_builder();
    for (int level = 0; level < 2; level++) {
        add(builder, "doc:1", level);
        const ks_graph *graph = ks_builder_draft(builder);
        ks_tuple tuple;
        ks_tuple_text text = grant("doc:1", 0);
        g_assert_true(ks_graph_find_tuple(graph, &text, &tuple));
        int seen = ks_graph_has(graph, &tuple);
        ks_graph_each_tuple(graph, count, &seen);
        ks_graph_tuples_on(graph, tuple.object, count, &seen);
        ks_graph_tuples_with(graph, tuple.object, tuple.relation, count, &seen);
        ks_graph_tuples_of(graph, tuple.user, 0, count, &seen);
        g_assert_cmpint(seen, ==, level ? 0 : 5);
    }
}

static void test_snapshots_keep_their_contexts(void)
{
    enum { DOCS = 300, LEVELS = 4, ABSENT = LEVELS };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(ks_builder) builder = new_builder();
    int levels[DOCS];
    char objects[DOCS][16];
    for (int i = 0; i < DOCS; i++) {
        levels[i] = ABSENT;
        g_snprintf(objects[i], sizeof objects[i], "doc:%d", i);
    }
    for (int round = 0; round < 10; round++) {
        g_autoptr(ks_graph) snapshot = ks_builder_publish(builder);
        g_autofree int *then = g_memdup2(levels, sizeof levels);
        for (int i = 0; i < DOCS; i++) {
            levels[i] = round == 9 ? ABSENT : g_rand_int_range(random, 0, ABSENT + 1);
            ks_tuple_text plain = grant(objects[i], 0);
            if (levels[i] == ABSENT)
                ks_builder_remove(builder, &plain);
            else
                add(builder, objects[i], levels[i]);
        }
        for (int i = 0; i < DOCS * LEVELS; i++)
            g_assert_cmpint(holds(snapshot, objects[i / LEVELS], i % LEVELS), ==,
                            then[i / LEVELS] == i % LEVELS);
    }
    const ks_graph *graph = ks_builder_draft(builder);
    g_assert_cmpuint(graph->tuple_count + graph->conditional.count, ==, 0);
    g_assert_cmpuint(ks_graph_node_count(graph, ks_graph_name(graph, "doc")), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/conditional/direct-reads", test_direct_reads_see_only_plain_tuples);
    g_test_add_func("/conditional/snapshots", test_snapshots_keep_their_contexts);
    return g_test_run();
}
