/*
 * Says why a request to a declared list shows or hides one row, for `keysetd explain`. The module
 * keeps no state.
 */
#pragma once

#include "api/declared/list_permission.h"

/* Does the work of the hook `explain_row`, for a query that has been prepared. */
bool ks_declared_explain_row(const ks_list_permission *permission, const char *const *key,
                             GString *out, bool *is_shown,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;
