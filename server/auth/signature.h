/*
 * The signatures of JWTs, with HS256, RS256 and ES256. A key is the secret for HS256, and otherwise
 * a public key as PEM text. Thread-safe.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* `text` is the token up to its second dot. */
bool ks_signature_is_valid(const char *algorithm, const char *key, const char *text,
                           GBytes *signature);

/* Returns a token that is signed with HS256. The caller frees it. */
char *ks_sign_token(const json_t *claims, const char *secret);
