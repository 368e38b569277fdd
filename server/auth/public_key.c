#include "server/auth/public_key.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <sodium.h>
#include <string.h>

enum { MIN_RSA_BITS = 2048 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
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

EVP_PKEY *ks_pem_read(const char *pem)
{
    g_autoptr(BIO) input = BIO_new_mem_buf(pem, -1);
    /* Given no password, OpenSSL might ask for one on the terminal. */
    return PEM_read_bio_PUBKEY(input, NULL, NULL, "");
}

bool ks_pem_is_public_key(const char *pem)
{
    g_autoptr(EVP_PKEY) key = ks_pem_read(pem);
    return key != NULL;
}

const char *ks_pem_algorithm(const char *pem)
{
    g_autoptr(EVP_PKEY) key = ks_pem_read(pem);
    if (key && EVP_PKEY_is_a(key, "RSA"))
        return EVP_PKEY_get_bits(key) >= MIN_RSA_BITS ? "RS256" : NULL;
    char curve[64];
    bool has_curve = key && EVP_PKEY_get_group_name(key, curve, sizeof curve, NULL);
    return has_curve && g_str_equal(curve, SN_X9_62_prime256v1) ? "ES256" : NULL;
}

/* Some identity providers pad their numbers, although the standard forbids it. */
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
    uint8_t point[1 + 2 * KS_P256_BYTES] = {POINT_CONVERSION_UNCOMPRESSED};
    if (!x || !y || BN_bn2binpad(x, point + 1, KS_P256_BYTES) < 0 ||
        BN_bn2binpad(y, point + 1 + KS_P256_BYTES, KS_P256_BYTES) < 0)
        return NULL;
    OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, SN_X9_62_prime256v1, 0);
    OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point, sizeof point);
    return build_key("EC", builder);
}

char *ks_pem_from_jwk(const json_t *jwk)
{
    bool is_rsa = g_strcmp0(json_string_value(json_object_get(jwk, "kty")), "RSA") == 0;
    bool is_p256 = g_strcmp0(json_string_value(json_object_get(jwk, "crv")), "P-256") == 0;
    g_autoptr(EVP_PKEY) key = is_rsa ? rsa_key(jwk) : is_p256 ? p256_key(jwk) : NULL;
    g_autoptr(BIO) output = BIO_new(BIO_s_mem());
    if (!key || !PEM_write_bio_PUBKEY(output, key))
        return NULL;
    char *pem;
    long length = BIO_get_mem_data(output, &pem);
    return g_strndup(pem, length);
}
