/*
 * Hands out a fixed set of items to threads, first come, first served. An item that is given
 * back goes straight to the longest waiter, so nobody can overtake.
 */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdint.h>

typedef struct {
    pthread_mutex_t lock;
    GPtrArray *idle; /* a stack, so that a light load keeps reusing the same few */
    GQueue waiters;
} ks_turnstile;

void ks_turnstile_init(ks_turnstile *turnstile);
void ks_turnstile_clear(ks_turnstile *turnstile);

/*
 * NULL if nothing came free before `deadline`; and NULL at once while the queue is stuck, so that
 * overload is shed rather than stored.
 */
void *ks_turnstile_take(ks_turnstile *turnstile, int64_t deadline);
void ks_turnstile_give(ks_turnstile *turnstile, void *item);

void ks_turnstile_count(ks_turnstile *turnstile, unsigned *idle, unsigned *waiting);
