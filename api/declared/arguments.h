/* A request's parameters and claims, checked against a plan. */
#pragma once

#include "api/declared/plan/plan.h"
#include "api/list.h"

enum { KS_MAX_FILTER_VALUES = 500 };

/* Fills in the query: its keyset, parameters, page size, and all that its cursors are bound to. */
bool ks_declared_read_request(ks_query *query, const ks_plan *plan, const ks_auth_config *auth,
                              GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The claim that an input named `sub` or `claims.NAME` stands for; NULL if it is absent or null. */
json_t *ks_declared_claim(const ks_request *request, const ks_auth_config *auth, const char *input);

/* A scalar as text, which the query keeps; NULL for anything else. */
const char *ks_declared_claim_text(ks_query *query, const json_t *claim);
