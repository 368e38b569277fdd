/*
 * The signing keys that a provider publishes at `jwks_url`. One thread fetches them: at the start,
 * every minute (sooner if the answer's max-age says so), and when a token names an unknown key. A
 * caller whose key is known never waits for it. While fetches fail, the last keys hold for an hour
 * (less if stale-if-error says so). Thread-safe.
 */
#pragma once

#include "config/config.h"

typedef struct ks_jwks ks_jwks;

/* Does not wait for the first fetch. `config` must outlive it. */
ks_jwks *ks_jwks_new(const ks_jwt_config *config, GError **error);
void ks_jwks_free(ks_jwks *jwks);

/*
 * A copy of the PEM key with this id, which may be NULL if the provider has only one. Otherwise
 * NULL, and `is_certain` says whether the provider has no such key or could not be asked.
 */
char *ks_jwks_find(ks_jwks *jwks, const char *id, int64_t deadline, bool *is_certain);

/* Changes whenever the keys do. It takes no lock. */
unsigned ks_jwks_generation(const ks_jwks *jwks);

bool ks_jwks_has_keys(ks_jwks *jwks);
