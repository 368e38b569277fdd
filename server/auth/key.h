/*
 * Turns secrets and public keys into the JWKs that libjose signs and verifies with. The caller owns
 * each result. Thread-safe.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* The secret may have any length. */
json_t *ks_key_from_secret(const char *secret);

/* Returns NULL unless the text is a public key of a kind that libjose knows. */
json_t *ks_key_from_pem(const char *pem, bool *is_public_key);

/* Copies only the public key from a JWK that a provider has published. */
json_t *ks_key_from_published(const json_t *jwk);

/* Returns RS256 or ES256, or NULL if the key is NULL, malformed, too weak or of another kind. */
const char *ks_key_algorithm(const json_t *key);
