/*
 * Turns secrets and public keys into JWKs, and checks signatures with them. The caller owns each
 * result. Thread-safe.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* The secret may have any length. `algorithm` is HS256, HS384 or HS512. */
json_t *ks_key_from_secret(const char *secret, const char *algorithm);

/*
 * Reads a public key, or that of an X.509 certificate. Returns NULL if the text is neither, or if
 * the key is of a kind that a JWK cannot hold. `is_readable` tells the two apart.
 */
json_t *ks_key_from_pem(const char *pem, bool *is_readable);

/* Copies only the public key from a JWK that a provider has published. */
json_t *ks_key_from_published(const json_t *jwk);

/*
 * Returns the usual algorithm for a public key, which for RSA is RS256. Returns NULL if the key is
 * NULL, malformed, too weak or of another kind.
 */
const char *ks_key_algorithm(const json_t *key);
bool ks_key_suits(const json_t *key, const char *algorithm);

/*
 * `jws` has the members `protected`, `payload` and `signature`. The caller has checked that its
 * header names an algorithm that the key suits.
 */
bool ks_key_has_signed(const json_t *key, const json_t *jws);
