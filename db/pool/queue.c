#include "db/pool/queue.h"

#include "util/clock.h"

enum {
    /* Once another caller has waited this long, the caller with most slots is throttled. */
    THROTTLE_AFTER = 50 * 1000,
    THROTTLE_FOR = 5 * G_USEC_PER_SEC,
    /* After this long, one request of the caller with most slots is cancelled. */
    CANCEL_AFTER = 500 * 1000,
    /* Once a request has waited this long, new ones are refused. */
    STUCK_AFTER = 2 * G_USEC_PER_SEC,
};

typedef struct {
    pthread_cond_t served;
    ks_request_context *request_context;
    int slot;
    int64_t since;
    GList node;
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

static unsigned fair_share(const ks_pool_queue *queue)
{
    return MAX(queue->size / 2, 1);
}

static unsigned count_held_by(const ks_pool_queue *queue, uint64_t caller)
{
    unsigned count = 0;
    for (unsigned slot = 0; slot < queue->size; slot++)
        count += caller_of(queue->holders[slot]) == caller;
    return count;
}

/* Returns the caller who holds more than half, or 0. This is Boyer and Moore's majority vote. */
static uint64_t find_majority_caller(const ks_pool_queue *queue)
{
    uint64_t leader = 0;
    for (int slot = 0, lead = 0; slot < (int)queue->size; slot++) {
        leader = lead ? leader : caller_of(queue->holders[slot]);
        lead += caller_of(queue->holders[slot]) == leader ? 1 : -1;
    }
    return count_held_by(queue, leader) > fair_share(queue) ? leader : 0;
}

/* Returns the caller who may have no more slots now, or 0. */
static uint64_t find_blocked_caller(const ks_pool_queue *queue)
{
    return queue->throttled && count_held_by(queue, queue->throttled) >= fair_share(queue)
               ? queue->throttled
               : 0;
}

static bool belongs_to(const ks_request_context *request_context, uint64_t caller)
{
    return caller && caller_of(request_context) == caller;
}

static waiter *first_waiter_except(const ks_pool_queue *queue, uint64_t caller)
{
    GList *node = queue->waiters.head;
    while (node && belongs_to(((waiter *)node->data)->request_context, caller))
        node = node->next;
    return node ? node->data : NULL;
}

static int occupy(ks_pool_queue *queue, ks_request_context *request_context)
{
    g_assert(queue->n_idle > 0);
    int slot = queue->idle[--queue->n_idle];
    queue->holders[slot] = request_context;
    return slot;
}

static void serve_waiters(ks_pool_queue *queue)
{
    for (waiter *next;
         queue->n_idle && (next = first_waiter_except(queue, find_blocked_caller(queue)));) {
        g_queue_unlink(&queue->waiters, &next->node);
        next->slot = occupy(queue, next->request_context);
        pthread_cond_signal(&next->served);
    }
}

/* The waiting requests of the caller with most slots are no reason to refuse other callers. */
static bool is_stuck(const ks_pool_queue *queue, const waiter *newcomer)
{
    const waiter *first = first_waiter_except(queue, 0);
    if (!first || newcomer->since - first->since < STUCK_AFTER)
        return false;
    uint64_t majority = queue->throttled ? queue->throttled : find_majority_caller(queue);
    first = belongs_to(newcomer->request_context, majority) ? first
                                                            : first_waiter_except(queue, majority);
    return first && newcomer->since - first->since >= STUCK_AFTER;
}

static int wait_for_slot(ks_pool_queue *queue, ks_request_context *request_context,
                         int64_t deadline)
{
    waiter self = {
        PTHREAD_COND_INITIALIZER, request_context, -1, g_get_monotonic_time(), {.data = &self}};
    if (is_stuck(queue, &self))
        return -1;

    g_queue_push_tail_link(&queue->waiters, &self.node);
    bool in_time = true;
    while (self.slot < 0 && in_time && !ks_request_is_cancelled(request_context))
        in_time = ks_wait_until(&self.served, &queue->lock, deadline);
    if (self.slot < 0)
        g_queue_unlink(&queue->waiters, &self.node);
    pthread_cond_destroy(&self.served);
    return self.slot;
}

int ks_pool_queue_take(ks_pool_queue *queue, ks_request_context *request_context, int64_t deadline)
{
    pthread_mutex_lock(&queue->lock);
    int slot = queue->n_idle && !belongs_to(request_context, find_blocked_caller(queue))
                   ? occupy(queue, request_context)
                   : wait_for_slot(queue, request_context, deadline);
    pthread_mutex_unlock(&queue->lock);
    return slot;
}

void ks_pool_queue_give(ks_pool_queue *queue, int slot)
{
    pthread_mutex_lock(&queue->lock);
    g_assert(slot >= 0 && (unsigned)slot < queue->size && queue->n_idle < queue->size);
    queue->holders[slot] = NULL;
    queue->idle[queue->n_idle++] = slot;
    serve_waiters(queue);
    pthread_mutex_unlock(&queue->lock);
}

/* Does nothing if a holder is already cancelled, because its slot is about to come free. */
static void cancel_one_request(ks_pool_queue *queue, uint64_t caller)
{
    ks_request_context *chosen = NULL;
    for (unsigned slot = 0; slot < queue->size; slot++) {
        if (ks_request_is_cancelled(queue->holders[slot]))
            return;
        chosen = belongs_to(queue->holders[slot], caller) ? queue->holders[slot] : chosen;
    }
    if (chosen)
        chosen->is_cancelled = true;
}

void ks_pool_queue_review(ks_pool_queue *queue, int64_t now)
{
    pthread_mutex_lock(&queue->lock);
    uint64_t majority = queue->waiters.head ? find_majority_caller(queue) : 0;
    const waiter *other = majority ? first_waiter_except(queue, majority) : NULL;
    if (other && now - other->since >= THROTTLE_AFTER) {
        queue->throttled = majority;
        queue->throttled_until = now + THROTTLE_FOR;
    }
    if (other && now - other->since >= CANCEL_AFTER)
        cancel_one_request(queue, majority);
    if (now > queue->throttled_until)
        queue->throttled = 0;
    serve_waiters(queue);

    for (GList *node = queue->waiters.head; node; node = node->next) {
        waiter *each = node->data;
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
