/*
 * Answers with the number of visible rows, and with facets. It runs the scan that fills pages, over
 * the columns that the check and the facets need. Where SQL alone can tell which rows are visible,
 * the database does the counting.
 */
#pragma once

#include "api/list.h"

bool ks_count_write(ks_query *query, const ks_digest *walk, ks_response *response,
                    GError **error) G_GNUC_WARN_UNUSED_RESULT;
