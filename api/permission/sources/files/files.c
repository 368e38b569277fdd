/*
 * The tuple source for a model file, which holds the JSON of OpenFGA's API, and a JSON Lines file
 * of tuples. Every failure is INVALID, and names the file, the line and the cause.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "api/permission/index/builder.h"
#include "api/permission/index/graph_internal.h"
#include "api/permission/sources/source.h"

enum { MAX_LINE = 64 * 1024, MAX_MODEL = 16 * 1024 * 1024, LINES_PER_BATCH = 10000 };

#define INVALID(error, ...) ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID, __VA_ARGS__)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

typedef struct {
    ks_tuple_source base;
    ks_graph *model_only;
    FILE *tuples;
    off_t size; /* It is 0 for a pipe. */
    size_t line_number;
    size_t n_disallowed;
    ks_tuple_text *first_disallowed;
} file_source;

static ks_tuple_source *open_source(ks_openfga_server *server, G_GNUC_UNUSED GError **error)
{
    file_source *self = g_new(file_source, 1);
    *self = (file_source){.base = {.type = &ks_file_source, .server = server}};
    return &self->base;
}

static void close_source(ks_tuple_source *source)
{
    file_source *self = (file_source *)source;
    ks_graph_unref(self->model_only);
    g_clear_pointer(&self->tuples, fclose);
    g_free(self->first_disallowed);
    g_free(self);
}

static const char *skip_bom(const char *text)
{
    return g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text;
}

static bool unreadable(const char *path, GError **error)
{
    return INVALID(error, "%s: %s", path, g_strerror(errno));
}

static bool read_json(const char *path, json_t **model, GError **error)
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

static bool read_model(ks_tuple_source *source, GError **error)
{
    file_source *self = (file_source *)source;
    const char *path = ks_source_config(source)->model_file;
    g_assert(!self->model_only);
    if (!read_json(path, &source->model.json, error))
        return false;
    g_autoptr(ks_builder) builder = ks_builder_new(source->model.json, error);
    if (!builder) {
        g_prefix_error(error, "%s: ", path);
        return false;
    }
    self->model_only = ks_builder_publish(builder);
    return !self->model_only->model->conditional ||
           INVALID(error, "%s: a model with conditions needs an OpenFGA server", path);
}

static bool begin_read(ks_tuple_source *source, GError **error)
{
    file_source *self = (file_source *)source;
    const char *path = ks_source_config(source)->tuples_file;
    g_assert(!self->tuples);
    self->tuples = fopen(path, "re");
    struct stat status;
    if (!self->tuples || fstat(fileno(self->tuples), &status) != 0)
        return unreadable(path, error);
    self->size = status.st_size;
    return true;
}

static bool model_allows(const ks_graph *graph, const ks_reference *user, const char *relation_name,
                         const ks_reference *object)
{
    const ks_relation *relation = ks_model_relation(
        graph->model, ks_graph_find_name(graph, object->type), ks_graph_name(graph, relation_name));
    ks_user_form form = {ks_graph_find_name(graph, user->type),
                         ks_graph_find_name(graph, user->relation), ks_is_wildcard(user->id)};
    return relation && (form.relation || !user->relation.length) &&
           ks_relation_admits(relation, form);
}

static bool read_line(file_source *self, const char *line, ks_source_tuple_visitor visit,
                      void *data, GError **error)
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
    ks_reference user, object;
    if (!ks_parse_user(tuple.user, &user, error) || !ks_parse_relation(tuple.relation, error) ||
        !ks_parse_object(tuple.object, &object, error))
        return false;
    if (!model_allows(self->model_only, &user, tuple.relation, &object) &&
        self->n_disallowed++ == 0)
        self->first_disallowed = ks_tuple_text_copy(&tuple);
    return visit(&tuple, 0, data, error);
}

/* Such tuples may be left from an older model, so they are no error, but they may also be typos. */
static void log_disallowed(const file_source *self, const char *path)
{
    const ks_tuple_text *example = self->first_disallowed;
    if (example)
        g_message("%s: the model does not allow %zu of the tuples, such as %s %s %s", path,
                  self->n_disallowed, example->user, example->relation, example->object);
}

static bool read_tuples(ks_tuple_source *source, ks_source_tuple_visitor visit, void *data,
                        ks_read_progress *progress, GError **error)
{
    file_source *self = (file_source *)source;
    const char *path = ks_source_config(source)->tuples_file;
    g_autofree char *buffer = g_malloc(MAX_LINE);
    for (size_t i = 0; i < LINES_PER_BATCH && fgets(buffer, MAX_LINE, self->tuples); i++) {
        self->line_number++;
        if (!strchr(buffer, '\n') && !feof(self->tuples))
            return INVALID(error, "%s:%zu: the line is over %d KB, or is not UTF-8 text", path,
                           self->line_number, MAX_LINE >> 10);
        const char *line = skip_bom(buffer);
        if (line[strspn(line, " \t\r\n")] && !read_line(self, line, visit, data, error)) {
            g_prefix_error(error, "%s:%zu: ", path, self->line_number);
            return false;
        }
    }
    if (ferror(self->tuples))
        return unreadable(path, error);
    progress->is_done = feof(self->tuples);
    progress->fraction = self->size ? (double)ftello(self->tuples) / (double)self->size : 0;
    if (progress->is_done)
        log_disallowed(self, path);
    return true;
}

const ks_tuple_source_type ks_file_source = {
    .open = open_source,
    .close = close_source,
    .read_model = read_model,
    .begin_read = begin_read,
    .read_tuples = read_tuples,
};
