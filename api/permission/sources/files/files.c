/*
 * The tuple source for a model file and a file of tuples. Every failure is INVALID, and names the
 * file, the place in it and the cause.
 */
#include "api/permission/index/builder.h"
#include "api/permission/index/graph_internal.h"
#include "api/permission/sources/files/model_file.h"
#include "api/permission/sources/files/tuples.h"
#include "api/permission/sources/source.h"
#include "util/progress.h"

enum { TUPLES_PER_REPORT = 10000 };

typedef struct {
    ks_tuple_source base;
    ks_graph *model_only;
} file_source;

typedef struct {
    const ks_graph *model_only;
    ks_source_tuple_visitor visit;
    void *data;
    ks_progress progress;
    size_t n_tuples;
    size_t n_disallowed;
    char *first_disallowed;
} load;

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
    g_free(self);
}

static bool read_model(ks_tuple_source *source, GError **error)
{
    file_source *self = (file_source *)source;
    const char *path = ks_source_config(source)->model_file;
    g_assert(!self->model_only);
    source->model.json = ks_model_file_read(path, error);
    if (!source->model.json)
        return false;
    g_autoptr(ks_builder) builder = ks_builder_new(source->model.json, error);
    if (!builder) {
        g_prefix_error(error, "%s: ", path);
        return false;
    }
    self->model_only = ks_builder_publish(builder);
    return true;
}

static bool begin_read(ks_tuple_source *source G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return true;
}

/* If it is the tuple's context that does not fit, `*reason` receives a phrase for g_free(). */
static bool model_allows(const ks_graph *graph, const ks_checked_tuple *tuple, char **reason)
{
    const ks_reference *user = &tuple->user;
    const ks_relation *relation =
        ks_model_relation(graph->model, ks_graph_find_name(graph, tuple->object.type),
                          ks_graph_name(graph, tuple->text.relation));
    ks_user_form form = {ks_graph_find_name(graph, user->type),
                         ks_graph_find_name(graph, user->relation), ks_is_wildcard(user->id)};
    if (!relation || (user->relation.length && !form.relation))
        return false;
    if (!tuple->text.condition)
        return ks_relation_admits(relation, form);
    const ks_cel_condition *condition = ks_relation_condition(
        relation, form, ks_graph_name(graph, ks_tuple_text_condition(&tuple->text)));
    g_autofree ks_cel_context *context = ks_cel_context_new(ks_tuple_text_context(&tuple->text));
    return condition &&
           ks_cel_condition_evaluate(condition, context, NULL, 0, reason) != KS_CONDITION_BAD_TUPLE;
}

static char *describe_tuple(const ks_tuple_text *tuple, const char *reason)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s %s", tuple->user, tuple->relation, tuple->object);
    if (tuple->condition)
        g_string_append_printf(text, " with %s", ks_tuple_text_condition(tuple));
    if (reason)
        g_string_append_printf(text, " (%s)", reason);
    return g_string_free(text, FALSE);
}

static bool load_tuple(const ks_checked_tuple *tuple, const ks_input *input, void *data,
                       GError **error)
{
    load *l = data;
    const ks_tuple_text *text = &tuple->text;
    g_autofree char *reason = NULL;
    if (!model_allows(l->model_only, tuple, &reason) && l->n_disallowed++ == 0)
        l->first_disallowed = describe_tuple(text, reason);
    if (++l->n_tuples % TUPLES_PER_REPORT == 0)
        ks_progress_update(&l->progress, l->n_tuples,
                           input->size ? (double)input->consumed / (double)input->size : 0);
    return l->visit(text, 0, l->data, error);
}

/* Files load before any request is served, so all tuples come in one batch. */
static bool read_tuples(ks_tuple_source *source, ks_source_tuple_visitor visit, void *data,
                        ks_read_progress *progress, GError **error)
{
    const ks_openfga_config *config = ks_source_config(source);
    const char *path = config->tuples_file ? config->tuples_file : config->model_file;
    load l = {
        .model_only = ((file_source *)source)->model_only,
        .visit = visit,
        .data = data,
        .progress = ks_progress_start("loading the permissions", "tuples"),
    };
    g_autoptr(ks_input) input = ks_input_open(path, error);
    progress->is_done =
        input && ks_tuples_read(input, &(ks_tuple_sink){.visit = load_tuple, .data = &l}, error);
    ks_progress_end(&l.progress);
    /* Such tuples may be left from an older model, so they are no error. They may also be typos. */
    if (progress->is_done && l.n_disallowed)
        g_message("%s: the model does not allow %zu of the tuples, such as %s", path,
                  l.n_disallowed, l.first_disallowed);
    g_free(l.first_disallowed);
    return progress->is_done;
}

const ks_tuple_source_type ks_file_source = {
    .open = open_source,
    .close = close_source,
    .read_model = read_model,
    .begin_read = begin_read,
    .read_tuples = read_tuples,
};
