/* Makes a request's statements run as its list's role, with the caller's claims. See plan.h. */
#pragma once

#include "api/declared/plan/plan.h"
#include "api/list.h"

/* The request must have been read, so that it is known to have every claim that the plan needs. */
bool ks_row_security_open(ks_query *query, const ks_plan *plan, const ks_auth_config *auth,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;
