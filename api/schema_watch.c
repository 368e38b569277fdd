#include "api/schema_watch.h"

bool ks_schema_watch_read(ks_schema_watch *watch, ks_session *session, GError **error)
{
    int64_t began = g_get_monotonic_time();
    if (!watch->read(watch->data, session, error))
        return false;
    watch->read_at = began;
    return true;
}

bool ks_schema_watch_refresh(ks_schema_watch *watch, ks_session *session, GError **error)
{
    int64_t read_at = watch->read_at;
    bool is_fresh = read_at && g_get_monotonic_time() - read_at < watch->interval;
    return is_fresh || ks_schema_watch_read(watch, session, error);
}

bool ks_schema_watch_read_since(ks_schema_watch *watch, ks_session *session, int64_t since,
                                GError **error)
{
    /* A request that waits here must not hold the connection that the reading one needs. */
    ks_session_end(session);
    pthread_mutex_lock(&watch->reading);
    g_autoptr(GError) failure = NULL;
    bool is_read = watch->read_at > since || ks_schema_watch_read(watch, session, &failure);
    pthread_mutex_unlock(&watch->reading);
    if (failure) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    return is_read;
}
