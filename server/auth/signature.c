#include "server/auth/signature.h"

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <sodium.h>
#include <string.h>

#include "server/auth/public_key.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ECDSA_SIG, ECDSA_SIG_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

static bool compute_hmac(const char *secret, const char *text, uint8_t out[SHA256_DIGEST_LENGTH])
{
    return HMAC(EVP_sha256(), secret, (int)strlen(secret), (const uint8_t *)text, strlen(text), out,
                NULL) != NULL;
}

static bool verify_hmac(const char *secret, const char *text, const uint8_t *signature, size_t size)
{
    uint8_t expected[SHA256_DIGEST_LENGTH];
    return size == sizeof expected && compute_hmac(secret, text, expected) &&
           CRYPTO_memcmp(signature, expected, size) == 0;
}

static bool verify_with_key(const char *pem, const char *text, const uint8_t *signature,
                            size_t size)
{
    g_autoptr(EVP_PKEY) key = ks_pem_read(pem);
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    return key && context && EVP_DigestVerifyInit(context, NULL, EVP_sha256(), NULL, key) == 1 &&
           EVP_DigestVerify(context, signature, size, (const uint8_t *)text, strlen(text)) == 1;
}

/* A token has the signature's two numbers side by side, and OpenSSL wants them in DER. */
static bool verify_ecdsa(const char *pem, const char *text, const uint8_t *signature, size_t size)
{
    g_autoptr(ECDSA_SIG) numbers = ECDSA_SIG_new();
    if (!numbers || size != 2 * (size_t)KS_P256_BYTES ||
        !ECDSA_SIG_set0(numbers, BN_bin2bn(signature, KS_P256_BYTES, NULL),
                        BN_bin2bn(signature + KS_P256_BYTES, KS_P256_BYTES, NULL)))
        return false;
    uint8_t *der = NULL;
    int der_size = i2d_ECDSA_SIG(numbers, &der);
    bool is_valid = der_size > 0 && verify_with_key(pem, text, der, der_size);
    OPENSSL_free(der);
    return is_valid;
}

bool ks_signature_is_valid(const char *algorithm, const char *key, const char *text,
                           GBytes *signature)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(signature, &size);
    bool is_valid = g_str_equal(algorithm, "HS256")   ? verify_hmac(key, text, bytes, size)
                    : g_str_equal(algorithm, "ES256") ? verify_ecdsa(key, text, bytes, size)
                                                      : verify_with_key(key, text, bytes, size);
    /* A database driver on this thread would mistake OpenSSL's queued errors for its own. */
    ERR_clear_error();
    return is_valid;
}

static char *base64url_encode(const void *bytes, size_t size)
{
    size_t length = sodium_base64_encoded_len(size, sodium_base64_VARIANT_URLSAFE_NO_PADDING);
    return sodium_bin2base64(g_malloc(length), length, bytes, size,
                             sodium_base64_VARIANT_URLSAFE_NO_PADDING);
}

char *ks_sign_token(const json_t *claims, const char *secret)
{
    static const char header_json[] = "{\"alg\":\"HS256\",\"typ\":\"JWT\"}";
    g_autofree char *claims_json = json_dumps(claims, JSON_COMPACT);
    g_autofree char *header = base64url_encode(header_json, strlen(header_json));
    g_autofree char *payload = base64url_encode(claims_json, strlen(claims_json));
    g_autofree char *text = g_strconcat(header, ".", payload, NULL);
    uint8_t hmac[SHA256_DIGEST_LENGTH];
    if (!compute_hmac(secret, text, hmac))
        g_error("OpenSSL cannot compute an HMAC");
    g_autofree char *signature = base64url_encode(hmac, sizeof hmac);
    return g_strconcat(text, ".", signature, NULL);
}
