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
    ks_errand **holders; /* by seat */
    int *idle;           /* a stack, so that a light load keeps reusing the same few */
    unsigned n_idle;
    GQueue waiters;
    uint64_t restrained; /* a caller, or 0 */
    int64_t restrained_until;
} ks_turnstile;

void ks_turnstile_init(ks_turnstile *turnstile, unsigned size);
void ks_turnstile_clear(ks_turnstile *turnstile);

/*
 * A seat; -1 if none came free before `deadline` or the errand was called off; and -1 at once while
 * the queue is stuck, so that overload is shed rather than stored.
 */
int ks_turnstile_take(ks_turnstile *turnstile, ks_errand *errand, int64_t deadline);
void ks_turnstile_give(ks_turnstile *turnstile, int seat);

/* To be called many times a second. Restrains, calls off, and wakes those who wait in vain. */
void ks_turnstile_review(ks_turnstile *turnstile, int64_t now);

void ks_turnstile_count(ks_turnstile *turnstile, unsigned *in_use, unsigned *waiting);
