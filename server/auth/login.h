/*
 * Finds out who is calling, from a token in a header or a cookie, or from a header that a trusted
 * proxy has set. Thread-safe.
 */
#pragma once

#include <microhttpd.h>

#include "api/request.h"
#include "config/config.h"
#include "server/auth/claims.h"

typedef struct ks_login ks_login;

/*
 * `default_token` is used for a request that brings no token, and may be NULL. It and `config`
 * must outlive the login.
 */
ks_login *ks_login_new(const ks_auth_config *config, const char *default_token, GError **error);
void ks_login_free(ks_login *login);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_login, ks_login_free)

/*
 * Sets the request's `claims` or its `login_fault`. The request only borrows the claims: `claims`
 * receives the reference, or NULL, and the caller drops it after the request.
 *
 * Returns false if the fault is the server's, because the signing keys cannot be fetched in time.
 */
bool ks_login_identify(const ks_login *login, struct MHD_Connection *connection,
                       bool prefers_cookie, ks_request *request, ks_claims **claims);

/* Does what ks_proxies_find_client() describes, with the proxies that the login trusts. */
char *ks_login_find_client_ip(const ks_login *login, struct MHD_Connection *connection);

/* Returns whether there is a key to verify tokens with, if one is needed. */
bool ks_login_is_ready(const ks_login *login);
