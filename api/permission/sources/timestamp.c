#include "api/permission/sources/timestamp.h"

#include <glib.h>

bool ks_timestamp_parse(const char *text, int64_t *time)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) parsed = text ? g_date_time_new_from_iso8601(text, utc) : NULL;
    if (parsed)
        *time = g_date_time_to_unix(parsed) * G_USEC_PER_SEC + g_date_time_get_microsecond(parsed);
    return parsed != NULL;
}

int64_t ks_timestamp_arrival(const char *written_at, int64_t source_now, int64_t memory)
{
    int64_t written;
    if (memory == 0 || !ks_timestamp_parse(written_at, &written))
        return 0;
    /* MySQL drops the fraction, and it is safer to take a tuple for newer than it is. */
    if (written % G_USEC_PER_SEC == 0)
        written += G_USEC_PER_SEC;
    int64_t age = MAX(source_now - written, 0);
    /* The monotonic clock starts at boot, which may be more recent than the write. */
    return age > memory ? 0 : MAX(g_get_monotonic_time() - age, 1);
}
