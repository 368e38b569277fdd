/*
 * Verifies JWTs. The configuration alone chooses the algorithm and the key; a token's header can
 * only agree with it. A token that has passed is remembered until the keys change, so that its
 * next request costs a hash lookup and a look at the clock. Thread-safe.
 */
#pragma once

#include "api/request.h"
#include "config/config.h"

typedef struct ks_verifier ks_verifier;

ks_verifier *ks_verifier_new(const ks_jwt_config *config, GError **error);
void ks_verifier_free(ks_verifier *verifier);

/* As ks_login_identify(). The claims are shared, and must not be changed. */
bool ks_verifier_check(ks_verifier *verifier, const char *token, ks_request *request);
void ks_claims_release(void *claims);

bool ks_verifier_has_keys(const ks_verifier *verifier);
