#include "api/permission/sync/follower.h"

#include <signal.h>

#include "api/permission/index/graph_internal.h"
#include "api/permission/sync/reconcile.h"
#include "util/clock.h"

enum {
    MIN_PAUSE = 10 * 1000,
    IDLE_PAUSE = G_USEC_PER_SEC,
    MAX_RETRY_PAUSE = G_USEC_PER_SEC / 2,
    CATCH_UP_TIMEOUT = 60 * G_USEC_PER_SEC,
    RECONCILE_RETRY = 30 * G_USEC_PER_SEC,
    /* Each read of all tuples is followed by a pause this many times as long, which leaves it 5%.
     */
    PAUSE_PER_READ = 19,
    /* If more of the last 32 steps found a change, too many requests would have to be repeated. */
    MAX_RECENT_CHANGES = 3,
};

struct ks_follower {
    ks_openfga_server *server;
    const ks_openfga_config *config;
    const ks_needs *needs;
    ks_indexer *indexer; /* Only the stepping thread uses it. */
    pthread_t threads[2];
    size_t n_threads;
    atomic_bool has_loaded;
    atomic_uint n_provisional; /* This many requests have yet to confirm a provisional graph. */

    pthread_mutex_t lock; /* It guards the rest, and is never held during a step. */
    pthread_cond_t step_wanted, stepped, reconcile_wanted;
    ks_follower_status status;
    int64_t wanted; /* This is the latest moment up to which a request has needed the graph. */
    uint32_t recent_changes; /* Each step adds a bit, which is set if it changed the graph. */
    int64_t reconcile_due;
    /* A reconcile leaves one of these two for the stepping thread. */
    GPtrArray *suspects;
    ks_indexer *replacement;
};

static bool is_closing(const ks_follower *f)
{
    return f->server->endpoint.closing;
}

static void log_transition(const ks_follower_status *before, const ks_indexer_state *state,
                           const GError *error)
{
    if (error && !before->outage)
        g_warning("permissions are unavailable: %s", error->message);
    if (!error && before->outage)
        g_message("OpenFGA answers again");
    if (state->graph && !before->state.graph)
        g_message("OpenFGA: the index holds %zu tuples", state->graph->tuple_count);
    if (state->no_index_reason && !state->is_loading &&
        state->no_index_reason != before->state.no_index_reason)
        g_warning("OpenFGA: there is no index, because %s", state->no_index_reason);
}

/* The caller holds the lock. */
static void schedule_reconcile(ks_follower *f, int64_t interval, int64_t last_read_time)
{
    f->reconcile_due = g_get_monotonic_time() + MAX(interval, last_read_time * PAUSE_PER_READ);
    pthread_cond_signal(&f->reconcile_wanted);
}

/* Takes `state`, which is empty if there is an `error`. */
static void publish(ks_follower *f, ks_indexer_state *state, const GError *error)
{
    pthread_mutex_lock(&f->lock);
    ks_follower_status old = f->status;
    f->status.outage = error ? g_strdup(error->message) : NULL;
    if (error) {
        old.state = *state;
    } else {
        f->status.state = *state;
        if (state->graph)
            state->graph->current_at = state->as_of;
        f->recent_changes = f->recent_changes << 1 | (state->graph != old.state.graph);
        /* Later loads do not count, so that they cannot make a running server unready. */
        if (f->has_loaded)
            f->status.state.last_arrival_at_load = old.state.last_arrival_at_load;
        f->has_loaded = f->has_loaded || !state->is_loading;
    }
    if (!error && old.state.is_loading && !state->is_loading)
        schedule_reconcile(f, state->may_have_skipped_tuples ? 0 : f->config->reconcile_interval,
                           state->load_ends - state->load_began);
    pthread_mutex_unlock(&f->lock);
    pthread_cond_broadcast(&f->stepped);
    /* Freeing a graph can take long, so it is done outside the lock. */
    ks_follower_status_clear(&old);
}

static bool has_work(const ks_follower *f)
{
    const ks_indexer_state *state = &f->status.state;
    return !f->status.outage && (state->has_more_work || f->suspects || f->replacement ||
                                 (state->graph && f->wanted > state->as_of));
}

