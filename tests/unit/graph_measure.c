/*
 * Prints the speed and size of an index of a million tuples, for docs/permissions.md. It asserts
 * nothing and no test runs it. With the argument "uuid", ids are 36 characters long.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

#include "api/permission/evaluator/evaluator.h"
#include "api/permission/index/builder.h"

enum { DOCS = 440000, USERS = 100000, FOLDERS = 5000, GROUPS = 500, VIEWERS = 10000 };

static const char model_text[] =
    "{'schema_version': '1.1', 'type_definitions': [{'type': 'user'},"
    " {'type': 'group', 'relations': {'member': {'this': {}}}, 'metadata': {'relations':"
    "   {'member': {'directly_related_user_types':"
    "     [{'type': 'user'}, {'type': 'group', 'relation': 'member'}]}}}},"
    " {'type': 'doc', 'relations': {'parent': {'this': {}}, 'owner': {'this': {}},"
    "   'viewer': {'union': {'child': [{'this': {}}, {'computedUserset': {'relation': 'owner'}},"
    "     {'tupleToUserset': {'tupleset': {'relation': 'parent'},"
    "                         'computedUserset': {'relation': 'viewer'}}}]}}},"
    "  'metadata': {'relations': {'parent': {'directly_related_user_types': [{'type': 'doc'}]},"
    "   'owner': {'directly_related_user_types': [{'type': 'user'}]},"
    "   'viewer': {'directly_related_user_types':"
    "     [{'type': 'user'}, {'type': 'group', 'relation': 'member'}]}}}}]}";

static int id_width;
static int64_t timer_began;

typedef struct {
    char text[64];
} name;

static name make_name(const char *prefix, int id, const char *suffix)
{
    name result;
    g_snprintf(result.text, sizeof result.text, "%s%0*d%s", prefix, id_width, id, suffix);
    return result;
}

static void add(ks_builder *builder, name user, const char *relation, name object)
{
    ks_builder_add(builder, &(ks_tuple_text){user.text, relation, object.text, false}, 0, NULL);
}

/* This counts microseconds, and stands still while other programs have the processor. */
static int64_t cpu_time(void)
{
    return clock() * (int64_t)G_USEC_PER_SEC / CLOCKS_PER_SEC;
}

static void report_time(const char *what, int count)
{
    printf("%-44s %8.0f ns\n", what, (cpu_time() - timer_began) * 1e3 / count);
    timer_began = cpu_time();
}

static long peak_megabytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
}

static void add_documents(ks_builder *builder)
{
    for (int i = 0; i < DOCS; i++) {
        add(builder, make_name("user:", g_random_int_range(0, USERS), ""), "owner",
            make_name("doc:", i, ""));
        add(builder, make_name("doc:", DOCS + i / (DOCS / FOLDERS), ""), "parent",
            make_name("doc:", i, ""));
    }
}

static void add_grants(ks_builder *builder)
{
    for (int i = 0; i < 2 * FOLDERS; i++)
        add(builder, make_name("group:", i < FOLDERS / 2 ? 0 : 1 + i % GROUPS, "#member"), "viewer",
            make_name("doc:", DOCS + i % FOLDERS, ""));
    for (int i = 0; i < USERS; i++)
        add(builder, make_name("user:", i, ""), "member", make_name("group:", 0, ""));
    for (int i = 0; i < VIEWERS; i++)
        add(builder, make_name("user:", i + 10, ""), "viewer", make_name("doc:", 0, ""));
}

static void scan(const ks_graph *graph, const char *what, int stride)
{
    g_autofree name *ids = g_new(name, DOCS);
    for (int i = 0; i < DOCS; i++)
        ids[i] = make_name("", (int64_t)i * stride % DOCS, "");
    name user = make_name("user:", 7, "");
    ks_name doc = ks_graph_name(graph, "doc"), viewer = ks_graph_name(graph, "viewer");
    timer_began = cpu_time();
    g_autoptr(ks_evaluator) evaluator = ks_evaluator_new(graph, user.text, NULL);
    for (int i = 0; i < DOCS; i++)
        ks_evaluator_check_id(evaluator, doc, viewer, ids[i].text);
    report_time(what, DOCS);
}

static ks_graph_question viewer_question(const ks_graph *graph, size_t n_row_relations)
{
    ks_question question = {"doc",
                            "viewer",
                            {{"parent", "doc", NULL, NULL}, {"owner", "user", NULL, NULL}},
                            .n_row_relations = n_row_relations};
    ks_graph_question resolved;
    g_assert_true(ks_question_resolve(&question, graph, &resolved, NULL));
    return resolved;
}

