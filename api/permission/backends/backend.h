/*
 * A permission backend answers one request's permission questions. session.c tries each backend in
 * turn and uses the first that opens. session.h describes what the functions must do.
 *
 * To add a backend, declare it at the end of this file and list it in api/permission/session.c.
 */
#pragma once

#include "api/permission/session.h"

typedef struct {
    bool is_remote; /* Each question travels to a server, which makes it slow. */

    /* Fails with KS_PERMISSION_ERROR_NO_INDEX to leave the request to the next backend. */
    ks_permission_session *(*open)(const ks_permission_request *request, GError **error);
    void (*close)(ks_permission_session *session);

    /* It is NULL if the backend's answers are never provisional. */
    bool (*confirm)(ks_permission_session *session);

    bool (*check)(ks_permission_session *session, const ks_question *question,
                  const char *const *ids, size_t count, bool *allowed, GError **error);

    /* It is NULL if the backend cannot list what a user may see. */
    ks_listing (*candidates)(ks_permission_session *session, const ks_question *question,
                             size_t cap, GPtrArray *const *ids);

    /* Appends the reasons for one row's verdict. It is NULL if the backend knows none. */
    void (*explain)(ks_permission_session *session, const ks_question *question,
                    const char *const *ids, GString *out);
} ks_permission_backend;

/* Each backend starts its own session struct with this one. */
struct ks_permission_session {
    const ks_permission_backend *backend;
    size_t remote_rows;
};

extern const ks_permission_backend ks_index_backend, ks_batch_check_backend;
