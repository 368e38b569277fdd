/* Verifies JWTs, and remembers those that passed until they expire. Thread-safe. */
#pragma once

#include <jansson.h>

#include "config/config.h"

typedef struct ks_verifier ks_verifier;

ks_verifier *ks_verifier_new(const ks_jwt_config *config, GError **error);
void ks_verifier_free(ks_verifier *verifier);

/* A reference to the claims, which must not be changed; or NULL, with `fault` set to why. */
json_t *ks_verifier_check(ks_verifier *verifier, const char *token, const char **fault);
