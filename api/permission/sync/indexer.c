#include "api/permission/sync/indexer.h"

#include "api/permission/index/builder.h"
#include "api/permission/index/graph_internal.h"
#include "api/permission/sources/registry.h"
#include "api/permission/sync/spellings.h"
#include "util/progress.h"

/* Requests wait for a step, so each one verifies only a few of a reconcile's suspects. */
enum { SUSPECTS_PER_STEP = 16 };

/* In the first two phases the indexer only watches the model. */
typedef enum { UNSUPPORTED, TOO_LARGE, STARTING, LOADING, LOADED, FOLLOWING } phase;

static const char *const no_index_reasons[] = {
    [UNSUPPORTED] = "the model is of a kind that only OpenFGA can evaluate",

    [TOO_LARGE] = "the store has more than max_tuples tuples, or too many names",
    [STARTING] = "the tuples are still loading",
    [LOADING] = "the tuples are still loading",
    [LOADED] = "the tuples are still loading",
    [FOLLOWING] = NULL,
};

typedef struct {
    ks_progress progress;
    size_t tuples_read;
    int64_t ends;
    int64_t last_arrival;
    const char *advice;
    bool saw_delete;
} load;

struct ks_indexer {
    const ks_openfga_config *config;
    const ks_needs *needs;
    ks_tuple_source *source;
    ks_store_model model;
    ks_graph *model_only;
    phase phase;
    int64_t phase_began;
    load load;
    bool is_widening;
    uint64_t repairs;

    /* These are in use from LOADING on. */
    ks_builder *builder;
    ks_tuple_filter *filter;
    GQueue suspects;       /* These are ks_tuple_text. */
    guint urgent_suspects; /* No graph is published until this many of them are verified. */
    ks_spellings *unmatched_deletes;
};

void ks_indexer_state_clear(ks_indexer_state *state)
{
    ks_graph_unref(state->graph);
    ks_graph_unref(state->model_only);
    *state = (ks_indexer_state){0};
}

static void drop_index(ks_indexer *r, phase next)
{
    ks_progress_end(&r->load.progress);
    g_clear_pointer(&r->builder, ks_builder_free);
    g_clear_pointer(&r->filter, ks_tuple_filter_free);
    g_queue_clear_full(&r->suspects, g_free);
    r->urgent_suspects = 0;
    g_hash_table_remove_all(r->unmatched_deletes);
    r->phase = next;
    r->phase_began = g_get_monotonic_time();
}

ks_indexer *ks_indexer_new(ks_openfga_server *server, const ks_needs *needs, GError **error)
{
    ks_tuple_source *source = ks_tuple_source_open(server, error);
    if (!source)
        return NULL;
    ks_indexer *indexer = g_new(ks_indexer, 1);
    *indexer = (ks_indexer){.config = server->endpoint.config,
                            .needs = needs,
                            .source = source,
                            .unmatched_deletes = ks_spellings_new()};
    drop_index(indexer, STARTING);
    return indexer;
}

void ks_indexer_free(ks_indexer *indexer)
{
    drop_index(indexer, STARTING);
    g_hash_table_unref(indexer->unmatched_deletes);
    ks_graph_unref(indexer->model_only);
    ks_store_model_clear(&indexer->model);
    ks_tuple_source_close(indexer->source);
    g_free(indexer);
}

bool ks_indexer_is_static(const ks_indexer *indexer)
{
    return !indexer->source->type->read_changes;
}

static void widen_index(ks_indexer *r)
{
    if (ks_tuple_filter_widen(r->filter, r->model_only))
        return;
    g_message("OpenFGA: the index will be loaded again, because the model needs other tuples");
    drop_index(r, STARTING);
    r->is_widening = true;
}

/* Takes over the source's model if that is new, and drops an index that cannot serve it. */
static void adopt_model(ks_indexer *r)
{
    const ks_store_model *model = &r->source->model;
    if (r->model.json && ks_ulid_equal(&model->id, &r->model.id) &&
        ks_ulid_equal(&model->store, &r->model.store))
        return;
    ks_store_model_assign(&r->model, model);
    if (!ks_indexer_is_static(r))
        g_message("OpenFGA: using model %s of store %s", model->id.text, model->store.text);

    g_autoptr(GError) error = NULL;
    g_autoptr(ks_builder) empty = ks_builder_new(model->json, &error);
    ks_graph_unref(r->model_only);
    r->model_only = empty ? ks_builder_publish(empty) : NULL;
    if (!empty)
        g_warning("OpenFGA: %s", error->message);
    if (!empty)
        drop_index(r, UNSUPPORTED);
    else if (!r->builder || !ks_builder_set_model(r->builder, model->json, NULL))
        drop_index(r, STARTING);
    else
        widen_index(r);
}

