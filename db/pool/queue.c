#include "db/pool/queue.h"

#include "util/clock.h"

enum {
    /* How long somebody waits until: */
    THROTTLE_AFTER = 50 * 1000,       /* a caller who holds most seats is restrained */
    CANCEL_AFTER = 500 * 1000,        /* that caller loses one */
    STUCK_AFTER = 2 * G_USEC_PER_SEC, /* nobody may queue behind */

    THROTTLE_FOR = 5 * G_USEC_PER_SEC,
};

typedef struct {
    pthread_cond_t served;
    ks_request_context *request_context;
    int slot;
    int64_t since;
    GList place;
} waiter;

void ks_pool_queue_init(ks_pool_queue *queue, unsigned size)
{
    *queue = (ks_pool_queue){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .size = size,
        .holders = g_new0(ks_request_context *, size),
        .idle = g_new(int, size),
        .n_idle = size,
    };
    for (unsigned slot = 0; slot < size; slot++)
        queue->idle[slot] = slot;
}

void ks_pool_queue_clear(ks_pool_queue *queue)
{
    g_free(queue->holders);
    g_free(queue->idle);
    pthread_mutex_destroy(&queue->lock);
}

static uint64_t caller_of(const ks_request_context *request_context)
{
    return request_context ? request_context->caller : 0;
}

static unsigned share(const ks_pool_queue *queue)
{
    return MAX(queue->size / 2, 1);
}

static unsigned held_by(const ks_pool_queue *queue, uint64_t caller)
{
    unsigned count = 0;
    for (unsigned slot = 0; slot < queue->size; slot++)
        count += caller_of(queue->holders[slot]) == caller;
    return count;
}

/* The caller who holds more than half, or 0: Boyer and Moore's majority vote. */
static uint64_t find_majority_caller(const ks_pool_queue *queue)
{
    uint64_t leader = 0;
    for (int slot = 0, lead = 0; slot < (int)queue->size; slot++) {
        leader = lead ? leader : caller_of(queue->holders[slot]);
        lead += caller_of(queue->holders[slot]) == leader ? 1 : -1;
    }
    return held_by(queue, leader) > share(queue) ? leader : 0;
}

/* The caller who may have no more seats now, or 0. */
static uint64_t find_blocked_caller(const ks_pool_queue *queue)
{
    return queue->throttled && held_by(queue, queue->throttled) >= share(queue) ? queue->throttled
                                                                                : 0;
}

static bool is_of(const ks_request_context *request_context, uint64_t caller)
{
    return caller && caller_of(request_context) == caller;
}

static waiter *first_waiter_but(const ks_pool_queue *queue, uint64_t caller)
{
    GList *place = queue->waiters.head;
    while (place && is_of(((waiter *)place->data)->request_context, caller))
        place = place->next;
    return place ? place->data : NULL;
}

static int occupy(ks_pool_queue *queue, ks_request_context *request_context)
{
    int slot = queue->idle[--queue->n_idle];
    queue->holders[slot] = request_context;
    return slot;
}

static void serve_waiters(ks_pool_queue *queue)
{
    for (waiter *next;
         queue->n_idle && (next = first_waiter_but(queue, find_blocked_caller(queue)));) {
        g_queue_unlink(&queue->waiters, &next->place);
        next->slot = occupy(queue, next->request_context);
        pthread_cond_signal(&next->served);
    }
}

/* A greedy caller's queue is no reason to turn anybody else away. */
static bool is_stuck(const ks_pool_queue *queue, const waiter *newcomer)
{
    const waiter *first = first_waiter_but(queue, 0);
    if (!first || newcomer->since - first->since < STUCK_AFTER)
        return false;
    uint64_t majority = queue->throttled ? queue->throttled : find_majority_caller(queue);
    first = is_of(newcomer->request_context, majority) ? first : first_waiter_but(queue, majority);
    return first && newcomer->since - first->since >= STUCK_AFTER;
}

static int wait_in_line(ks_pool_queue *queue, ks_request_context *request_context, int64_t deadline)
{
    waiter self = {
        PTHREAD_COND_INITIALIZER, request_context, -1, g_get_monotonic_time(), {.data = &self}};
    if (is_stuck(queue, &self))
        return -1;

    g_queue_push_tail_link(&queue->waiters, &self.place);
    bool in_time = true;
    while (self.slot < 0 && in_time && !ks_request_is_cancelled(request_context))
        in_time = ks_wait_until(&self.served, &queue->lock, deadline);
    if (self.slot < 0)
        g_queue_unlink(&queue->waiters, &self.place);
    pthread_cond_destroy(&self.served);
    return self.slot;
}

int ks_pool_queue_take(ks_pool_queue *queue, ks_request_context *request_context, int64_t deadline)
{
    pthread_mutex_lock(&queue->lock);
    int slot = queue->n_idle && !is_of(request_context, find_blocked_caller(queue))
                   ? occupy(queue, request_context)
                   : wait_in_line(queue, request_context, deadline);
    pthread_mutex_unlock(&queue->lock);
    return slot;
}

void ks_pool_queue_give(ks_pool_queue *queue, int slot)
{
    pthread_mutex_lock(&queue->lock);
    queue->holders[slot] = NULL;
    queue->idle[queue->n_idle++] = slot;
    serve_waiters(queue);
    pthread_mutex_unlock(&queue->lock);
}

/* Unless a seat is about to come free as it is. */
static void cancel_one(ks_pool_queue *queue, uint64_t caller)
{
    ks_request_context *chosen = NULL;
    for (unsigned slot = 0; slot < queue->size; slot++) {
        if (ks_request_is_cancelled(queue->holders[slot]))
            return;
        chosen = is_of(queue->holders[slot], caller) ? queue->holders[slot] : chosen;
    }
    if (chosen)
        chosen->is_cancelled = true;
}

void ks_pool_queue_review(ks_pool_queue *queue, int64_t now)
{
    pthread_mutex_lock(&queue->lock);
    uint64_t majority = queue->waiters.head ? find_majority_caller(queue) : 0;
    const waiter *other = majority ? first_waiter_but(queue, majority) : NULL;
    if (other && now - other->since >= THROTTLE_AFTER) {
        queue->throttled = majority;
        queue->throttled_until = now + THROTTLE_FOR;
    }
    if (other && now - other->since >= CANCEL_AFTER)
        cancel_one(queue, majority);
    if (now > queue->throttled_until)
        queue->throttled = 0;
    serve_waiters(queue);

    for (GList *place = queue->waiters.head; place; place = place->next) {
        waiter *each = place->data;
        if (ks_request_is_cancelled(each->request_context))
            pthread_cond_signal(&each->served);
    }
    pthread_mutex_unlock(&queue->lock);
}

void ks_pool_queue_count(ks_pool_queue *queue, unsigned *in_use, unsigned *waiting)
{
    pthread_mutex_lock(&queue->lock);
    *in_use = queue->size - queue->n_idle;
    *waiting = queue->waiters.length;
    pthread_mutex_unlock(&queue->lock);
}
