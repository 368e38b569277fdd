/*
 * `keysetd check`, for one list. What it writes is an SQL script: findings are comments, and the
 * statements are their remedies.
 */
#pragma once

#include "api/declared/plan/plan.h"
#include "api/permission/permissions.h"

typedef struct {
    ks_session *session;
    ks_permissions *permissions; /* may be NULL */
    GString *script;
    unsigned faults;
} ks_check_report;

/* Fails only if the list cannot be examined. */
bool ks_check_list(ks_check_report *findings, const ks_plan *plan,
                   GError **error) G_GNUC_WARN_UNUSED_RESULT;
