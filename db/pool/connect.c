#include "db/pool/connect.h"

#include "util/clock.h"

struct ks_dial {
    const ks_target *target;
    ks_link *abandoned;
    pthread_t thread;
    GError *failure;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool has_ended;
};

static void *run(void *data)
{
    ks_dial *dial = data;
    const ks_target *target = dial->target;
    ks_link *link = target->driver->connect(&target->url, &target->options, &dial->failure);
    if (link && dial->abandoned)
        target->driver->finish_off(link, dial->abandoned);
    g_clear_pointer(&dial->abandoned, target->driver->disconnect);

    pthread_mutex_lock(&dial->lock);
    dial->has_ended = true;
    pthread_cond_signal(&dial->ended);
    pthread_mutex_unlock(&dial->lock);
    return link;
}

ks_dial *ks_dial_start(const ks_target *target, ks_link *abandoned, GError **error)
{
    g_autofree ks_dial *dial = g_new(ks_dial, 1);
    *dial = (ks_dial){target, abandoned, .lock = PTHREAD_MUTEX_INITIALIZER,
                      .ended = PTHREAD_COND_INITIALIZER};
    int status = pthread_create(&dial->thread, NULL, run, dial);
    if (status == 0)
        return g_steal_pointer(&dial);
    g_clear_pointer(&abandoned, target->driver->disconnect);
    g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_BUSY, "no thread can be started: %s",
                g_strerror(status));
    return NULL;
}

bool ks_dial_wait(ks_dial *dial, int64_t deadline)
{
    pthread_mutex_lock(&dial->lock);
    while (!dial->has_ended && ks_wait_until(&dial->ended, &dial->lock, deadline))
        continue;
    bool has_ended = dial->has_ended;
    pthread_mutex_unlock(&dial->lock);
    return has_ended;
}

ks_link *ks_dial_finish(ks_dial *dial, GError **error)
{
    void *link;
    pthread_join(dial->thread, &link);
    if (dial->failure)
        g_propagate_error(error, dial->failure);
    g_free(dial);
    return link;
}
