/*
 * Verifies JWTs. The configuration alone chooses the algorithm and the key, and a token's header
 * must agree with it. A verified token is cached until the keys change, so that its next request
 * costs only a hash lookup and a check of the time. Thread-safe.
 */
#pragma once

#include "api/request.h"
#include "config/config.h"
#include "server/auth/claims.h"

typedef struct ks_verifier ks_verifier;

/* `config` must outlive the verifier. */
ks_verifier *ks_verifier_new(const ks_jwt_config *config, GError **error);
void ks_verifier_free(ks_verifier *verifier);

/*
 * Either sets `claims` to a new reference, or sets the request's `login_fault`. The result is
 * that of ks_login_identify().
 */
bool ks_verifier_check(ks_verifier *verifier, const char *token, ks_request *request,
                       ks_claims **claims);

bool ks_verifier_has_keys(const ks_verifier *verifier);
