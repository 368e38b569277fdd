/* One list that the configuration declares: its current plan and its hooks. Thread-safe. */
#pragma once

#include "api/declared/indexes/merge_paths.h"
#include "api/list.h"
#include "api/permission/permissions.h"

/* The arguments must outlive the list. `permissions` may be NULL if the list is public. */
ks_list *ks_declared_new(const ks_list_config *config, const ks_auth_config *auth,
                         ks_permissions *permissions);
void ks_declared_free(ks_list *list);

/*
 * Returns a reference to the list's current plan. If it has none yet, because the database was
 * down, it is planned first. SQL that the database rejects is a KS_CONFIG_ERROR.
 */
ks_plan *ks_declared_plan(const ks_list *list, ks_session *session, GError **error);

/*
 * Does the work of the `prepare` hook for a made-up request, which has no caller whose permissions
 * could be checked. The `attach` hook can then read its details.
 */
bool ks_declared_prepare_trial(ks_query *query, const ks_plan *plan,
                               GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Returns what a prepared query has selected of its plan. */
const ks_selection *ks_declared_selection(const ks_query *query);
