#include "api/permission/sync/replica.h"

#include "api/permission/index/builder.h"
#include "api/permission/index/graph_internal.h"
#include "api/permission/openfga/changelog.h"
#include "api/permission/sync/reconcile.h"

enum {
    MODEL_INTERVAL = G_USEC_PER_SEC, /* a new model leaves no trace in the change log */
    ARRIVAL_MEMORY = 10 * G_USEC_PER_SEC,
    MIN_LOOKBACK = 5 * G_USEC_PER_SEC, /* what was written this long before a load counts as new */
    SUSPECTS_PER_STEP = 16,
};

typedef enum { UNSUPPORTED, CONDITIONAL, TOO_LARGE, LOADING, LOADED, FOLLOWING } phase;

static const char *const reasons[] = {
    [UNSUPPORTED] = "the model is of a kind that only OpenFGA can evaluate",
    [CONDITIONAL] = "the model has conditions",
    [TOO_LARGE] = "the store has more than max_tuples tuples, or too many names",
    [LOADING] = "the tuples are still loading",
    [LOADED] = "the tuples are still loading",
    [FOLLOWING] = NULL,
};

struct ks_replica {
    const ks_openfga_config *config;
    ks_openfga_client *client;
    ks_ulid store;
    ks_store_model model;
    int64_t model_read; /* 0: read it before anything else */
    ks_graph *model_only;

    phase phase;
    int64_t phase_began;
    ks_builder *builder; /* this and the rest exist from LOADING on */
    ks_changelog *log;
    char *load_token;
    GQueue suspects;       /* of ks_tuple_text */
    guint urgent_suspects; /* the first so many: no graph is published until they are settled */
    uint64_t repairs;
};

void ks_replica_state_clear(ks_replica_state *view)
{
    ks_graph_unref(view->graph);
    ks_graph_unref(view->model_only);
    *view = (ks_replica_state){0};
}

ks_replica *ks_replica_new(ks_openfga_endpoint *endpoint)
{
    ks_replica *replica = g_new0(ks_replica, 1);
    replica->config = endpoint->config;
    replica->client = ks_openfga_client_new(endpoint);
    return replica;
}

static void drop_index(ks_replica *r, phase next)
{
    g_clear_pointer(&r->builder, ks_builder_free);
    g_clear_pointer(&r->log, ks_changelog_free);
    g_clear_pointer(&r->load_token, g_free);
    g_queue_clear_full(&r->suspects, g_free);
    r->urgent_suspects = 0;
    r->phase = next;
    r->phase_began = g_get_monotonic_time();
}

void ks_replica_free(ks_replica *replica)
{
    drop_index(replica, UNSUPPORTED);
    ks_graph_unref(replica->model_only);
    ks_store_model_clear(&replica->model);
    ks_openfga_client_free(replica->client);
    g_free(replica);
}

/* Read's pages are no snapshot, so the log is followed from before the first of them. */
static void begin_loading(ks_replica *r)
{
    drop_index(r, LOADING);
    int64_t now = g_get_real_time() / G_USEC_PER_SEC;
    int64_t lookback = MAX(r->config->overlap, MIN_LOOKBACK) / G_USEC_PER_SEC + 1;
    int64_t since = (r->model.date ? MIN(now, r->model.date) : now) - lookback;
    r->builder = ks_builder_new(r->model.json, NULL);
    r->log = ks_changelog_new(&r->store, since, r->config->overlap);
}

static void adopt_model(ks_replica *r)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ks_builder) empty = ks_builder_new(r->model.json, &error);
    ks_graph_unref(r->model_only);
    r->model_only = empty ? ks_builder_publish(empty) : NULL;
    g_message("OpenFGA: using model %s of store %s", r->model.id.text, r->store.text);
    if (!r->model_only) {
        g_warning("OpenFGA: %s", error->message);
        drop_index(r, UNSUPPORTED);
    } else if (r->model_only->model->conditional) {
        drop_index(r, CONDITIONAL);
    } else if (!r->builder || !ks_builder_set_model(r->builder, r->model.json, NULL)) {
        begin_loading(r);
    }
}

/* The store is looked up each time too: the log of one that has been deleted just falls silent. */
static bool refresh_model(ks_replica *r, GError **error)
{
    int64_t began = g_get_monotonic_time();
    if (r->model_read && began - r->model_read < MODEL_INTERVAL)
        return true;
    ks_ulid store = r->store;
    if (!ks_store_find(r->client, r->config->store, &r->store, error))
        return false;
    if (!g_str_equal(store.text, r->store.text)) {
        drop_index(r, UNSUPPORTED);
        ks_store_model_clear(&r->model);
    }
    ks_ulid model = r->model.id;
    if (!ks_store_read_model(r->client, &r->store, r->config->model, &r->model, error))
        return false;
    if (!g_str_equal(model.text, r->model.id.text))
        adopt_model(r);
    r->model_read = began;
    return true;
}

static bool holds(const ks_replica *r, const ks_tuple_text *text)
{
    ks_tuple tuple;
    return ks_graph_find_tuple(ks_builder_draft(r->builder), text, &tuple);
}

/* Fails with NO_INDEX. A misspelled tuple is passed over, as no model can allow it. */
static bool put(ks_replica *r, const ks_tuple_text *tuple, bool present, int64_t arrival,
                GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (present)
        ks_builder_add(r->builder, tuple, arrival, &problem);
    else
        ks_builder_remove(r->builder, tuple);
    if (g_error_matches(problem, KS_PERMISSION_ERROR, KS_PERMISSION_ERROR_NO_INDEX) ||
        ks_builder_draft(r->builder)->tuple_count > (uint64_t)r->config->max_tuples)
        return ks_permission_fail(error, KS_PERMISSION_ERROR_NO_INDEX, "%s", reasons[TOO_LARGE]);
    return true;
}

