/* Public keys for RS256 and ES256, as the PEM text that libjwt takes. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

bool ks_pem_is_public_key(const char *pem);

/* The one algorithm that the key is for, or NULL if it is too weak or of another kind. */
const char *ks_pem_algorithm(const char *pem);

/* NULL unless the JWK is an RSA or a P-256 key. */
char *ks_pem_from_jwk(const json_t *jwk);

/* NULL unless the text is base64url in its one spelling: no padding, spaces or stray bits. */
GBytes *ks_base64url_decode(const char *text, size_t length);
