/*
 * Checks and converts public keys for RS256 and ES256, which are kept as PEM text. The caller
 * frees a converted key and decoded bytes. Thread-safe.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <openssl/evp.h>
#include <stdbool.h>

enum { KS_P256_BYTES = 32 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)

/* Returns NULL unless the text is a public key. */
EVP_PKEY *ks_pem_read(const char *pem);

bool ks_pem_is_public_key(const char *pem);

/* Returns the algorithm that the key is for, or NULL if it is too weak or of another kind. */
const char *ks_pem_algorithm(const char *pem);

/* Returns NULL unless the JWK is an RSA or a P-256 key. */
char *ks_pem_from_jwk(const json_t *jwk);

/* Returns NULL unless the text is canonical base64url: no padding, spaces or stray bits. */
GBytes *ks_base64url_decode(const char *text, size_t length);