/* Row relations give what add_documents() would store. */
static void scan_rows(const json_t *model)
{
    g_autoptr(ks_builder) builder = ks_builder_new(model, NULL);
    add_grants(builder);
    const ks_graph *graph = ks_builder_draft(builder);
    g_autofree name *ids = g_new(name, (size_t)DOCS * 3);
    for (int i = 0; i < 3 * DOCS; i += 3) {
        ids[i] = make_name("", 4 * DOCS + i, "");
        ids[i + 1] = make_name("", DOCS + g_random_int_range(0, FOLDERS), "");
        ids[i + 2] = make_name("", g_random_int_range(0, USERS), "");
    }
    ks_graph_question question = viewer_question(graph, 2);
    timer_began = cpu_time();
    g_autoptr(ks_evaluator) evaluator =
        ks_evaluator_new(graph, make_name("user:", 7, "").text, NULL);
    for (int i = 0; i < 3 * DOCS; i += 3)
        ks_evaluator_check_row(evaluator, &question,
                               (const char *[]){ids[i].text, ids[i + 1].text, ids[i + 2].text}, 0);
    report_time("check a row with its parent and owner", DOCS);
}

static void list_candidates(const ks_graph *graph, const char *what, size_t cap)
{
    enum { ROUNDS = 10 };
    ks_graph_question question = viewer_question(graph, 0);
    g_autoptr(ks_evaluator) evaluator =
        ks_evaluator_new(graph, make_name("user:", 7, "").text, NULL);
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    timer_began = cpu_time();
    for (int i = 0; i < ROUNDS; i++)
        ks_evaluator_row_candidates(evaluator, &question, cap, &ids);
    report_time(what, ROUNDS * (int)(ids->len ? ids->len : cap));
}

/* The user is in none of the subgroups, but in `own_groups` others. */
static void check_wide_group(ks_builder *builder, const char *what, int own_groups)
{
    enum { SUBGROUPS = 50000, ROUNDS = 100 };
    name user = make_name("user:", USERS + own_groups, ""), wide = make_name("group:", -1, "");
    add(builder, make_name("group:", -1, "#member"), "viewer", make_name("doc:", -1, ""));
    for (int i = 0; i < SUBGROUPS; i++)
        add(builder, make_name("group:sub", i, "#member"), "member", wide);
    for (int i = 0; i < own_groups; i++)
        add(builder, user, "member", make_name("group:own", i, ""));
    const ks_graph *graph = ks_builder_draft(builder);
    timer_began = cpu_time();
    for (int i = 0; i < ROUNDS; i++) {
        g_autoptr(ks_evaluator) evaluator = ks_evaluator_new(graph, user.text, NULL);
        ks_evaluator_check_id(evaluator, ks_graph_name(graph, "doc"),
                              ks_graph_name(graph, "viewer"), make_name("", -1, "").text);
    }
    report_time(what, ROUNDS);
}

int main(int argc, char **argv)
{
    id_width = argc > 1 && g_str_equal(argv[1], "uuid") ? 36 : 1;
    g_autofree char *text = g_strdelimit(g_strdup(model_text), "'", '"');
    json_auto_t *model = json_loads(text, 0, NULL);
    g_autoptr(ks_builder) builder = ks_builder_new(model, NULL);
    long before = peak_megabytes();
    timer_began = cpu_time();
    add_documents(builder);
    add_grants(builder);
    report_time("add a tuple", 1000000);
    printf("%-44s %8ld MB\n", "the index", peak_megabytes() - before);

    g_autoptr(ks_graph) graph = ks_builder_publish(builder);
    scan(graph, "check by id, in the order of writing", 1);
    scan(graph, "check by id, scattered", 104729);
    scan(graph, "check an object with 10,000 viewers", 0);
    scan_rows(model);
    list_candidates(graph, "each of 220,000 candidates", 250000);
    list_candidates(graph, "each of 4,000, if there are more", 4000);

    name user = make_name("user:", 7, "");
    timer_began = cpu_time();
    for (int i = 0; i < USERS; i++)
        ks_evaluator_free(ks_evaluator_new(graph, user.text, NULL));
    report_time("a new evaluator", USERS);
    for (int i = 0; i < USERS; i++) {
        add(builder, make_name("user:", i, ""), "viewer", make_name("doc:", 2 * DOCS + i, ""));
        ks_graph_unref(graph);
        graph = ks_builder_publish(builder);
    }
    report_time("add a tuple and publish", USERS);
    check_wide_group(builder, "50,000 subgroups, for a user in 3 groups", 3);
    check_wide_group(builder, "50,000 subgroups, for a user in 500 groups", 500);
    return 0;
}
