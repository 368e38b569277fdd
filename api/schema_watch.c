#include "api/schema_watch.h"

/* A migration drops several indexes in a row, so one retry may not be enough. */
enum { MAX_ATTEMPTS = 4 };

bool ks_schema_watch_read(ks_schema_watch *watch, ks_session *session, GError **error)
{
    if (!watch->read(watch->data, session, error))
        return false;
    watch->read_at = g_get_monotonic_time();
    return true;
}

bool ks_schema_watch_refresh(ks_schema_watch *watch, ks_session *session, GError **error)
{
    int64_t read_at = watch->read_at;
    bool is_fresh = read_at && g_get_monotonic_time() - read_at < watch->interval;
    return is_fresh || ks_schema_watch_read(watch, session, error);
}

bool ks_schema_watch_recover(ks_schema_watch *watch, ks_session *session, const GError *failure,
                             unsigned attempts)
{
    return g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_SCHEMA) && attempts < MAX_ATTEMPTS &&
           ks_schema_watch_read(watch, session, NULL);
}
