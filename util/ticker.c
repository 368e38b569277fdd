#include "util/ticker.h"

#include "util/clock.h"

struct ks_ticker {
    int64_t pause;
    void (*tick)(void *data);
    void *data;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    bool is_stopped;
};

static bool wait_for_next_tick(ks_ticker *ticker)
{
    int64_t next_tick = g_get_monotonic_time() + ticker->pause;
    pthread_mutex_lock(&ticker->lock);
    while (!ticker->is_stopped && ks_wait_until(&ticker->stopped, &ticker->lock, next_tick))
        continue;
    bool is_running = !ticker->is_stopped;
    pthread_mutex_unlock(&ticker->lock);
    return is_running;
}

static void *run(void *data)
{
    ks_ticker *ticker = data;
    while (wait_for_next_tick(ticker))
        ticker->tick(ticker->data);
    return NULL;
}

ks_ticker *ks_ticker_start(int64_t pause, void (*tick)(void *data), void *data)
{
    ks_ticker *ticker = g_new(ks_ticker, 1);
    *ticker = (ks_ticker){pause, tick, data, .lock = PTHREAD_MUTEX_INITIALIZER,
                          .stopped = PTHREAD_COND_INITIALIZER};
    int status = pthread_create(&ticker->thread, NULL, run, ticker);
    if (status != 0)
        g_error("no thread can be started: %s", g_strerror(status));
    return ticker;
}

void ks_ticker_stop(ks_ticker *ticker)
{
    g_assert(!pthread_equal(pthread_self(), ticker->thread));
    pthread_mutex_lock(&ticker->lock);
    ticker->is_stopped = true;
    pthread_cond_signal(&ticker->stopped);
    pthread_mutex_unlock(&ticker->lock);
    pthread_join(ticker->thread, NULL);
    g_free(ticker);
}
