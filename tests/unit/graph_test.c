/* Compares the index with a naive set, and tests what only C callers can see of an evaluator. */
#include <pthread.h>

#include "api/permission/evaluator/evaluator.h"
#include "api/permission/index/builder.h"
#include "api/permission/index/graph_internal.h"

static ks_builder *new_builder(void)
{
    json_auto_t *model =
        json_pack("{ss s[{ss} {ss s{s{s{}}} s{s{s{s[{ss} {ssss}]}}}}]}", "schema_version", "1.1",
                  "type_definitions", "type", "user", "type", "doc", "relations", "viewer", "this",
                  "metadata", "relations", "viewer", "directly_related_user_types", "type", "user",
                  "type", "doc", "relation", "viewer");
    ks_builder *builder = ks_builder_new(model, NULL);
    g_assert_nonnull(builder);
    return builder;
}

static void add(ks_builder *builder, const char *user, const char *object, int64_t arrival)
{
    g_assert_true(
        ks_builder_add(builder, &(ks_tuple_text){user, "viewer", object, false}, arrival, NULL));
}

static ks_node doc(const ks_graph *graph, const char *id)
{
    return ks_graph_node(graph, ks_graph_name(graph, "doc"), id);
}

static void test_tree(void)
{
    enum { KEYS = 60000, ROUNDS = 6 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree bool *held = g_new0(bool, KEYS);
    ks_block *tree = NULL;
    for (int round = 0; round < ROUNDS; round++) {
        ks_block *snapshot = ks_block_ref(tree);
        g_autofree bool *then = g_memdup2(held, KEYS);
        for (int i = 0; i < KEYS; i++) {
            int key = round % 2 ? i : g_rand_int_range(random, 0, KEYS);
            bool adding = round % 2 == 0 || (round < ROUNDS - 1 && key % 20000 > 18000);
            bool changed = adding ? ks_tree_add(&tree, key) : ks_tree_remove(&tree, key);
            g_assert_cmpint(changed, ==, held[key] != adding);
            held[key] = adding;
        }
        ks_tree_iter iter;
        uint64_t found;
        ks_tree_iter_start(&iter, snapshot, 100, KEYS - 100);
        for (uint64_t key = 100; key <= KEYS - 100; key++)
            g_assert_true(!then[key] || (ks_tree_iter_next(&iter, &found) && found == key));
        g_assert_false(ks_tree_iter_next(&iter, &found));
        ks_block_unref(snapshot);
    }
    g_assert_null(tree);
}

typedef struct {
    ks_graph *graph;
    GHashTable *tuples;
    size_t visited;
} snapshot;

static GHashTable *new_set(void)
{
    return g_hash_table_new_full(ks_tuple_text_hash, ks_tuple_text_equal, g_free, NULL);
}

static bool expect_member(const ks_tuple *tuple, void *data)
{
    snapshot *s = data;
    g_autofree ks_tuple_text *text = ks_graph_tuple_text(s->graph, tuple);
    g_assert_true(g_hash_table_contains(s->tuples, text));
    ks_tuple again;
    g_assert_true(ks_graph_find_tuple(s->graph, text, &again));
    g_assert_cmpmem(&again, sizeof again, tuple, sizeof *tuple);
    s->visited++;
    return true;
}

static void verify(snapshot *s)
{
    size_t count = g_hash_table_size(s->tuples);
    g_assert_cmpuint(s->graph->tuple_count, ==, count);
    ks_graph_each_tuple(s->graph, expect_member, s);
    g_assert_cmpuint(s->visited, ==, count);
    for (ks_node node = 0; node <= s->graph->last_node; node++) {
        ks_graph_tuples_of(s->graph, node, 0, expect_member, s);
        ks_graph_tuples_of(s->graph, node, ks_graph_name(s->graph, "viewer"), expect_member, s);
    }
    g_assert_cmpuint(s->visited, ==, 2 * count);
}

/* A few ids are very popular, and the others come and go. */
static char *random_name(GRand *random, const char *type, const char *suffix)
{
    int id = g_rand_int_range(random, 0, g_rand_boolean(random) ? 3 : 3000);
    return g_strdup_printf("%s:%0*d%s", type, id % 40, id, suffix);
}

static void test_snapshots_match_a_naive_set(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(ks_builder) builder = new_builder();
    g_autoptr(GHashTable) tuples = new_set();
    snapshot snapshots[12];
    for (size_t round = 0; round < G_N_ELEMENTS(snapshots); round++) {
        for (int i = 0; i < 3000; i++) {
            g_autofree char *user = i % 3 ? random_name(random, "user", "")
                                          : random_name(random, "doc", i % 2 ? "#viewer" : "");
            g_autofree char *object = random_name(random, "doc", "");
            ks_tuple_text tuple = {user, i % 5 ? "viewer" : "unknown", object, false};
            g_assert_true(ks_builder_add(builder, &tuple, 0, NULL));
            g_hash_table_add(tuples, ks_tuple_text_copy(&tuple));
        }
        snapshots[round] = (snapshot){.tuples = new_set()};
        GHashTableIter each;
        g_hash_table_iter_init(&each, tuples);
        for (gpointer tuple; g_hash_table_iter_next(&each, &tuple, NULL);) {
            if (g_rand_int_range(random, 0, 4) >= (int)round % 5) {
                g_hash_table_add(snapshots[round].tuples, ks_tuple_text_copy(tuple));
            } else {
                ks_builder_remove(builder, tuple);
                g_hash_table_iter_remove(&each);
            }
        }
        snapshots[round].graph = ks_builder_publish(builder);
    }
    for (size_t round = 0; round < G_N_ELEMENTS(snapshots); round++) {
        verify(&snapshots[round]);
        ks_graph_unref(snapshots[round].graph);
        g_hash_table_unref(snapshots[round].tuples);
    }
}

static void test_deleted_names_are_released(void)
{
    g_autoptr(ks_builder) builder = new_builder();
    for (int i = 0; i < 1000; i++) {
        g_autofree char *object = g_strdup_printf("doc:%d", i);
        add(builder, "user:ann", object, 1);
        const ks_graph *draft = ks_builder_draft(builder);
        g_assert_cmpuint(ks_graph_node_count(draft, ks_graph_name(draft, "doc")), ==, 1);
        ks_builder_remove(builder, &(ks_tuple_text){"user:ann", "viewer", object, false});
    }
    const ks_graph *graph = ks_builder_draft(builder);
    g_assert_cmpuint(graph->last_node, ==, 2);
    g_assert_cmpuint(graph->arrival_count, ==, 0);
    g_assert_cmpuint(doc(graph, "999"), ==, 0);
}

static bool arrived_before_15(const ks_tuple *tuple, void *graph)
{
    g_assert_cmpint(ks_graph_arrival(graph, tuple), >, 0);
    return ks_graph_arrival(graph, tuple) < 15;
}

static ks_verdict check_filtered(ks_builder *builder, const char *id)
{
    g_autoptr(ks_graph) graph = ks_builder_publish(builder);
    g_autoptr(ks_evaluator) evaluator = ks_evaluator_new(graph, "user:ann", NULL);
    ks_evaluator_filter_new_tuples(evaluator, arrived_before_15, graph);
    return ks_evaluator_check(evaluator, ks_graph_name(graph, "viewer"), doc(graph, id));
}

static void test_arrivals_are_filtered_until_they_expire(void)
{
    g_autoptr(ks_builder) builder = new_builder();
    add(builder, "user:ann", "doc:old", 0);
    add(builder, "user:ann", "doc:early", 10);
    add(builder, "user:ann", "doc:renewed", 10);
    add(builder, "user:ann", "doc:renewed", 20);
    add(builder, "doc:old#viewer", "doc:linked", 20);
    g_assert_cmpint(check_filtered(builder, "old"), ==, KS_ALLOWED);
    g_assert_cmpint(check_filtered(builder, "early"), ==, KS_ALLOWED);
    g_assert_cmpint(check_filtered(builder, "linked"), ==, KS_DENIED);
    ks_builder_expire(builder, 15);
    g_assert_cmpint(check_filtered(builder, "renewed"), ==, KS_DENIED);
    ks_builder_expire(builder, 25);
    g_assert_cmpint(check_filtered(builder, "renewed"), ==, KS_ALLOWED);
    g_assert_cmpint(check_filtered(builder, "linked"), ==, KS_ALLOWED);
    g_assert_cmpint(check_filtered(builder, "absent"), ==, KS_DENIED);
}

/* Each hop passes through the deepest rule that a model may have, and 70 computed relations. */
static json_t *model_with_long_rules(void)
{
    enum { NESTING = 49, COMPUTED = 70 };
    json_t *relations = json_pack("{s{s{}}}", "r0", "this");
    for (int i = 1; i <= COMPUTED; i++) {
        g_autofree char *previous = g_strdup_printf("r%d", i - 1);
        g_autofree char *name = i < COMPUTED ? g_strdup_printf("r%d", i) : g_strdup("viewer");
        json_t *rule = json_pack("{s{ss}}", "computedUserset", "relation", previous);
        for (int level = 0; i == COMPUTED && level < NESTING; level++)
            rule = json_pack("{s{s[o]}}", level % 2 ? "union" : "intersection", "child", rule);
        json_object_set_new(relations, name, rule);
    }
    return json_pack("{ss s[{ss} {ss so s{s{s{s[{ss} {ssss}]}}}}]}", "schema_version", "1.1",
                     "type_definitions", "type", "user", "type", "doc", "relations", relations,
                     "metadata", "relations", "r0", "directly_related_user_types", "type", "user",
                     "type", "doc", "relation", "viewer");
}

static void *check_end_of_chain(void *graph)
{
    ks_name viewer = ks_graph_name(graph, "viewer");
    g_autoptr(ks_evaluator) ann = ks_evaluator_new(graph, "user:ann", NULL);
    g_autoptr(ks_evaluator) bob = ks_evaluator_new(graph, "user:bob", NULL);
    g_assert_cmpint(ks_evaluator_check(ann, viewer, doc(graph, "2000")), ==, KS_ALLOWED);
    g_assert_cmpint(ks_evaluator_check(bob, viewer, doc(graph, "2000")), ==, KS_DENIED);
    return NULL;
}

/* The thread has a quarter of the stack that a request's thread has. */
static void test_deep_check_needs_little_stack(void)
{
    json_auto_t *model = model_with_long_rules();
    g_autoptr(ks_builder) builder = ks_builder_new(model, NULL);
    g_assert_nonnull(builder);
    for (int i = 0; i <= 2000; i++) {
        g_autofree char *user = i ? g_strdup_printf("doc:%d#viewer", i - 1) : g_strdup("user:ann");
        g_autofree char *object = g_strdup_printf("doc:%d", i);
        g_assert_true(
            ks_builder_add(builder, &(ks_tuple_text){user, "r0", object, false}, 0, NULL));
    }
    g_autoptr(ks_graph) graph = ks_builder_publish(builder);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    g_assert_cmpint(pthread_attr_setstacksize(&attributes, 256 << 10), ==, 0);
    pthread_t thread;
    g_assert_cmpint(pthread_create(&thread, &attributes, check_end_of_chain, graph), ==, 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/graph/tree", test_tree);
    g_test_add_func("/graph/snapshots-match-a-naive-set", test_snapshots_match_a_naive_set);
    g_test_add_func("/graph/deleted-names-are-released", test_deleted_names_are_released);
    g_test_add_func("/graph/arrivals", test_arrivals_are_filtered_until_they_expire);
    g_test_add_func("/graph/deep-check-needs-little-stack", test_deep_check_needs_little_stack);
    return g_test_run();
}
