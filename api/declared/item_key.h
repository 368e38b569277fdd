/* Limits a request for one row to the key in its path. It keeps no state. */
#pragma once

#include "api/declared/list_permission.h"

/* The rest of the request must have been read, and its permissions opened. */
bool ks_item_key_apply(const ks_list_permission *permission,
                       GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* This is the hook find_key(), for a query that the function above has limited. */
bool ks_item_key_find(ks_query *query, const ks_plan *plan, bool *is_visible,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;
