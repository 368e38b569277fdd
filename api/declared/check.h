/*
 * Carries out `keysetd check` for one list. The report is an SQL script: each finding is a comment,
 * and the statements that would mend it follow. The caller owns the report and all that it holds.
 */
#pragma once

#include "api/declared/plan/plan.h"
#include "api/permission/permissions.h"

typedef struct {
    ks_session *session;
    ks_permissions *permissions; /* NULL if the configuration has no OpenFGA. */
    GString *script;
    unsigned faults;
} ks_check_report;

/* Adds the list's findings to the report. It fails only if the list cannot be examined. */
bool ks_check_list(ks_check_report *report, const ks_plan *plan,
                   GError **error) G_GNUC_WARN_UNUSED_RESULT;
