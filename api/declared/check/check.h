/* Checks one list, for `keysetd check` or at start-up. checker.h says how the two differ. */
#pragma once

#include "api/declared/check/checker.h"

/* It fails if the list cannot be examined, and at start-up also if the list is refused. */
bool ks_check_list(ks_check_report *report, const ks_list *list, const ks_plan *plan,
                   ks_session *session, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Ends the script, once every list has been checked. */
void ks_check_report_finish(const ks_check_report *report, const ks_dialect *dialect);
