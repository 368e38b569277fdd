#include "server/auth/key.h"

#include <glib.h>
#include <jose/b64.h>
#include <jose/jws.h>
#include <jose/openssl.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <string.h>

enum { MIN_RSA_BITS = 2048, MAX_EDWARDS_KEY_BYTES = 57, MAX_EDWARDS_SIGNATURE_BYTES = 114 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)

/*
 * libjose takes only secrets of 32 to 1024 bytes. HMAC begins by hashing a secret that is longer
 * than a block and padding a shorter one with zeros, so that block gives the same signatures.
 */
json_t *ks_key_from_secret(const char *secret, const char *algorithm)
{
    g_assert(g_str_has_prefix(algorithm, "HS"));
    g_autofree char *hash_name = g_strconcat("SHA", algorithm + 2, NULL);
    const EVP_MD *hash = EVP_get_digestbyname(hash_name);
    uint8_t block[SHA512_CBLOCK] = {0};
    size_t length = strlen(secret), size = EVP_MD_get_block_size(hash);
    if (length <= size)
        memcpy(block, secret, length); /* NOLINT(bugprone-not-null-terminated-result) */
    else if (!EVP_Digest(secret, length, block, NULL, hash, NULL))
        g_error("OpenSSL cannot compute %s", hash_name);
    return json_pack("{ss so}", "kty", "oct", "k", jose_b64_enc(block, size));
}

/* libjose lacks EdDSA, so its keys and signatures go straight to OpenSSL. */
static const char *const edwards_curves[] = {"Ed25519", "Ed448", NULL};

static json_t *jwk_of(EVP_PKEY *key)
{
    uint8_t bytes[MAX_EDWARDS_KEY_BYTES];
    size_t length = sizeof bytes;
    for (const char *const *curve = edwards_curves; *curve; curve++)
        if (EVP_PKEY_is_a(key, *curve) && EVP_PKEY_get_raw_public_key(key, bytes, &length))
            return json_pack("{ss ss so}", "kty", "OKP", "crv", *curve, "x",
                             jose_b64_enc(bytes, length));
    return jose_openssl_jwk_from_EVP_PKEY(NULL, key);
}

/* Returns NULL unless the JWK is a key for EdDSA. */
static EVP_PKEY *parse_edwards_key(const json_t *key)
{
    const char *curve = json_string_value(json_object_get(key, "crv"));
    if (g_strcmp0(json_string_value(json_object_get(key, "kty")), "OKP") != 0 || !curve ||
        !g_strv_contains(edwards_curves, curve))
        return NULL;
    uint8_t bytes[MAX_EDWARDS_KEY_BYTES];
    size_t length = jose_b64_dec(json_object_get(key, "x"), bytes, sizeof bytes);
    return length == SIZE_MAX ? NULL
                              : EVP_PKEY_new_raw_public_key_ex(NULL, curve, NULL, bytes, length);
}

json_t *ks_key_from_pem(const char *pem, bool *is_readable)
{
    g_autoptr(BIO) input = BIO_new_mem_buf(pem, -1);
    /* Given no password, OpenSSL might ask for one on the terminal. */
    g_autoptr(X509) certificate = PEM_read_bio_X509(input, NULL, NULL, "");
    BIO_reset(input);
    g_autoptr(EVP_PKEY) parsed =
        certificate ? X509_get_pubkey(certificate) : PEM_read_bio_PUBKEY(input, NULL, NULL, "");
    json_t *key = parsed ? jwk_of(parsed) : NULL;
    *is_readable = parsed != NULL;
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

static const char *algorithm_of_curve(const EVP_PKEY *key)
{
    static const char *const curves[][2] = {
        {SN_X9_62_prime256v1, "ES256"}, {SN_secp384r1, "ES384"}, {SN_secp521r1, "ES512"}};
    char curve[64] = "";
    EVP_PKEY_get_group_name(key, curve, sizeof curve, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(curves); i++)
        if (g_str_equal(curve, curves[i][0]))
            return curves[i][1];
    return NULL;
}

const char *ks_key_algorithm(const json_t *key)
{
    g_autoptr(EVP_PKEY) edwards = parse_edwards_key(key);
    g_autoptr(EVP_PKEY) parsed = jose_openssl_jwk_to_EVP_PKEY(NULL, key);
    const char *algorithm = edwards                 ? "EdDSA"
                            : !parsed               ? NULL
                            : is_strong_rsa(parsed) ? "RS256"
                                                    : algorithm_of_curve(parsed);
    ERR_clear_error();
    return algorithm;
}

bool ks_key_suits(const json_t *key, const char *algorithm)
{
    bool needs_rsa = g_str_has_prefix(algorithm, "RS") || g_str_has_prefix(algorithm, "PS");
    return g_strcmp0(ks_key_algorithm(key), needs_rsa ? "RS256" : algorithm) == 0;
}

static bool edwards_key_has_signed(EVP_PKEY *key, const json_t *jws)
{
    uint8_t signature[MAX_EDWARDS_SIGNATURE_BYTES];
    size_t length = jose_b64_dec(json_object_get(jws, "signature"), signature, sizeof signature);
    g_autofree char *text = g_strconcat(json_string_value(json_object_get(jws, "protected")), ".",
                                        json_string_value(json_object_get(jws, "payload")), NULL);
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    return length != SIZE_MAX && EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1 &&
           EVP_DigestVerify(context, signature, length, (uint8_t *)text, strlen(text)) == 1;
}

bool ks_key_has_signed(const json_t *key, const json_t *jws)
{
    g_autoptr(EVP_PKEY) edwards = parse_edwards_key(key);
    bool has_signed =
        edwards ? edwards_key_has_signed(edwards, jws) : jose_jws_ver(NULL, jws, NULL, key, false);
    /* A database driver on this thread would mistake OpenSSL's queued errors for its own. */
    ERR_clear_error();
    return has_signed;
}
