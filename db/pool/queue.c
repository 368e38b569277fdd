#include "db/pool/queue.h"

#include "db/db.h"
#include "util/clock.h"

typedef enum { NO_OBSTACLE, POOL_IS_FULL, LIST_IS_FULL, CALLER_IS_FULL } obstacle;

typedef struct {
    pthread_cond_t served;
    const ks_request_context *request_context;
    ks_pool_user user;
    int slot;
    GList node;
} waiter;

void ks_pool_queue_init(ks_pool_queue *queue, unsigned size)
{
    *queue = (ks_pool_queue){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .size = size,
        .holders = g_new0(ks_pool_user, size),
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

static obstacle find_obstacle(const ks_pool_queue *queue, const ks_pool_user *user)
{
    const ks_pool_limits *limits = user->limits;
    if (queue->n_idle == 0)
        return POOL_IS_FULL;
    if (!limits)
        return NO_OBSTACLE;

    unsigned of_list = 0, of_caller = 0, of_both = 0;
    for (const ks_pool_user *holder = queue->holders; holder < queue->holders + queue->size;
         holder++) {
        bool same_list = holder->list == user->list;
        bool same_caller = user->caller && holder->caller == user->caller;
        of_list += same_list;
        of_caller += same_caller;
        of_both += same_list && same_caller;
    }
    if (of_list >= limits->per_list || (of_list > 0 && queue->n_idle <= limits->reserved))
        return LIST_IS_FULL;
    /* A caller whose requests are stuck on one list must still be able to use the others. */
    return of_caller >= limits->per_caller && of_both > 0 ? CALLER_IS_FULL : NO_OBSTACLE;
}

static int occupy(ks_pool_queue *queue, const ks_pool_user *user)
{
    g_assert(queue->n_idle > 0);
    int slot = queue->idle[--queue->n_idle];
    queue->holders[slot] = *user;
    return slot;
}

static void serve_waiters(ks_pool_queue *queue)
{
    /* Thousands may wait for one locked table, and they need not all be counted. */
    const void *full_list = NULL;
    for (GList *node = queue->waiters.head; node && queue->n_idle > 0;) {
        waiter *each = node->data;
        node = node->next;
        if (full_list && each->user.list == full_list)
            continue;
        obstacle found = find_obstacle(queue, &each->user);
        if (found == LIST_IS_FULL)
            full_list = each->user.list;
        if (found == NO_OBSTACLE) {
            g_queue_unlink(&queue->waiters, &each->node);
            each->slot = occupy(queue, &each->user);
            pthread_cond_signal(&each->served);
        }
    }
}

static int wait_for_slot(ks_pool_queue *queue, const ks_request_context *request_context,
                         const ks_pool_user *user, int64_t deadline, GError **error)
{
    static const char *const causes[] = {
        [POOL_IS_FULL] = "no database connection is free",
        [LIST_IS_FULL] = "the list holds all the database connections that pool_per_list allows",
        [CALLER_IS_FULL] =
            "the caller holds all the database connections that pool_per_caller allows",
    };
    if (user->limits)
        deadline = MIN(deadline, g_get_monotonic_time() + user->limits->max_wait);
    waiter self = {PTHREAD_COND_INITIALIZER, request_context, *user, -1, {.data = &self}};
    g_queue_push_tail_link(&queue->waiters, &self.node);
    bool in_time = true;
    while (self.slot < 0 && in_time && !ks_request_is_cancelled(request_context))
        in_time = ks_wait_until(&self.served, &queue->lock, deadline);
    pthread_cond_destroy(&self.served);
    if (self.slot < 0) {
        g_queue_unlink(&queue->waiters, &self.node);
        obstacle found = find_obstacle(queue, user);
        g_assert(found != NO_OBSTACLE);
        g_set_error_literal(error, KS_DB_ERROR, KS_DB_ERROR_BUSY, causes[found]);
    }
    return self.slot;
}

int ks_pool_queue_take(ks_pool_queue *queue, const ks_request_context *request_context,
                       int64_t deadline, GError **error)
{
    ks_pool_user user = request_context ? request_context->user : (ks_pool_user){0};
    g_assert(!user.limits == !user.list);
    pthread_mutex_lock(&queue->lock);
    int slot = find_obstacle(queue, &user) == NO_OBSTACLE
                   ? occupy(queue, &user)
                   : wait_for_slot(queue, request_context, &user, deadline, error);
    pthread_mutex_unlock(&queue->lock);
    return slot;
}

void ks_pool_queue_give(ks_pool_queue *queue, int slot)
{
    pthread_mutex_lock(&queue->lock);
    g_assert(slot >= 0 && (unsigned)slot < queue->size && queue->n_idle < queue->size);
    queue->holders[slot] = (ks_pool_user){0};
    queue->idle[queue->n_idle++] = slot;
    serve_waiters(queue);
    pthread_mutex_unlock(&queue->lock);
}

void ks_pool_queue_wake_cancelled(ks_pool_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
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