/* Waits until there is work or the step is due, and then takes what a reconcile has left. */
static void await_next_step(ks_follower *f, int64_t due)
{
    pthread_mutex_lock(&f->lock);
    while (!is_closing(f) && !has_work(f) && ks_wait_until(&f->step_wanted, &f->lock, due))
        continue;
    GPtrArray *suspects = g_steal_pointer(&f->suspects);
    ks_indexer *replacement = g_steal_pointer(&f->replacement);
    pthread_mutex_unlock(&f->lock);
    if (suspects)
        ks_indexer_add_suspects(f->indexer, suspects);
    /* An indexer that has given up its index meanwhile knows of a fault that the new one does not.
     */
    if (replacement && f->status.state.graph) {
        ks_indexer_free(f->indexer);
        f->indexer = replacement;
    } else if (replacement) {
        ks_indexer_free(replacement);
    }
}

static void *keep_stepping(void *data)
{
    ks_follower *f = data;
    int64_t staleness = f->config->max_staleness, retry_pause = 0;
    int64_t pause = staleness ? CLAMP(staleness / 2, MIN_PAUSE, IDLE_PAUSE) : IDLE_PAUSE;
    while (!is_closing(f)) {
        int64_t began = g_get_monotonic_time();
        g_autoptr(GError) error = NULL;
        ks_indexer_state state;
        ks_indexer_step(f->indexer, &state, &error);
        /* Only this thread writes the status, so it can read it without the lock. */
        if (!is_closing(f))
            log_transition(&f->status, &state, error);
        /* A load that starts well and then fails must not be repeated ever more quickly. */
        bool has_recovered = !error && !state.is_loading;
        publish(f, &state, error);

        int64_t due = error ? g_get_monotonic_time() + retry_pause : began + pause;
        if (error || has_recovered)
            retry_pause = error ? CLAMP(retry_pause * 2, MIN_PAUSE, MAX_RETRY_PAUSE) : 0;
        await_next_step(f, due);
    }
    return NULL;
}

/* Steps an indexer until its load has ended. */
static bool load(ks_indexer *indexer, ks_indexer_state *state, GError **error)
{
    while (ks_indexer_step(indexer, state, error)) {
        if (!state->is_loading)
            return true;
        ks_indexer_state_clear(state);
    }
    return false;
}

static ks_graph *current_graph(void *follower, GError **error)
{
    ks_follower *f = follower;
    /* Arriving that much later asks for a catch-up, whatever max_staleness allows. */
    int64_t now = g_get_monotonic_time();
    return ks_follower_pin(f, now + f->config->max_staleness, now + CATCH_UP_TIMEOUT, NULL, error);
}

/* The old index goes on serving requests while the new one loads. */
static ks_indexer *load_replacement(ks_follower *f, GError **error)
{
    g_warning("OpenFGA: the index differs widely from the store, and will be loaded again");
    g_autoptr(ks_indexer) indexer = ks_indexer_new(f->server, f->needs, error);
    ks_indexer_state state;
    if (!indexer || !load(indexer, &state, error))
        return NULL;
    ks_indexer_state_clear(&state);
    return g_steal_pointer(&indexer);
}

/* The caller holds the lock, which is released meanwhile. */
static bool reconcile(ks_follower *f, GError **error)
{
    ks_ulid store = f->status.state.store;
    pthread_mutex_unlock(&f->lock);
    GPtrArray *suspects = ks_reconcile(f->server, &store, f->needs, current_graph, f, error);
    ks_indexer *replacement = NULL;
    if (suspects && suspects->len > KS_MAX_DIFFERENCES) {
        g_clear_pointer(&suspects, g_ptr_array_unref);
        replacement = load_replacement(f, error);
    }
    pthread_mutex_lock(&f->lock);
    f->suspects = suspects;
    f->replacement = replacement;
    pthread_cond_signal(&f->step_wanted);
    return suspects || replacement;
}

