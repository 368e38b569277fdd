/*
 * Gets access tokens for OpenFGA with OAuth 2.0's client credentials grant (RFC 6749, section 4.4).
 *
 * All the clients of one endpoint share a ks_oauth, which is thread-safe. The first caller that
 * needs a token fetches it. The others go on with the old token, or wait if that has expired. No
 * error message holds the secret, a token or any free text from the token server.
 */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>

#include "config/openfga.h"

enum { KS_OAUTH_TOKEN_SIZE = 16 * 1024 };

/* All zeros is the initial state, and there is nothing to free. Times are monotonic. */
typedef struct {
    pthread_mutex_t lock; /* This protects the other fields. It is not held during a fetch. */
    pthread_cond_t fetched;
    bool is_fetching;
    char token[KS_OAUTH_TOKEN_SIZE];
    int64_t renew_at, expires_at;
    int64_t retry_at; /* After a failure, no fetch begins before this time. */
    char problem[320];
} ks_oauth;

/* Fails with INVALID if `token_url` would send the secret over a network unencrypted. */
bool ks_oauth_check_settings(const ks_openfga_config *config, GError **error);

/*
 * Returns a copy of a token that has not expired, for g_free(). It fails with UNAVAILABLE if there
 * is none by `deadline`, or once `cancel` is set.
 */
char *ks_oauth_token(ks_oauth *oauth, const ks_openfga_config *config, int64_t deadline,
                     const atomic_bool *cancel, GError **error);

/*
 * Forgets a token that OpenFGA has refused, unless it has been replaced already. `was_renewed`
 * says that it took the place of another refused token. The settings are then probably wrong, so
 * the next fetch is put off to spare the token server.
 */
void ks_oauth_discard(ks_oauth *oauth, const char *token, bool was_renewed);
