/*
 * Hands out numbered seats to threads, first come, first served. A seat that is given back goes
 * straight to the longest waiter.
 *
 * A caller who is alone may have every seat. One who holds more than half while somebody else
 * stands waiting is *restrained*: for some seconds, it gets no seat beyond half. If even then none
 * comes free, one of its errands is called off.
 */
#pragma once

#include <glib.h>
#include <pthread.h>

#include "db/request_context.h"

typedef struct {
    pthread_mutex_t lock;
    unsigned size;
    ks_request_context **holders; /* by seat */
    int *idle;                    /* a stack, so that a light load keeps reusing the same few */
    unsigned n_idle;
    GQueue waiters;
    uint64_t throttled; /* a caller, or 0 */
    int64_t throttled_until;
} ks_pool_queue;

void ks_pool_queue_init(ks_pool_queue *queue, unsigned size);
void ks_pool_queue_clear(ks_pool_queue *queue);

/*
 * A seat; -1 if none came free before `deadline` or the errand was called off; and -1 at once while
 * the queue is stuck, so that overload is shed rather than stored.
 */
int ks_pool_queue_take(ks_pool_queue *queue, ks_request_context *request_context, int64_t deadline);
void ks_pool_queue_give(ks_pool_queue *queue, int slot);

/* To be called many times a second. Restrains, calls off, and wakes those who wait in vain. */
void ks_pool_queue_review(ks_pool_queue *queue, int64_t now);

void ks_pool_queue_count(ks_pool_queue *queue, unsigned *in_use, unsigned *waiting);
