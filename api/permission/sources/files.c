#include "api/permission/sources/files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "api/permission/index/builder.h"
#include "api/permission/index/graph_internal.h"

enum { MAX_LINE = 64 * 1024, MAX_MODEL = 16 * 1024 * 1024 };

#define INVALID(error, ...) ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID, __VA_ARGS__)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static const char *skip_bom(const char *text)
{
    return g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text;
}

static bool unreadable(const char *path, GError **error)
{
    return INVALID(error, "%s: %s", path, g_strerror(errno));
}

static bool read_model(const char *path, json_t **model, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "re");
    if (!file)
        return unreadable(path, error);
    g_autofree char *text = g_malloc(MAX_MODEL + 1);
    size_t size = fread(text, 1, MAX_MODEL, file);
    if (ferror(file))
        return unreadable(path, error);
    if (size == MAX_MODEL)
        return INVALID(error, "%s: a model must be under %d MB", path, MAX_MODEL >> 20);
    text[size] = '\0';

    json_error_t problem;
    const char *start = skip_bom(text);
    *model = json_loadb(start, text + size - start, JSON_REJECT_DUPLICATES, &problem);
    return *model || INVALID(error, "%s:%d: %s (a model is JSON, as `fga model transform` writes)",
                             path, problem.line, problem.text);
}

static bool add_line(ks_builder *builder, const char *line, GError **error)
{
    json_error_t problem;
    json_auto_t *json = json_loads(line, JSON_REJECT_DUPLICATES, &problem);
    if (!json)
        return INVALID(error, "%s (each line is one JSON object)", problem.text);
    ks_tuple_text tuple;
    if (!ks_tuple_from_json(json, &tuple, error))
        return false;
    const json_t *condition = json_object_get(json, "condition");
    if (condition && !json_is_null(condition))
        return INVALID(error, "a tuple with a condition needs an OpenFGA server");
    return ks_builder_add(builder, &tuple, 0, error);
}

static bool read_tuples(ks_builder *builder, const char *path, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "re");
    if (!file)
        return unreadable(path, error);
    g_autofree char *buffer = g_malloc(MAX_LINE);
    for (size_t number = 1; fgets(buffer, MAX_LINE, file); number++) {
        if (!strchr(buffer, '\n') && !feof(file))
            return INVALID(error, "%s:%zu: the line is over %d KB, or is not UTF-8 text", path,
                           number, MAX_LINE >> 10);
        const char *line = skip_bom(buffer);
        if (line[strspn(line, " \t\r\n")] && !add_line(builder, line, error)) {
            g_prefix_error(error, "%s:%zu: ", path, number);
            return false;
        }
    }
    return !ferror(file) || unreadable(path, error);
}

typedef struct {
    const ks_graph *graph;
    size_t count;
    ks_tuple example;
} invalid_tuples;

static bool count_invalid(const ks_tuple *tuple, void *data)
{
    invalid_tuples *found = data;
    const ks_graph *graph = found->graph;
    const ks_relation *relation =
        ks_model_relation(graph->model, ks_graph_node_type(graph, tuple->object), tuple->relation);
    ks_user_form form = {ks_graph_node_type(graph, tuple->user), tuple->user_relation,
                         g_str_equal(ks_graph_node_id(graph, tuple->user), "*")};
    if ((!relation || !ks_relation_admits(relation, form)) && found->count++ == 0)
        found->example = *tuple;
    return true;
}

/* A store may hold such tuples from an older model, so they are no error; but so do typos. */
static void log_invalid_tuples(const ks_graph *graph, const char *path)
{
    invalid_tuples found = {.graph = graph};
    ks_graph_each_tuple(graph, count_invalid, &found);
    if (found.count == 0)
        return;
    g_autofree ks_tuple_text *example = ks_graph_tuple_text(graph, &found.example);
    g_message("%s: the model does not allow %zu of the tuples, such as %s %s %s", path, found.count,
              example->user, example->relation, example->object);
}

ks_graph *ks_graph_from_files(const char *model_file, const char *tuples_file, GError **error)
{
    json_auto_t *model = NULL;
    if (!read_model(model_file, &model, error))
        return NULL;
    g_autoptr(ks_builder) builder = ks_builder_new(model, error);
    if (!builder) {
        g_prefix_error(error, "%s: ", model_file);
        return NULL;
    }
    if (ks_builder_draft(builder)->model->conditional) {
        INVALID(error, "%s: a model with conditions needs an OpenFGA server", model_file);
        return NULL;
    }
    if (!read_tuples(builder, tuples_file, error))
        return NULL;
    log_invalid_tuples(ks_builder_draft(builder), tuples_file);
    return ks_builder_publish(builder);
}
