/*
 * Notices when OpenFGA runs with --changelog-horizon-offset. That setting hides each change for a
 * minute or more, during which the index would keep a revoked grant.
 */
#pragma once

#include "api/permission/sources/api/changelog.h"

/* It starts zeroed. The times are OpenFGA's. */
typedef struct {
    int64_t previous_read;
    int64_t ruled_out_at;
    bool has_unchecked_changes;
    bool is_detected;
} ks_horizon;

/* To be called after each successful read of the log. It brings `is_detected` up to date. */
bool ks_horizon_check(ks_horizon *horizon, const ks_log_reader *reader,
                      const ks_changelog_news *news, GError **error);
