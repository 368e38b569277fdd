/* A model and tuples, as JSON with tabs between. Whatever is allowed must be a candidate. */
#include "api/permission/evaluator/evaluator.h"
#include "api/permission/index/builder.h"
#include "tests/fuzz/fuzz.h"

static void ask(const ks_graph *graph, const ks_tuple_text *question)
{
    ks_reference object;
    g_autoptr(ks_evaluator) evaluator = ks_evaluator_new(graph, question->user, NULL);
    if (!evaluator || !ks_parse_object(question->object, &object, NULL))
        return;
    g_autofree char *type_text = g_strndup(object.type.start, object.type.length);
    ks_name type = ks_graph_name(graph, type_text);
    ks_name relation = ks_graph_name(graph, question->relation);
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    ks_graph_question resolved;
    if (ks_evaluator_check_id(evaluator, type, relation, object.id.start) == KS_ALLOWED &&
        ks_question_resolve(&(ks_question){.type = type_text, .relation = question->relation},
                            graph, &resolved, NULL) &&
        ks_evaluator_row_candidates(evaluator, &resolved, 1000, &ids) == KS_LISTED)
        g_assert_true(g_ptr_array_find_with_equal_func(ids, object.id.start, g_str_equal, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    g_auto(GStrv) parts = g_strsplit(text, "\t", 50);
    json_auto_t *model = parts[0] ? json_loads(parts[0], 0, NULL) : NULL;
    g_autoptr(ks_builder) builder = model ? ks_builder_new(model, NULL) : NULL;
    /* Each tuple is asked about, and then stored. */
    for (size_t i = 1; builder && parts[i]; i++) {
        json_auto_t *json = json_loads(parts[i], 0, NULL);
        ks_tuple_text tuple;
        if (!json || !ks_tuple_from_json(json, &tuple, NULL))
            continue;
        g_autoptr(ks_graph) before = ks_builder_publish(builder);
        ks_builder_add(builder, &tuple, 0, NULL);
        ask(before, &tuple);
    }
    return 0;
}
