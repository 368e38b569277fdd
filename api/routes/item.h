/* Answers with one row. The list's prepare() has limited the query to that row's key. */
#pragma once

#include "api/list.h"

bool ks_item_write(ks_query *query, const ks_digest *walk, ks_response *response,
                   GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Sets the error that a hidden row and a missing row share, and returns false. */
bool ks_item_fail_not_found(GError **error);
