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

static void *connect_in_thread(void *data)
{
    ks_connect_attempt *attempt = data;
    const ks_db_target *target = attempt->target;
    ks_connection *connection =
        target->driver->connect(&target->url, &target->options, &attempt->failure);
    if (connection && attempt->abandoned)
        target->driver->kill_abandoned(connection, attempt->abandoned);
    g_clear_pointer(&attempt->abandoned, target->driver->disconnect);

    pthread_mutex_lock(&attempt->lock);
    attempt->has_ended = true;
    pthread_cond_signal(&attempt->ended);
    pthread_mutex_unlock(&attempt->lock);
    return connection;
}

ks_connect_attempt *ks_connect_attempt_start(const ks_db_target *target, ks_connection *abandoned,
                                             GError **error)
{
    g_autofree ks_connect_attempt *attempt = g_new(ks_connect_attempt, 1);
    *attempt = (ks_connect_attempt){target, abandoned, .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .ended = PTHREAD_COND_INITIALIZER};
    int status = pthread_create(&attempt->thread, NULL, connect_in_thread, attempt);
    if (status == 0)
        return g_steal_pointer(&attempt);
    g_clear_pointer(&abandoned, target->driver->disconnect);
    g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_BUSY, "no thread can be started: %s",
                g_strerror(status));
    return NULL;
}

bool ks_connect_attempt_wait(ks_connect_attempt *attempt, int64_t deadline)
{
    pthread_mutex_lock(&attempt->lock);
    while (!attempt->has_ended && ks_wait_until(&attempt->ended, &attempt->lock, deadline))
        continue;
    bool has_ended = attempt->has_ended;
    pthread_mutex_unlock(&attempt->lock);
    return has_ended;
}

ks_connection *ks_connect_attempt_finish(ks_connect_attempt *attempt, GError **error)
{
    void *connection;
    pthread_join(attempt->thread, &connection);
    if (attempt->failure)
        g_propagate_error(error, attempt->failure);
    g_free(attempt);
    return connection;
}