static bool begin_loading(ks_indexer *r, GError **error)
{
    const ks_tuple_source_type *type = r->source->type;
    r->load = (load){.progress = ks_progress_start("loading the permissions", "tuples")};
    if (!type->begin_read(r->source, error) ||
        (type->begin_changes && !type->begin_changes(r->source, error)))
        return false;
    r->builder = ks_builder_new(r->model.json, NULL);
    g_assert(r->builder);
    r->filter = ks_tuple_filter_new(r->needs, r->model_only);
    r->phase = LOADING;
    return true;
}

static bool start(ks_indexer *r, GError **error)
{
    if (!r->source->type->read_model(r->source, error))
        return false;
    adopt_model(r);
    if (r->phase == TOO_LARGE &&
        g_get_monotonic_time() - r->phase_began > r->config->reconcile_interval)
        drop_index(r, STARTING);
    return r->phase != STARTING || begin_loading(r, error);
}

static bool holds(const ks_indexer *r, const ks_tuple_text *text)
{
    ks_tuple tuple;
    return ks_graph_find_tuple(ks_builder_draft(r->builder), text, &tuple);
}

/* Tells whether the index agrees about the tuple, and about its condition if it is present. */
static bool agrees(const ks_indexer *r, const ks_tuple_text *text, bool present)
{
    return present ? ks_graph_find_exact_tuple(ks_builder_draft(r->builder), text, &(ks_tuple){0})
                   : !holds(r, text);
}

/* Fails with NO_INDEX. A misspelled tuple is skipped, since no model can allow it. */
static bool apply(ks_indexer *r, const ks_tuple_text *tuple, bool present, int64_t arrival,
                  GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (present)
        ks_builder_add(r->builder, tuple, r->config->arrival_memory ? arrival : 0, &problem);
    else
        ks_builder_remove(r->builder, tuple);
    if (g_error_matches(problem, KS_PERMISSION_ERROR, KS_PERMISSION_ERROR_NO_INDEX)) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    /* Files have no server to fall back on, so max_tuples does not apply to them. */
    return ks_indexer_is_static(r) ||
           ks_builder_draft(r->builder)->tuple_count <= (uint64_t)r->config->max_tuples ||
           ks_permission_fail(error, KS_PERMISSION_ERROR_NO_INDEX, "%s",
                              no_index_reasons[TOO_LARGE]);
}

static bool load_tuple(const ks_tuple_text *tuple, int64_t arrival, void *indexer, GError **error)
{
    ks_indexer *r = indexer;
    r->load.tuples_read++;
    r->load.last_arrival = MAX(r->load.last_arrival, arrival);
    return !ks_tuple_filter_keeps(r->filter, tuple) || apply(r, tuple, true, arrival, error);
}

static bool load_batch(ks_indexer *r, GError **error)
{
    ks_read_progress read = {0};
    if (!r->source->type->read_tuples(r->source, load_tuple, r, &read, error))
        return false;
    if (read.advice && !r->load.advice) {
        ks_progress_end(&r->load.progress);
        g_warning("%s", read.advice);
        r->load.advice = read.advice;
    }
    if (read.is_done) {
        ks_progress_end(&r->load.progress);
        r->load.ends = g_get_monotonic_time();
        r->phase = LOADED;
    } else {
        r->load.ends = ks_progress_update(&r->load.progress, r->load.tuples_read, read.fraction);
    }
    return true;
}

/* Asks the source about the first suspects, and believes it. */
static bool verify_suspects(ks_indexer *r, guint limit, GError **error)
{
    g_autoptr(GPtrArray) tuples = g_ptr_array_new();
    for (GList *link = r->suspects.head; link && tuples->len < limit; link = link->next)
        g_ptr_array_add(tuples, link->data);
    g_autofree ks_tuple_state *found = g_new0(ks_tuple_state, tuples->len);
    bool succeeded = r->source->type->look_up(r->source, (ks_tuple_text **)tuples->pdata,
                                              tuples->len, found, error);
    for (guint i = 0; succeeded && i < tuples->len; i++) {
        g_autofree ks_tuple_text *tuple = g_queue_pop_head(&r->suspects);
        tuple->condition = found[i].condition;
        if (agrees(r, tuple, found[i].is_present) || !ks_tuple_filter_keeps(r->filter, tuple))
            continue;
        r->repairs++;
        succeeded = apply(r, tuple, found[i].is_present, g_get_monotonic_time(), error);
    }
    for (guint i = 0; i < tuples->len; i++)
        json_decref(found[i].condition);
    return succeeded;
}

