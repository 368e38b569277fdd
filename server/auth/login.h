/* Who is calling: by a token in a header or a cookie, or on the word of a trusted proxy. */
#pragma once

#include <microhttpd.h>

#include "api/request.h"
#include "config/config.h"

typedef struct ks_login ks_login;

/* `default_token` is used when a request brings none, and may be NULL. Both must outlive it. */
ks_login *ks_login_new(const ks_auth_config *config, const char *default_token, GError **error);
void ks_login_free(ks_login *login);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_login, ks_login_free)

/*
 * Sets the request's `claims`, which the caller releases, or its `login_fault`. Returns false if
 * that fault is not the client's: the signing keys cannot be known by the deadline. Thread-safe.
 */
bool ks_login_identify(const ks_login *login, struct MHD_Connection *connection,
                       bool prefers_cookie, ks_request *request);

/* Whether there is a key to verify tokens with, if one is needed. */
bool ks_login_is_ready(const ks_login *login);