static bool load_tuple(const ks_tuple_text *tuple, void *replica, GError **error)
{
    return put(replica, tuple, true, 0, error);
}

static bool load_page(ks_replica *r, GError **error)
{
    if (!ks_store_read(r->client, &r->store, &r->load_token, load_tuple, r, error))
        return false;
    if (!r->load_token)
        r->phase = LOADED;
    return true;
}

/* Asks the server about the first doubts, and believes it. */
static bool verify_suspects(ks_replica *r, guint limit, GError **error)
{
    g_autoptr(GPtrArray) tuples = g_ptr_array_new();
    for (GList *link = r->suspects.head; link && tuples->len < limit; link = link->next)
        g_ptr_array_add(tuples, link->data);
    g_autofree bool *present = g_new(bool, tuples->len);
    if (!ks_store_holds(r->client, &r->store, (ks_tuple_text **)tuples->pdata, tuples->len, present,
                        error))
        return false;
    for (guint i = 0; i < tuples->len; i++) {
        g_autofree ks_tuple_text *tuple = g_queue_pop_head(&r->suspects);
        if (holds(r, tuple) == present[i])
            continue;
        r->repairs++;
        if (!put(r, tuple, present[i], g_get_monotonic_time(), error))
            return false;
    }
    return true;
}

/*
 * Two changes to one tuple can stand in the log in the opposite order to their commits. The sign is
 * that one of them is late or changes nothing; then only the server knows how things ended.
 */
static void suspect_order(ks_replica *r, GHashTable *odd)
{
    g_autoptr(GPtrArray) repeated = g_ptr_array_new();
    ks_changelog_find_repeated(r->log, odd, repeated);
    for (guint i = 0; i < repeated->len; i++)
        g_queue_push_head(&r->suspects, ks_tuple_text_copy(repeated->pdata[i]));
    r->urgent_suspects += repeated->len;
}

static bool catch_up(ks_replica *r, bool *saw_delete, GError **error)
{
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    if (!ks_changelog_read(r->log, r->client, fresh, error))
        return false;

    int64_t now = g_get_monotonic_time();
    g_autoptr(GHashTable) odd = g_hash_table_new(ks_tuple_text_hash, ks_tuple_text_equal);
    for (guint i = 0; i < fresh->len; i++) {
        const ks_change *change = fresh->pdata[i];
        if (change->late || holds(r, change->tuple) == change->present)
            g_hash_table_add(odd, change->tuple);
        *saw_delete |= !change->present;
        if (!put(r, change->tuple, change->present, now, error))
            return false;
    }
    if (g_hash_table_size(odd))
        suspect_order(r, odd);
    if (r->suspects.length && !verify_suspects(r, r->urgent_suspects + SUSPECTS_PER_STEP, error))
        return false;
    r->urgent_suspects = 0;
    ks_builder_expire(r->builder, now - MAX(r->config->arrival_memory, ARRIVAL_MEMORY));
    return true;
}

static bool advance(ks_replica *r, ks_replica_state *view, GError **error)
{
    if (r->phase == LOADING)
        return load_page(r, error);
    bool saw_delete = false;
    view->as_of = g_get_monotonic_time();
    if (!catch_up(r, &saw_delete, error))
        return false;
    /* The memory store pages by offset, so a delete makes a Read skip some other tuple. */
    view->suspect = r->phase == LOADED && saw_delete;
    view->graph = ks_builder_publish(r->builder);
    r->phase = FOLLOWING;
    return true;
}

static bool step(ks_replica *r, ks_replica_state *view, GError **error)
{
    if (!refresh_model(r, error))
        return false;
    if (r->phase == TOO_LARGE &&
        g_get_monotonic_time() - r->phase_began > r->config->reconcile_interval)
        begin_loading(r);

    g_autoptr(GError) problem = NULL;
    if (r->phase < LOADING || advance(r, view, &problem))
        return true;
    if (problem->code == KS_PERMISSION_ERROR_NO_INDEX) {
        drop_index(r, TOO_LARGE);
        return true;
    }
    if (problem->code == KS_PERMISSION_ERROR_INVALID)
        begin_loading(r);
    g_propagate_error(error, g_steal_pointer(&problem));
    return false;
}

bool ks_replica_step(ks_replica *replica, ks_replica_state *view, GError **error)
{
    *view = (ks_replica_state){0};
    if (!step(replica, view, error)) {
        replica->model_read = 0;
        return false;
    }
    view->store = replica->store;
    view->why = reasons[replica->phase];
    view->model_only = replica->model_only ? ks_graph_ref(replica->model_only) : NULL;
    view->busy = replica->phase == LOADING || replica->phase == LOADED || replica->suspects.length;
    view->repairs = replica->repairs;
    return true;
}

void ks_replica_add_suspects(ks_replica *replica, GPtrArray *tuples)
{
    if (replica->phase == FOLLOWING && tuples->len > KS_MAX_DIFFERENCES) {
        g_warning("OpenFGA: the index differs widely from the store, and will be loaded again");
        begin_loading(replica);
    }
    for (guint i = 0; replica->phase == FOLLOWING && i < tuples->len; i++)
        g_queue_push_tail(&replica->suspects, g_steal_pointer(&tuples->pdata[i]));
    g_ptr_array_unref(tuples);
}
