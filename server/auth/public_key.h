/*
 * Checks and converts public keys for RS256 and ES256, which libjwt takes as PEM text. The caller
 * frees a converted key and decoded bytes. Thread-safe.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

bool ks_pem_is_public_key(const char *pem);

/* Returns the algorithm that the key is for, or NULL if it is too weak or of another kind. */
const char *ks_pem_algorithm(const char *pem);

/* Returns NULL unless the JWK is an RSA or a P-256 key. */
char *ks_pem_from_jwk(const json_t *jwk);

/* Returns NULL unless the text is canonical base64url: no padding, spaces or stray bits. */
GBytes *ks_base64url_decode(const char *text, size_t length);
