#include "server/signature.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <sodium.h>
#include <string.h>

enum { MIN_RSA_BITS = 2048, P256_BYTES = 32 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ECDSA_SIG, ECDSA_SIG_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY_CTX, EVP_PKEY_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OSSL_PARAM, OSSL_PARAM_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OSSL_PARAM_BLD, OSSL_PARAM_BLD_free)

GBytes *ks_base64url_decode(const char *text, size_t length)
{
    size_t size;
    g_autofree uint8_t *bytes = g_malloc(length + 1);
    if (sodium_base642bin(bytes, length, text, length, NULL, &size, NULL,
                          sodium_base64_VARIANT_URLSAFE_NO_PADDING) != 0)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

EVP_PKEY *ks_key_from_pem(const char *text)
{
    g_autoptr(BIO) input = BIO_new_mem_buf(text, -1);
    /* Given no password, OpenSSL might ask for one on the terminal. */
    return PEM_read_bio_PUBKEY(input, NULL, NULL, "");
}

/* Some providers pad their numbers, against the standard. */
static GBytes *member_bytes(const json_t *jwk, const char *name)
{
    const char *text = json_string_value(json_object_get(jwk, name));
    return text ? ks_base64url_decode(text, strcspn(text, "=")) : NULL;
}

static BIGNUM *member_number(const json_t *jwk, const char *name)
{
    g_autoptr(GBytes) bytes = member_bytes(jwk, name);
    return bytes ? BN_bin2bn(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL) : NULL;
}

static EVP_PKEY *build_key(const char *kind, OSSL_PARAM_BLD *builder)
{
    EVP_PKEY *key = NULL;
    g_autoptr(OSSL_PARAM) parameters = OSSL_PARAM_BLD_to_param(builder);
    g_autoptr(EVP_PKEY_CTX) context = EVP_PKEY_CTX_new_from_name(NULL, kind, NULL);
    if (parameters && EVP_PKEY_fromdata_init(context) == 1)
        EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
    return key;
}

static EVP_PKEY *rsa_key(const json_t *jwk)
{
    g_autoptr(BIGNUM) n = member_number(jwk, "n"), e = member_number(jwk, "e");
    g_autoptr(OSSL_PARAM_BLD) builder = OSSL_PARAM_BLD_new();
    if (!n || !e || BN_is_one(e))
        return NULL;
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, n);
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, e);
    return build_key("RSA", builder);
}

static EVP_PKEY *p256_key(const json_t *jwk)
{
    g_autoptr(BIGNUM) x = member_number(jwk, "x"), y = member_number(jwk, "y");
    g_autoptr(OSSL_PARAM_BLD) builder = OSSL_PARAM_BLD_new();
    uint8_t point[1 + 2 * P256_BYTES] = {POINT_CONVERSION_UNCOMPRESSED};
    if (!x || !y || BN_bn2binpad(x, point + 1, P256_BYTES) < 0 ||
        BN_bn2binpad(y, point + 1 + P256_BYTES, P256_BYTES) < 0)
        return NULL;
    OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, SN_X9_62_prime256v1, 0);
    OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point, sizeof point);
    return build_key("EC", builder);
}

EVP_PKEY *ks_key_from_jwk(const json_t *jwk)
{
    if (g_strcmp0(json_string_value(json_object_get(jwk, "kty")), "RSA") == 0)
        return rsa_key(jwk);
    return g_strcmp0(json_string_value(json_object_get(jwk, "crv")), "P-256") == 0 ? p256_key(jwk)
                                                                                   : NULL;
}

const char *ks_key_algorithm(const EVP_PKEY *key)
{
    char curve[64];
    switch (EVP_PKEY_get_base_id(key)) {
    case EVP_PKEY_RSA:
        return EVP_PKEY_get_bits(key) >= MIN_RSA_BITS ? "RS256" : NULL;
    case EVP_PKEY_EC:
        return EVP_PKEY_get_group_name(key, curve, sizeof curve, NULL) &&
                       g_str_equal(curve, SN_X9_62_prime256v1)
                   ? "ES256"
                   : NULL;
    default:
        return NULL;
    }
}

/* A token holds ECDSA's two numbers side by side, and OpenSSL wants them in DER. */
static GBytes *as_der(GBytes *signature)
{
    size_t size;
    const uint8_t *numbers = g_bytes_get_data(signature, &size);
    if (size != 2 * P256_BYTES)
        return NULL;
    g_autoptr(ECDSA_SIG) pair = ECDSA_SIG_new();
    ECDSA_SIG_set0(pair, BN_bin2bn(numbers, P256_BYTES, NULL),
                   BN_bin2bn(numbers + P256_BYTES, P256_BYTES, NULL));
    uint8_t der[3 * P256_BYTES], *end = der;
    int length = i2d_ECDSA_SIG(pair, &end);
    return length > 0 ? g_bytes_new(der, length) : NULL;
}

bool ks_key_verifies(EVP_PKEY *key, const char *text, size_t length, GBytes *signature)
{
    g_autoptr(GBytes) given =
        EVP_PKEY_get_base_id(key) == EVP_PKEY_EC ? as_der(signature) : g_bytes_ref(signature);
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    bool is_valid = given && EVP_DigestVerifyInit(context, NULL, EVP_sha256(), NULL, key) == 1 &&
                    EVP_DigestVerify(context, g_bytes_get_data(given, NULL),
                                     g_bytes_get_size(given), (const uint8_t *)text, length) == 1;
    /* A database driver on this thread would take the complaints for its own. */
    ERR_clear_error();
    return is_valid;
}

bool ks_secret_verifies(const char *secret, const char *text, size_t length, GBytes *signature)
{
    uint8_t expected[SHA256_DIGEST_LENGTH];
    return g_bytes_get_size(signature) == sizeof expected &&
           HMAC(EVP_sha256(), secret, (int)strlen(secret), (const uint8_t *)text, length, expected,
                NULL) &&
           CRYPTO_memcmp(g_bytes_get_data(signature, NULL), expected, sizeof expected) == 0;
}