static bool apply_change(const ks_change *change, void *indexer, GError **error)
{
    ks_indexer *r = indexer;
    if (change->present)
        ks_tuple_filter_anticipate(r->filter, r->model_only, change->tuple);
    /* A delete that is spelled like no dropped tuple may be another spelling of a kept one. */
    if (change->present ? !ks_tuple_filter_keeps(r->filter, change->tuple)
                        : ks_tuple_filter_has_dropped(r->filter, change->tuple))
        return true;
    /*
     * A change that changes nothing is a sign that the log has it out of order. Directly after a
     * load that sign can be missing, because the load may have seen some of the changes.
     */
    if (change->is_repeated && (change->is_order_unknown || r->phase == LOADED ||
                                holds(r, change->tuple) == change->present)) {
        g_queue_push_head(&r->suspects, ks_tuple_text_copy(change->tuple));
        r->urgent_suspects++;
    }
    if (!change->present && !holds(r, change->tuple))
        ks_spellings_add(r->unmatched_deletes, change->tuple);
    int64_t now = g_get_monotonic_time();
    if (r->phase == LOADED && !change->present)
        r->load.saw_delete = true;
    else if (r->phase == LOADED)
        r->load.last_arrival = now;
    return apply(r, change->tuple, change->present, now, error);
}

static bool catch_up(ks_indexer *r, GError **error)
{
    if (!r->source->type->read_changes(r->source, apply_change, r, error))
        return false;
    r->urgent_suspects +=
        ks_spellings_take_matches(r->unmatched_deletes, ks_builder_draft(r->builder), &r->suspects);
    if (r->suspects.length && !verify_suspects(r, r->urgent_suspects + SUSPECTS_PER_STEP, error))
        return false;
    r->urgent_suspects = 0;
    ks_builder_expire(r->builder, g_get_monotonic_time() - r->config->arrival_memory);
    r->phase = FOLLOWING;
    r->is_widening = false;
    adopt_model(r);
    return true;
}

static bool advance(ks_indexer *r, GError **error)
{
    if (r->phase <= STARTING)
        return start(r, error);
    if (r->phase == LOADING)
        return load_batch(r, error);
    if (!ks_indexer_is_static(r))
        return catch_up(r, error);
    r->phase = FOLLOWING;
    return true;
}

/* Acts on a step's failure, and returns whether the step counts as a success all the same. */
static bool recover(ks_indexer *r, const GError *failure)
{
    if (ks_indexer_is_static(r) || r->phase <= STARTING ||
        failure->code == KS_PERMISSION_ERROR_UNAVAILABLE)
        return false;
    if (failure->code == KS_PERMISSION_ERROR_NO_INDEX) {
        drop_index(r, TOO_LARGE);
        return true;
    }
    /* A load that fails counts as an outage, so that it is not repeated without a pause. */
    bool was_following = r->phase == FOLLOWING;
    if (was_following)
        g_warning("OpenFGA: the index will be loaded again, because %s", failure->message);
    drop_index(r, STARTING);
    return was_following;
}

bool ks_indexer_step(ks_indexer *indexer, ks_indexer_state *state, GError **error)
{
    *state = (ks_indexer_state){0};
    int64_t began = g_get_monotonic_time();
    g_autoptr(GError) failure = NULL;
    if (!advance(indexer, &failure) && !recover(indexer, failure)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }

    phase now = indexer->phase;
    const char *reason = now == FOLLOWING ? indexer->source->distrust : no_index_reasons[now];
    bool is_loading = now >= STARTING && now < FOLLOWING;
    *state = (ks_indexer_state){
        .store = indexer->model.store,
        .graph = reason ? NULL : ks_builder_publish(indexer->builder),
        .as_of = ks_indexer_is_static(indexer) ? INT64_MAX : began,
        .no_index_reason = reason,
        .model_only = indexer->model_only ? ks_graph_ref(indexer->model_only) : NULL,
        .has_more_work = is_loading || indexer->suspects.length,
        .repairs = indexer->repairs,
        .is_loading = is_loading,
        .is_widening = indexer->is_widening,
        .load_began = indexer->load.progress.began,
        .load_ends = indexer->load.ends,
        .last_arrival_at_load = indexer->load.last_arrival,
        .advice = indexer->load.advice,
        /* OpenFGA's memory store pages by offset, so a delete makes Read skip another tuple. */
        .may_have_skipped_tuples =
            indexer->load.saw_delete && !indexer->source->type->reads_snapshot,
    };
    return true;
}

void ks_indexer_add_suspects(ks_indexer *indexer, GPtrArray *tuples)
{
    for (guint i = 0; indexer->phase == FOLLOWING && i < tuples->len; i++)
        if (ks_tuple_filter_keeps(indexer->filter, tuples->pdata[i]))
            g_queue_push_tail(&indexer->suspects, g_steal_pointer(&tuples->pdata[i]));
    g_ptr_array_unref(tuples);
}
