/* A list that the configuration declares. */
#pragma once

#include "api/declared/plan/plan.h"
#include "api/list.h"
#include "api/permission/permissions.h"

/* The arguments must outlive the list; `permissions` may be NULL. */
ks_list *ks_declared_new(const ks_list_config *config, const ks_auth_config *auth,
                         ks_permissions *permissions);
void ks_declared_free(ks_list *list);

/*
 * Asks the database about the list, if that has not been done lately. Until it succeeds, each
 * request tries. SQL that the database rejects is a KS_CONFIG_ERROR.
 */
bool ks_declared_refresh(const ks_list *list, ks_session *session,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* A reference to the list's current plan, which is made first if there is none. */
ks_plan *ks_declared_plan(const ks_list *list, ks_session *session, GError **error);
