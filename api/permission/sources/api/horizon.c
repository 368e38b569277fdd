#include "api/permission/sources/api/horizon.h"

/*
 * The shortest horizon is a minute. So if the log shows a change that is younger than RECENT, there
 * is no horizon, and none can delay a change that arrives within RECHECK_AFTER either.
 */
enum { RECENT = 45 * G_USEC_PER_SEC, RECHECK_AFTER = 10 * G_USEC_PER_SEC };

/*
 * The changes' timestamps are of no use here, because they come from the database's clock and may
 * be in its time zone. A start_time is compared with OpenFGA's own clock.
 */
bool ks_horizon_check(ks_horizon *horizon, const ks_log_reader *reader,
                      const ks_changelog_news *news, GError **error)
{
    int64_t now = news->server_time;
    horizon->has_unchecked_changes |=
        news->n_new > 0 && horizon->previous_read && now - horizon->ruled_out_at > RECHECK_AFTER;
    if (horizon->has_unchecked_changes || horizon->is_detected) {
        /* A new change that was not recent at the previous read should have been in that read. */
        int64_t since = (horizon->is_detected ? now : horizon->previous_read) - RECENT;
        bool has_recent;
        if (!ks_log_has_changes_since(reader, since, &has_recent, error))
            return false;
        horizon->has_unchecked_changes = false;
        horizon->is_detected = !has_recent;
        if (has_recent)
            horizon->ruled_out_at = since + RECENT;
    }
    horizon->previous_read = now;
    return true;
}
