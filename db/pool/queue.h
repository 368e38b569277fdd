/*
 * Hands out a pool's numbered slots to threads, in the order in which they ask. A slot that is
 * returned goes straight to the thread that has waited longest. The queue is thread-safe, and
 * borrows a request's context while that request waits or holds a slot.
 *
 * A caller who is alone may have every slot. One who holds more than half while another caller
 * waits is *throttled*: for some seconds, it gets no slot beyond half. If still no slot comes free,
 * one of its requests is cancelled.
 */
#pragma once

#include <glib.h>
#include <pthread.h>

#include "db/request_context.h"

typedef struct {
    pthread_mutex_t lock;
    unsigned size;
    ks_request_context **holders; /* The request that holds each slot. */
    int *idle;                    /* A stack, so that a light load reuses the same few slots. */
    unsigned n_idle;
    GQueue waiters;
    uint64_t throttled; /* The throttled caller, or 0. */
    int64_t throttled_until;
} ks_pool_queue;

void ks_pool_queue_init(ks_pool_queue *queue, unsigned size);
void ks_pool_queue_clear(ks_pool_queue *queue);

/*
 * Returns a slot, or -1 if none came free before `deadline` or the request was cancelled. While the
 * queue is not moving it returns -1 at once, so that an overload does not pile up.
 */
int ks_pool_queue_take(ks_pool_queue *queue, ks_request_context *request_context, int64_t deadline);
void ks_pool_queue_give(ks_pool_queue *queue, int slot);

/* Throttles, cancels, and wakes cancelled waiters. Call it many times a second. */
void ks_pool_queue_review(ks_pool_queue *queue, int64_t now);

void ks_pool_queue_count(ks_pool_queue *queue, unsigned *in_use, unsigned *waiting);
