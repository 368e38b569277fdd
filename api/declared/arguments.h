/*
 * Reads a request's parameters and claims as a declared list's plan requires. It is strict: an
 * unknown parameter or a repeated single value is an error.
 */
#pragma once

#include "api/declared/indexes/merge_paths.h"
#include "api/list.h"

/* Fills in the query's keyset, parameters and page size, and all that its cursors are bound to. */
bool ks_declared_read_request(ks_query *query, const ks_plan *plan, const ks_auth_config *auth,
                              ks_selection *selection, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Binds the path's value for an input that `is_key`. Returns false if no row can have it. */
bool ks_declared_read_key(ks_query *query, const ks_plan *plan, const ks_input *input);

/* Tells whether a request that has been read applies the filter of this input. */
bool ks_declared_uses_filter(const ks_request *request, const ks_input *input);

/* Borrows the claim for an input named `sub` or `claims.NAME`. It is NULL if absent or null. */
json_t *ks_declared_claim(const ks_request *request, const ks_auth_config *auth, const char *input);

/* Returns a scalar claim as text that lasts as long as the query, and NULL for any other. */
const char *ks_declared_claim_text(ks_query *query, const json_t *claim);

/* Returns any claim, or all of them, as JSON that lasts as long as the query. */
const char *ks_declared_claim_json(ks_query *query, const json_t *claim);
