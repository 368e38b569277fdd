#include "server/auth/key.h"

#include <glib.h>
#include <jose/b64.h>
#include <jose/openssl.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <string.h>

enum { MIN_RSA_BITS = 2048 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)

/*
 * libjose takes only secrets of 32 to 1024 bytes. HMAC begins by hashing a secret that is longer
 * than a block and padding a shorter one with zeros, so that block gives the same signatures.
 */
json_t *ks_key_from_secret(const char *secret)
{
    uint8_t block[SHA256_CBLOCK] = {0};
    size_t length = strlen(secret);
    if (length <= sizeof block)
        strncpy((char *)block, secret, sizeof block);
    else if (!SHA256((const uint8_t *)secret, length, block))
        g_error("OpenSSL cannot compute SHA-256");
    return json_pack("{ss so}", "kty", "oct", "k", jose_b64_enc(block, sizeof block));
}

json_t *ks_key_from_pem(const char *pem, bool *is_public_key)
{
    g_autoptr(BIO) input = BIO_new_mem_buf(pem, -1);
    /* Given no password, OpenSSL might ask for one on the terminal. */
    g_autoptr(EVP_PKEY) parsed = PEM_read_bio_PUBKEY(input, NULL, NULL, "");
    json_t *key = parsed ? jose_openssl_jwk_from_EVP_PKEY(NULL, parsed) : NULL;
    *is_public_key = parsed != NULL;
    ERR_clear_error();
    return key;
}

json_t *ks_key_from_published(const json_t *jwk)
{
    static const char *const members[] = {"kty", "n", "e", "crv", "x", "y"};
    json_t *key = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        const char *text = json_string_value(json_object_get(jwk, members[i]));
        /* Some identity providers pad their numbers, although the standard forbids it. */
        if (text)
            json_object_set_new(key, members[i], json_stringn(text, strcspn(text, "=")));
    }
    return key;
}

/* With an exponent of 1, anyone can make a signature. */
static bool is_strong_rsa(const EVP_PKEY *key)
{
    g_autoptr(BIGNUM) exponent = NULL;
    return EVP_PKEY_is_a(key, "RSA") && EVP_PKEY_get_bits(key) >= MIN_RSA_BITS &&
           EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_RSA_E, &exponent) && !BN_is_one(exponent);
}

static bool is_p256(const EVP_PKEY *key)
{
    char curve[64];
    return EVP_PKEY_get_group_name(key, curve, sizeof curve, NULL) &&
           g_str_equal(curve, SN_X9_62_prime256v1);
}

const char *ks_key_algorithm(const json_t *key)
{
    g_autoptr(EVP_PKEY) parsed = jose_openssl_jwk_to_EVP_PKEY(NULL, key);
    const char *algorithm = !parsed                 ? NULL
                            : is_strong_rsa(parsed) ? "RS256"
                            : is_p256(parsed)       ? "ES256"
                                                    : NULL;
    ERR_clear_error();
    return algorithm;
}
