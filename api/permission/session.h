/*
 * A permission session answers one request's permission questions, through the first backend in
 * backends/ that can. It belongs to one thread.
 */
#pragma once

#include <jansson.h>

#include "api/permission/permissions.h"

typedef struct ks_permission_session ks_permission_session;

/* It may wait for OpenFGA. `context` holds values for conditions; it is borrowed and may be NULL.
 */
ks_permission_session *ks_permission_session_new(ks_permissions *permissions, const char *user,
                                                 json_t *context, int64_t arrived, int64_t deadline,
                                                 GError **error);
void ks_permission_session_free(ks_permission_session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_permission_session, ks_permission_session_free)

/* Whether questions travel to a server, which makes them slow. */
bool ks_permission_session_is_remote(const ks_permission_session *session);

/*
 * Sets allowed[i] for the object `type`:ids[i]. An id that is NULL, or that no object can have,
 * is denied. Fails with UNAVAILABLE if any answer is unknown, and with INVALID if the model lacks
 * the type or the relation.
 */
bool ks_permission_session_check(ks_permission_session *session, const char *type,
                                 const char *relation, const char *const *ids, size_t count,
                                 bool *allowed, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Appends the ids of all objects that might be allowed. The session owns the strings. Returns false
 * if there are more than `cap`, or if the backend cannot list them.
 */
bool ks_permission_session_candidates(ks_permission_session *session, const char *type,
                                      const char *relation, size_t cap, GPtrArray *ids);
