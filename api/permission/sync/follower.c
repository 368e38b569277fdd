#include "api/permission/sync/follower.h"

#include <pthread.h>
#include <signal.h>

#include "api/permission/index/graph_internal.h"
#include "api/permission/sync/reconcile.h"
#include "api/permission/sync/replica.h"

enum {
    MIN_PAUSE = 10 * 1000,
    IDLE_PAUSE = G_USEC_PER_SEC,
    MAX_RETRY_PAUSE = G_USEC_PER_SEC / 2,
    RECONCILE_RETRY = 30 * G_USEC_PER_SEC,
    MAX_IDLE_CLIENTS = 32,
};

struct ks_follower {
    ks_openfga_endpoint endpoint;
    pthread_t threads[2];
    size_t thread_count;

    pthread_mutex_t lock; /* over all below; never held during a call */
    pthread_cond_t step_wanted, stepped, reconcile_wanted;
    ks_replica_state view; /* from the last step that succeeded */
    char *outage;          /* why the last step failed, if it did */
    int64_t wanted;        /* the latest moment up to which a request has needed the graph */
    int64_t reconcile_due;
    bool has_loaded;
    int64_t last_arrival_at_load;
    GPtrArray *suspects; /* on their way from the reconciler to the replica */
    GQueue idle_clients;
};

/* False once the time has come. GLib's monotonic clock is CLOCK_MONOTONIC. */
static bool wait_until(ks_follower *f, pthread_cond_t *condition, int64_t time)
{
    struct timespec until = {time / G_USEC_PER_SEC, time % G_USEC_PER_SEC * 1000};
    return pthread_cond_clockwait(condition, &f->lock, CLOCK_MONOTONIC, &until) == 0;
}

static bool has_made_contact(const ks_follower *f)
{
    return f->view.graph || f->view.why;
}

static void log_transition(const ks_follower *f, const ks_replica_state *view, const GError *error)
{
    if (error && !f->outage)
        g_warning("permissions are unavailable: %s", error->message);
    if (!error && f->outage)
        g_message("OpenFGA answers again");
    if (view->graph && !f->view.graph)
        g_message("OpenFGA: the index holds %zu tuples", view->graph->tuple_count);
    if (view->why && view->why != f->view.why)
        g_message("OpenFGA: there is no index, because %s", view->why);
}

/* Leaves the old view in `view`, to be released outside the lock. */
static void publish(ks_follower *f, ks_replica_state *view, const GError *error)
{
    g_free(f->outage);
    f->outage = error ? g_strdup(error->message) : NULL;
    if (error)
        return;
    if (view->graph && !f->view.graph) {
        f->last_arrival_at_load = view->graph->arrival_count ? g_get_monotonic_time() : 0;
        f->reconcile_due =
            view->as_of + (view->suspect ? 0 : f->endpoint.config->reconcile_interval);
        pthread_cond_signal(&f->reconcile_wanted);
    }
    f->has_loaded |= view->graph || !view->busy;
    ks_replica_state old = f->view;
    f->view = *view;
    *view = old;
}

static bool has_work(const ks_follower *f)
{
    return !f->outage &&
           (f->view.busy || f->suspects || (f->view.graph && f->wanted > f->view.as_of));
}

static void *follow(void *data)
{
    ks_follower *f = data;
    int64_t staleness = f->endpoint.config->max_staleness, retry_pause = 0;
    int64_t pause = staleness ? CLAMP(staleness / 2, MIN_PAUSE, IDLE_PAUSE) : IDLE_PAUSE;
    ks_replica *replica = ks_replica_new(&f->endpoint);
    for (;;) {
        int64_t began = g_get_monotonic_time();
        g_autoptr(GError) error = NULL;
        ks_replica_state view;
        ks_replica_step(replica, &view, &error);
        if (!f->endpoint.closing)
            log_transition(f, &view, error);

        pthread_mutex_lock(&f->lock);
        publish(f, &view, error);
        pthread_mutex_unlock(&f->lock);
        pthread_cond_broadcast(&f->stepped);
        ks_replica_state_clear(&view);

        int64_t due = error ? g_get_monotonic_time() + retry_pause : began + pause;
        retry_pause = error ? CLAMP(retry_pause * 2, MIN_PAUSE, MAX_RETRY_PAUSE) : 0;
        pthread_mutex_lock(&f->lock);
        while (!f->endpoint.closing && !has_work(f) && wait_until(f, &f->step_wanted, due))
            continue;
        GPtrArray *suspects = g_steal_pointer(&f->suspects);
        pthread_mutex_unlock(&f->lock);
        if (suspects)
            ks_replica_add_suspects(replica, suspects);
        if (f->endpoint.closing)
            break;
    }
    ks_replica_free(replica);
    return NULL;
}

