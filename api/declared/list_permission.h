/*
 * Applies a declared list's `permission` to one request. It belongs to that request's thread, and
 * owns nothing: the query frees whatever it allocates.
 */
#pragma once

#include "api/declared/context.h"
#include "api/permission/session.h"

typedef struct {
    ks_query *query;
    const ks_plan *plan;
    const ks_auth_config *auth;
    ks_list_context *context;
    ks_permission_session *session;
} ks_list_permission;

/* Adds each question that a request to the list could ask. */
void ks_list_permission_add_needs(const ks_permission_config *config, ks_needs *needs);

/* Pins the caller's permissions and makes the entry check. It may wait for OpenFGA. */
bool ks_list_permission_open(ks_list_permission *permission, ks_permissions *permissions,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Does what ks_permission_session_candidates() describes, for the rows of one source. `ids` holds
 * one array for each of the plan's `row_ids`.
 */
ks_listing ks_list_permission_candidates(const ks_list_permission *permission, size_t source,
                                         size_t cap, bool must_be_exact, GPtrArray *const *ids);

/*
 * Sets allowed[i] to whether the caller has `relation` on the object of rows[i]. The rows have
 * `width` columns, which shows whether they come from a narrow read.
 */
bool ks_list_permission_check(const ks_list_permission *permission, const char *relation,
                              const ks_row *rows, size_t width, size_t count, bool *allowed,
                              GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * These two append reasons as evaluator/reason.h writes them. The first does nothing unless there
 * is an entry check, and ks_list_permission_open() has come as far as that.
 */
bool ks_list_permission_explain_entry(const ks_list_permission *permission, GString *out,
                                      GError **error) G_GNUC_WARN_UNUSED_RESULT;
bool ks_list_permission_explain(const ks_list_permission *permission, size_t source, ks_row row,
                                GString *out, bool *allowed,
                                GError **error) G_GNUC_WARN_UNUSED_RESULT;
