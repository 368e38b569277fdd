/*
 * Fills in a list's `context` for one request, and for its rows. It belongs to that request's
 * thread, and the query frees it.
 */
#pragma once

#include "api/declared/plan/plan.h"
#include "api/list.h"

typedef struct {
    ks_query *query;
    const ks_plan *plan;
    const ks_auth_config *auth;
    const char *now, *client_ip; /* Each is read once, when it is first needed. */
    json_t *of_request;          /* This has the entries that use no column. It may be NULL. */
    bool has_columns;
} ks_list_context;

/* Fails if the request cannot give some value. */
ks_list_context *ks_list_context_read(ks_query *query, const ks_plan *plan,
                                      const ks_auth_config *auth, GError **error);

/* Returns a new reference to an object that has all the entries. */
json_t *ks_list_context_of_row(ks_list_context *context, ks_row row);
