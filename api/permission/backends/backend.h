/*
 * A permission backend answers one request's permission questions. session.c tries each backend in
 * turn and uses the first that opens. session.h describes what the functions must do.
 *
 * To add a backend, declare it at the end of this file and list it in api/permission/session.c.
 */
#pragma once

#include <jansson.h>

#include "api/permission/permissions.h"

typedef struct ks_permission_session ks_permission_session;

/* What a session is opened for. All of it is borrowed, and only `context` outlives the call. */
typedef struct {
    ks_permissions *permissions;
    const char *user;
    json_t *context;
    int64_t arrived, deadline;
} ks_permission_request;

typedef struct {
    bool is_remote; /* Each question travels to a server, which makes it slow. */

    /* Fails with KS_PERMISSION_ERROR_NO_INDEX to leave the request to the next backend. */
    ks_permission_session *(*open)(const ks_permission_request *request, GError **error);
    void (*close)(ks_permission_session *session);

    bool (*check)(ks_permission_session *session, const char *type, const char *relation,
                  const char *const *ids, size_t count, bool *allowed, GError **error);

    /* It is NULL if the backend cannot list what a user may see. */
    bool (*candidates)(ks_permission_session *session, const char *type, const char *relation,
                       size_t cap, GPtrArray *ids);
} ks_permission_backend;

/* Each backend starts its own session struct with this one. */
struct ks_permission_session {
    const ks_permission_backend *backend;
};

extern const ks_permission_backend ks_index_backend, ks_batch_check_backend;