static ks_graph *share(ks_follower *f, ks_graph *const *graph)
{
    pthread_mutex_lock(&f->lock);
    ks_graph *reference = *graph ? ks_graph_ref(*graph) : NULL;
    pthread_mutex_unlock(&f->lock);
    return reference;
}

static ks_graph *newest_graph(void *data)
{
    ks_follower *f = data;
    return share(f, &f->view.graph);
}

ks_graph *ks_follower_model(ks_follower *follower)
{
    return share(follower, &follower->view.model_only);
}

static GPtrArray *reconcile_once(ks_follower *f, ks_ulid store, bool quietly)
{
    g_autoptr(ks_openfga_client) client = ks_openfga_client_new(&f->endpoint);
    g_autoptr(GError) error = NULL;
    GPtrArray *suspects = ks_reconcile(client, &store, newest_graph, f, &error);
    if (!suspects && !quietly && !f->endpoint.closing &&
        error->code != KS_PERMISSION_ERROR_NO_INDEX)
        g_warning("the index could not be reconciled: %s", error->message);
    return suspects;
}

static void *reconcile(void *data)
{
    ks_follower *f = data;
    int64_t interval = f->endpoint.config->reconcile_interval;
    bool failing = false;
    pthread_mutex_lock(&f->lock);
    while (!f->endpoint.closing) {
        if (wait_until(f, &f->reconcile_wanted, f->reconcile_due))
            continue;
        if (f->view.graph && !f->view.busy && !f->suspects && !f->outage) {
            ks_ulid store = f->view.store;
            pthread_mutex_unlock(&f->lock);
            GPtrArray *suspects = reconcile_once(f, store, failing);
            pthread_mutex_lock(&f->lock);
            f->suspects = suspects;
            failing = !suspects;
            pthread_cond_signal(&f->step_wanted);
            f->reconcile_due =
                g_get_monotonic_time() + (failing ? MIN(interval, RECONCILE_RETRY) : interval);
        } else {
            f->reconcile_due = g_get_monotonic_time() + IDLE_PAUSE;
        }
    }
    pthread_mutex_unlock(&f->lock);
    return NULL;
}