static void *keep_reconciling(void *data)
{
    ks_follower *f = data;
    int64_t interval = f->config->reconcile_interval;
    bool is_failing = false;
    pthread_mutex_lock(&f->lock);
    while (!is_closing(f)) {
        if (g_get_monotonic_time() < f->reconcile_due) {
            ks_wait_until(&f->reconcile_wanted, &f->lock, f->reconcile_due);
        } else if (!f->status.state.graph || f->status.outage || f->status.state.has_more_work ||
                   f->suspects || f->replacement) {
            schedule_reconcile(f, IDLE_PAUSE, 0);
        } else {
            int64_t began = g_get_monotonic_time();
            g_autoptr(GError) error = NULL;
            bool was_failing = is_failing;
            is_failing = !reconcile(f, &error);
            if (is_failing && !was_failing && !is_closing(f) &&
                error->code != KS_PERMISSION_ERROR_NO_INDEX)
                g_warning("the index could not be reconciled: %s", error->message);
            schedule_reconcile(f, is_failing ? MIN(interval, RECONCILE_RETRY) : interval,
                               g_get_monotonic_time() - began);
        }
    }
    pthread_mutex_unlock(&f->lock);
    return NULL;
}

static bool start_threads(ks_follower *f, GError **error)
{
    /* The threads block all signals, so that the program's main thread receives them. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    void *(*const jobs[])(void *) = {keep_stepping, keep_reconciling};
    int failure = 0;
    while (f->n_threads < G_N_ELEMENTS(jobs) &&
           !(failure = pthread_create(&f->threads[f->n_threads], NULL, jobs[f->n_threads], f)))
        f->n_threads++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !failure || ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE,
                                          "cannot start a thread: %s", g_strerror(failure));
}

static bool load_once(ks_follower *f, GError **error)
{
    g_autoptr(ks_indexer) indexer = g_steal_pointer(&f->indexer);
    f->has_loaded = true;
    return load(indexer, &f->status.state, error);
}

ks_follower *ks_follower_start(ks_openfga_server *server, const ks_needs *needs, GError **error)
{
    ks_indexer *indexer = ks_indexer_new(server, needs, error);
    if (!indexer)
        return NULL;
    ks_follower *f = g_new(ks_follower, 1);
    *f = (ks_follower){
        .server = server,
        .config = server->endpoint.config,
        .needs = needs,
        .indexer = indexer,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .step_wanted = PTHREAD_COND_INITIALIZER,
        .stepped = PTHREAD_COND_INITIALIZER,
        .reconcile_wanted = PTHREAD_COND_INITIALIZER,
    };
    if (ks_indexer_is_static(indexer) ? load_once(f, error) : start_threads(f, error))
        return f;
    ks_follower_stop(f);
    return NULL;
}

void ks_follower_stop(ks_follower *follower)
{
    pthread_mutex_lock(&follower->lock);
    ks_openfga_server_cancel(follower->server);
    pthread_cond_signal(&follower->step_wanted);
    pthread_cond_signal(&follower->reconcile_wanted);
    pthread_cond_broadcast(&follower->stepped);
    pthread_mutex_unlock(&follower->lock);
    for (size_t i = 0; i < follower->n_threads; i++)
        pthread_join(follower->threads[i], NULL);

    ks_follower_status_clear(&follower->status);
    g_clear_pointer(&follower->indexer, ks_indexer_free);
    g_clear_pointer(&follower->replacement, ks_indexer_free);
    g_clear_pointer(&follower->suspects, g_ptr_array_unref);
    pthread_cond_destroy(&follower->step_wanted);
    pthread_cond_destroy(&follower->stepped);
    pthread_cond_destroy(&follower->reconcile_wanted);
    pthread_mutex_destroy(&follower->lock);
    g_free(follower);
}

bool ks_follower_status_check(const ks_follower_status *status, GError **error)
{
    const ks_indexer_state *state = &status->state;
    if (status->outage || (!state->graph && !state->no_index_reason))
        return ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE, "%s",
                                  status->outage ? status->outage : "OpenFGA has not answered yet");
    /*
     * BatchCheck does not stand in during a load, because its calls would slow the load down. But
     * a new model reaches all replicas at once, and must not take them all out of service.
     */
    bool must_wait = state->is_loading && !state->is_widening;
    return state->graph || ks_permission_fail(error,
                                              must_wait ? KS_PERMISSION_ERROR_UNAVAILABLE
                                                        : KS_PERMISSION_ERROR_NO_INDEX,
                                              "%s", state->no_index_reason);
}

