/* A declared list's `permission`, for one request. */
#pragma once

#include "api/declared/plan/plan.h"
#include "api/list.h"
#include "api/permission/session.h"

typedef struct {
    ks_query *query;
    const ks_plan *plan;
    const ks_auth_config *auth;
    ks_guard *guard; /* the query keeps it */
} ks_permit;

/* Pins the caller's permissions and makes the entry check. It may wait for OpenFGA. */
bool ks_permit_open(ks_permit *permit, ks_authority *authority,
                    GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Sets allowed[i] to whether the caller has `relation` on the object of rows[i]. */
bool ks_permit_check(const ks_permit *permit, const char *relation, const ks_row *rows,
                     size_t count, bool *allowed, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The list's shortlist hook. */
void ks_permit_shortlist(const ks_permit *permit, size_t cap);