ks_follower *ks_follower_start(const ks_openfga_config *config, GError **error)
{
    ks_follower *f = g_new0(ks_follower, 1);
    f->endpoint.config = config;
    pthread_mutex_init(&f->lock, NULL);
    pthread_cond_init(&f->step_wanted, NULL);
    pthread_cond_init(&f->stepped, NULL);
    pthread_cond_init(&f->reconcile_wanted, NULL);

    /* Signals are for the program's own threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    void *(*const jobs[])(void *) = {follow, reconcile};
    int failure = 0;
    while (
        f->thread_count < G_N_ELEMENTS(jobs) &&
        !(failure = pthread_create(&f->threads[f->thread_count], NULL, jobs[f->thread_count], f)))
        f->thread_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure)
        return f;
    ks_follower_stop(f);
    ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE, "cannot start a thread: %s",
                       g_strerror(failure));
    return NULL;
}

void ks_follower_stop(ks_follower *follower)
{
    pthread_mutex_lock(&follower->lock);
    follower->endpoint.closing = true;
    pthread_cond_signal(&follower->step_wanted);
    pthread_cond_signal(&follower->reconcile_wanted);
    pthread_mutex_unlock(&follower->lock);
    for (size_t i = 0; i < follower->thread_count; i++)
        pthread_join(follower->threads[i], NULL);

    ks_replica_state_clear(&follower->view);
    g_free(follower->outage);
    g_clear_pointer(&follower->suspects, g_ptr_array_unref);
    g_queue_clear_full(&follower->idle_clients, ks_openfga_client_free);
    pthread_cond_destroy(&follower->step_wanted);
    pthread_cond_destroy(&follower->stepped);
    pthread_cond_destroy(&follower->reconcile_wanted);
    pthread_mutex_destroy(&follower->lock);
    g_free(follower);
}

static bool is_fresh(const ks_follower *f, int64_t needed)
{
    return f->view.graph && f->view.as_of >= needed;
}

static bool is_usable(const ks_follower *f, bool need_index, GError **error)
{
    if (f->outage || !has_made_contact(f))
        return ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE, "%s",
                                  f->outage ? f->outage : "OpenFGA has not answered yet");
    if (need_index && !f->view.graph)
        return ks_permission_fail(error, KS_PERMISSION_ERROR_NO_INDEX, "%s", f->view.why);
    return true;
}

ks_graph *ks_follower_pin(ks_follower *follower, int64_t arrived, int64_t deadline, int64_t *as_of,
                          GError **error)
{
    /* A catch-up that began in the very microsecond of the arrival may have begun before it. */
    int64_t needed = arrived - follower->endpoint.config->max_staleness + 1;
    pthread_mutex_lock(&follower->lock);
    for (bool in_time = true;
         in_time && !is_fresh(follower, needed) && !follower->outage && !follower->view.why;) {
        follower->wanted = MAX(follower->wanted, needed);
        pthread_cond_signal(&follower->step_wanted);
        in_time = wait_until(follower, &follower->stepped, deadline);
    }

    ks_graph *graph = is_fresh(follower, needed) ? ks_graph_ref(follower->view.graph) : NULL;
    if (graph && as_of)
        *as_of = follower->view.as_of;
    if (!graph && is_usable(follower, true, error))
        ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE,
                           "OpenFGA did not answer in time");
    pthread_mutex_unlock(&follower->lock);
    return graph;
}

bool ks_follower_ready(ks_follower *follower, bool need_index, GError **error)
{
    pthread_mutex_lock(&follower->lock);
    bool ready = is_usable(follower, need_index, error);
    pthread_mutex_unlock(&follower->lock);
    return ready;
}

bool ks_follower_has_loaded(ks_follower *follower)
{
    pthread_mutex_lock(&follower->lock);
    bool has_loaded = follower->has_loaded;
    pthread_mutex_unlock(&follower->lock);
    return has_loaded;
}

int64_t ks_follower_last_arrival_at_load(ks_follower *follower)
{
    pthread_mutex_lock(&follower->lock);
    int64_t arrival = follower->last_arrival_at_load;
    pthread_mutex_unlock(&follower->lock);
    return arrival;
}

ks_permissions_statistics ks_follower_stats(ks_follower *follower)
{
    ks_permissions_statistics stats = {.failures = follower->endpoint.failures};
    for (size_t kind = 0; kind < KS_OPENFGA_CALL_KINDS; kind++)
        stats.calls[kind] = follower->endpoint.calls[kind];
    pthread_mutex_lock(&follower->lock);
    stats.repairs = follower->view.repairs;
    if (follower->view.graph) {
        stats.indexed = true;
        stats.tuples = follower->view.graph->tuple_count;
        stats.index_age = g_get_monotonic_time() - follower->view.as_of;
    }
    pthread_mutex_unlock(&follower->lock);
    return stats;
}

bool ks_follower_check_all(ks_follower *follower, const ks_question *question,
                           const char *const *ids, size_t count, int64_t deadline, bool *allowed,
                           GError **error)
{
    pthread_mutex_lock(&follower->lock);
    ks_ulid store = follower->view.store;
    g_autoptr(ks_openfga_client) client = g_queue_pop_head(&follower->idle_clients);
    pthread_mutex_unlock(&follower->lock);
    if (!client)
        client = ks_openfga_client_new(&follower->endpoint);

    bool known = ks_store_check_all(client, &store, follower->endpoint.config->model, question, ids,
                                    count, deadline, allowed, error);

    pthread_mutex_lock(&follower->lock);
    if (follower->idle_clients.length < MAX_IDLE_CLIENTS)
        g_queue_push_head(&follower->idle_clients, g_steal_pointer(&client));
    pthread_mutex_unlock(&follower->lock);
    return known;
}
