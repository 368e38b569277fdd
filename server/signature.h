/* The keys and signatures of RFC 7518's HS256, RS256 and ES256, on OpenSSL. Thread-safe. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <openssl/evp.h>
#include <stdbool.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)

/* NULL unless the text is base64url in its one spelling: no padding, spaces or stray bits. */
GBytes *ks_base64url_decode(const char *text, size_t length);

/* These give NULL for what is no public key. */
EVP_PKEY *ks_key_from_pem(const char *text);
EVP_PKEY *ks_key_from_jwk(const json_t *jwk);

/* The one algorithm that the key is for, or NULL if it is too weak or of another kind. */
const char *ks_key_algorithm(const EVP_PKEY *key);

/* Whether `signature` is of the text: by the key's algorithm, or by HS256. */
bool ks_key_verifies(EVP_PKEY *key, const char *text, size_t length, GBytes *signature);
bool ks_secret_verifies(const char *secret, const char *text, size_t length, GBytes *signature);
