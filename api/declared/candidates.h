/*
 * Turns the OpenFGA ids that a caller might see into sets of a declared list's rows. An id is
 * looked up as every value that could have given it. Where that cannot be done, the candidates are
 * not listed. The module keeps no state.
 */
#pragma once

#include "api/declared/indexes/merge_paths.h"
#include "api/declared/list_permission.h"
#include "api/scan/candidates.h"

/* Does the work of the `candidates` hook. */
bool ks_declared_list_candidates(const ks_list_permission *permission,
                                 const ks_selection *selection, size_t cap,
                                 ks_candidates *candidates, ks_listing *listing,
                                 GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Returns the set of the rows that have one of `values`, an array of ks_value, in the column. */
ks_candidate_set ks_declared_candidate_set(ks_query *query, const ks_selection *selection,
                                           const ks_candidate_column *column, const GArray *values);
