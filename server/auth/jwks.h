/*
 * Keeps the signing keys that a provider publishes, at `jwks_url` or where its `issuer` says. The
 * functions are thread-safe.
 *
 * One thread fetches the keys at the start, then every minute, and whenever a token names an
 * unknown key. A caller whose key is known never waits for that thread. While fetches fail, the
 * last keys are used for another hour. The provider can shorten the minute with max-age, and the
 * hour with stale-if-error.
 */
#pragma once

#include <jansson.h>

#include "config/config.h"

typedef struct ks_jwks ks_jwks;

/* Does not wait for the first fetch. `config` must outlive the result. */
ks_jwks *ks_jwks_new(const ks_jwt_config *config, GError **error);
void ks_jwks_free(ks_jwks *jwks);

/*
 * Returns a copy of the key with this id, for json_decref(). `id` may be NULL if the provider has
 * only one key. If the result is NULL, `is_certain` is true when the provider has no such key, and
 * false when the provider could not be asked.
 */
json_t *ks_jwks_find(ks_jwks *jwks, const char *id, int64_t deadline, bool *is_certain);

/* Returns a number that changes whenever the keys do. It takes no lock. */
unsigned ks_jwks_generation(const ks_jwks *jwks);

bool ks_jwks_has_keys(ks_jwks *jwks);
