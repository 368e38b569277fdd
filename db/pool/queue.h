/*
 * Hands out a pool's numbered slots to threads, in the order in which they ask. A request that is
 * over one of its limits keeps its place, and those behind it go ahead. The queue is thread-safe,
 * and borrows a request's context while that request waits.
 */
#pragma once

#include <glib.h>
#include <pthread.h>

#include "db/request_context.h"

typedef struct {
    pthread_mutex_t lock;
    unsigned size;
    ks_pool_user *holders; /* The user of each slot. It is zero for an idle one. */
    int *idle;             /* A stack, so that a light load reuses the same few slots. */
    unsigned n_idle;
    GQueue waiters;
} ks_pool_queue;

void ks_pool_queue_init(ks_pool_queue *queue, unsigned size);
void ks_pool_queue_clear(ks_pool_queue *queue);

/* Returns a slot. If the wait is too long or the request is cancelled, it fails with -1. */
int ks_pool_queue_take(ks_pool_queue *queue, const ks_request_context *request_context,
                       int64_t deadline, GError **error);
void ks_pool_queue_give(ks_pool_queue *queue, int slot);

/* Cancelling a request only sets a flag, so call this many times a second. */
void ks_pool_queue_wake_cancelled(ks_pool_queue *queue);

void ks_pool_queue_count(ks_pool_queue *queue, unsigned *in_use, unsigned *waiting);
