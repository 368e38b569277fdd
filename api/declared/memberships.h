/*
 * Applies `permission: {column, allowed}` to one request. The database decides each row, in a
 * column of the statement that reads it. The candidates are the results of the `allowed` queries.
 * The module keeps no state.
 */
#pragma once

#include "api/declared/indexes/merge_paths.h"
#include "api/scan/candidates.h"

/* Makes the query's rows carry the database's verdict. */
void ks_memberships_open(ks_query *query, const ks_plan *plan);

/* These two do the work of the hooks `check` and `candidates`. */
void ks_memberships_check(const ks_rows *rows, size_t first, size_t count, bool *visible);
bool ks_memberships_list_candidates(ks_query *query, const ks_selection *selection, size_t cap,
                                    ks_candidates *candidates, ks_listing *listing,
                                    GError **error) G_GNUC_WARN_UNUSED_RESULT;
