/* Makes a request's contextual tuples out of a list's templates. The module keeps no state. */
#pragma once

#include "api/declared/plan/plan.h"
#include "api/list.h"
#include "api/permission/session.h"

/* Sets the request's `tuples`, which the query owns. Each is well formed, and none is repeated. */
bool ks_contextual_tuples_read(ks_query *query, const ks_plan *plan, const ks_auth_config *auth,
                               ks_permission_request *request,
                               GError **error) G_GNUC_WARN_UNUSED_RESULT;
