#include "db/pool/connect.h"

#include "util/clock.h"

struct ks_connect_attempt {
    const ks_db_target *target;
    ks_connection *abandoned;
    pthread_t thread;
    GError *failure;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool has_ended;
};

static void *run(void *data)
{
    ks_connect_attempt *connecting = data;
    const ks_db_target *target = connecting->target;
    ks_connection *connection =
        target->driver->connect(&target->url, &target->options, &connecting->failure);
    if (connection && connecting->abandoned)
        target->driver->kill_abandoned(connection, connecting->abandoned);
    g_clear_pointer(&connecting->abandoned, target->driver->disconnect);

    pthread_mutex_lock(&connecting->lock);
    connecting->has_ended = true;
    pthread_cond_signal(&connecting->ended);
    pthread_mutex_unlock(&connecting->lock);
    return connection;
}

ks_connect_attempt *ks_connect_attempt_start(const ks_db_target *target, ks_connection *abandoned,
                                             GError **error)
{
    g_autofree ks_connect_attempt *connecting = g_new(ks_connect_attempt, 1);
    *connecting = (ks_connect_attempt){target, abandoned, .lock = PTHREAD_MUTEX_INITIALIZER,
                                       .ended = PTHREAD_COND_INITIALIZER};
    int status = pthread_create(&connecting->thread, NULL, run, connecting);
    if (status == 0)
        return g_steal_pointer(&connecting);
    g_clear_pointer(&abandoned, target->driver->disconnect);
    g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_BUSY, "no thread can be started: %s",
                g_strerror(status));
    return NULL;
}

bool ks_connect_attempt_wait(ks_connect_attempt *connecting, int64_t deadline)
{
    pthread_mutex_lock(&connecting->lock);
    while (!connecting->has_ended && ks_wait_until(&connecting->ended, &connecting->lock, deadline))
        continue;
    bool has_ended = connecting->has_ended;
    pthread_mutex_unlock(&connecting->lock);
    return has_ended;
}

ks_connection *ks_connect_attempt_finish(ks_connect_attempt *connecting, GError **error)
{
    void *connection;
    pthread_join(connecting->thread, &connection);
    if (connecting->failure)
        g_propagate_error(error, connecting->failure);
    g_free(connecting);
    return connection;
}
