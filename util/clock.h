/* Waits with a deadline. A deadline is in microseconds on the clock of g_get_monotonic_time(). */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>

/* Acts as pthread_cond_wait(), but gives up and returns false at `deadline`. */
static inline bool ks_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline)
{
    struct timespec until = {deadline / G_USEC_PER_SEC, deadline % G_USEC_PER_SEC * 1000};
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until) == 0;
}
