#include "db/turnstile.h"

#include <stdbool.h>
#include <time.h>

/* A queue whose first waiter has stood this long takes no more. */
static const int64_t STUCK_AFTER = 2 * G_USEC_PER_SEC;

typedef struct {
    pthread_cond_t served;
    void *item;
    int64_t since;
    GList place;
} waiter;

void ks_turnstile_init(ks_turnstile *turnstile)
{
    *turnstile = (ks_turnstile){.idle = g_ptr_array_new()};
    pthread_mutex_init(&turnstile->lock, NULL);
}

void ks_turnstile_clear(ks_turnstile *turnstile)
{
    g_ptr_array_unref(turnstile->idle);
    pthread_mutex_destroy(&turnstile->lock);
}

static void *wait_in_line(ks_turnstile *turnstile, int64_t deadline)
{
    waiter self = {PTHREAD_COND_INITIALIZER, NULL, g_get_monotonic_time(), {.data = &self}};
    const waiter *first = g_queue_peek_head(&turnstile->waiters);
    if (first && self.since - first->since > STUCK_AFTER)
        return NULL;

    struct timespec until = {deadline / G_USEC_PER_SEC, deadline % G_USEC_PER_SEC * 1000};
    g_queue_push_tail_link(&turnstile->waiters, &self.place);
    bool in_time = true;
    while (!self.item && in_time)
        in_time = !pthread_cond_clockwait(&self.served, &turnstile->lock, CLOCK_MONOTONIC, &until);
    if (!self.item)
        g_queue_unlink(&turnstile->waiters, &self.place);
    pthread_cond_destroy(&self.served);
    return self.item;
}

void *ks_turnstile_take(ks_turnstile *turnstile, int64_t deadline)
{
    pthread_mutex_lock(&turnstile->lock);
    GPtrArray *idle = turnstile->idle;
    void *item = idle->len ? g_ptr_array_steal_index_fast(idle, idle->len - 1)
                           : wait_in_line(turnstile, deadline);
    pthread_mutex_unlock(&turnstile->lock);
    return item;
}

void ks_turnstile_give(ks_turnstile *turnstile, void *item)
{
    pthread_mutex_lock(&turnstile->lock);
    GList *first = g_queue_pop_head_link(&turnstile->waiters);
    if (first) {
        waiter *next = first->data;
        next->item = item;
        pthread_cond_signal(&next->served);
    } else {
        g_ptr_array_add(turnstile->idle, item);
    }
    pthread_mutex_unlock(&turnstile->lock);
}

void ks_turnstile_count(ks_turnstile *turnstile, unsigned *idle, unsigned *waiting)
{
    pthread_mutex_lock(&turnstile->lock);
    *idle = turnstile->idle->len;
    *waiting = turnstile->waiters.length;
    pthread_mutex_unlock(&turnstile->lock);
}