static bool is_fresh(const ks_follower_status *status, int64_t needed)
{
    return status->state.graph && status->state.as_of >= needed;
}

/* Whether a graph can be expected by the deadline. */
static bool is_worth_waiting(const ks_follower_status *status, int64_t deadline)
{
    const ks_indexer_state *state = &status->state;
    return !status->outage &&
           (state->is_loading ? state->load_ends < deadline : !state->no_index_reason);
}

/* A catch-up that began in the very microsecond of the arrival may have begun before it. */
static int64_t needed_by(const ks_follower *f, int64_t arrived)
{
    return arrived - f->config->max_staleness + 1;
}

/* The caller holds the lock. */
static void ask_for_step(ks_follower *f, int64_t needed)
{
    f->wanted = MAX(f->wanted, needed);
    pthread_cond_signal(&f->step_wanted);
}

ks_graph *ks_follower_pin(ks_follower *follower, int64_t arrived, int64_t deadline, int64_t *as_of,
                          GError **error)
{
    int64_t needed = needed_by(follower, arrived);
    const ks_follower_status *status = &follower->status;
    pthread_mutex_lock(&follower->lock);
    for (bool in_time = true; in_time && !is_closing(follower) && !is_fresh(status, needed) &&
                              is_worth_waiting(status, deadline);) {
        ask_for_step(follower, needed);
        in_time = ks_wait_until(&follower->stepped, &follower->lock, deadline);
    }
    ks_graph *graph = is_fresh(status, needed) ? ks_graph_ref(status->state.graph) : NULL;
    if (graph && as_of)
        *as_of = MIN(status->state.as_of, g_get_monotonic_time());
    if (!graph && ks_follower_status_check(status, error))
        ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE,
                           "OpenFGA did not answer in time");
    pthread_mutex_unlock(&follower->lock);
    return graph;
}

ks_graph *ks_follower_pin_provisional(ks_follower *follower, int64_t arrived)
{
    int64_t needed = needed_by(follower, arrived);
    const ks_follower_status *status = &follower->status;
    ks_graph *graph = NULL;
    pthread_mutex_lock(&follower->lock);
    if (status->state.graph && !status->outage && !is_fresh(status, needed) &&
        __builtin_popcount(follower->recent_changes) <= MAX_RECENT_CHANGES) {
        graph = ks_graph_ref(status->state.graph);
        /* Among other requests, the first to finish asks for a step that serves them all. */
        if (follower->n_provisional++ == 0)
            ask_for_step(follower, needed);
    }
    pthread_mutex_unlock(&follower->lock);
    return graph;
}

bool ks_follower_confirm(ks_follower *follower, const ks_graph *graph, int64_t arrived,
                         int64_t deadline)
{
    int64_t needed = needed_by(follower, arrived);
    /* A slow page may end after later changes too, and those need not affect it. */
    if (graph->current_at < needed)
        ks_graph_unref(ks_follower_pin(follower, arrived, deadline, NULL, NULL));
    g_assert(follower->n_provisional > 0);
    follower->n_provisional--;
    return graph->current_at >= needed;
}

ks_follower_status ks_follower_get_status(ks_follower *follower)
{
    pthread_mutex_lock(&follower->lock);
    ks_follower_status copy = follower->status;
    copy.outage = g_strdup(copy.outage);
    if (copy.state.graph)
        ks_graph_ref(copy.state.graph);
    if (copy.state.model_only)
        ks_graph_ref(copy.state.model_only);
    pthread_mutex_unlock(&follower->lock);
    return copy;
}

void ks_follower_status_clear(ks_follower_status *status)
{
    ks_indexer_state_clear(&status->state);
    g_clear_pointer(&status->outage, g_free);
}

bool ks_follower_has_loaded(const ks_follower *follower)
{
    return follower->has_loaded;
}
