#include "server/auth/token.h"

#include <jose/b64.h>
#include <jose/jws.h>
#include <openssl/err.h>
#include <pthread.h>
#include <string.h>

#include "server/auth/jwks.h"
#include "server/auth/key.h"

/* A full cache is emptied, which costs each caller one more verification. */
enum { MAX_CACHE_BYTES = 4 << 20 };

static const char NO_KEYS[] = "The keys that verify tokens cannot be fetched now.";

struct ks_verifier {
    const ks_jwt_config *config;
    ks_jwks *jwks; /* This is NULL if the key is in the configuration. */
    json_t *key;   /* This is that key, which threads only read. */

    pthread_mutex_t lock;  /* This guards the fields below. */
    GHashTable *cache;     /* This maps each verified token to its ks_claims. */
    unsigned keys_version; /* This identifies the keys that verified those tokens. */
    size_t cache_bytes;
};

static bool read_key(const ks_jwt_config *config, json_t **key, GError **error)
{
    if (config->secret) {
        *key = ks_key_from_secret(config->secret);
        return !strstr(config->secret, "-----BEGIN ") ||
               ks_config_fail(error, "auth.jwt.secret", "this is a PEM key; give it as public_key");
    }

    bool is_public_key;
    *key = ks_key_from_pem(config->public_key, &is_public_key);
    const char *location = "auth.jwt.public_key", *algorithm = ks_key_algorithm(*key);
    if (!is_public_key)
        return ks_config_fail(
            error, location,
            "it must be PEM text with its line breaks, from -----BEGIN PUBLIC KEY----- "
            "on; to read a file, write ${NAME} and set NAME_FILE");
    if (!algorithm)
        return ks_config_fail(error, location,
                              "it must be an RSA key of 2048 bits or more, or a P-256 key");
    return g_str_equal(algorithm, config->algorithm) ||
           ks_config_fail(error, location, "this key needs `algorithm: %s`", algorithm);
}

ks_verifier *ks_verifier_new(const ks_jwt_config *config, GError **error)
{
    ks_jwks *jwks = config->jwks_url ? ks_jwks_new(config, error) : NULL;
    json_auto_t *key = NULL;
    if (config->jwks_url ? !jwks : !read_key(config, &key, error))
        return NULL;
    ks_verifier *verifier = g_new(ks_verifier, 1);
    *verifier = (ks_verifier){
        .config = config,
        .jwks = jwks,
        .key = g_steal_pointer(&key),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .cache =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)ks_claims_unref),
    };
    return verifier;
}

void ks_verifier_free(ks_verifier *verifier)
{
    g_clear_pointer(&verifier->jwks, ks_jwks_free);
    json_decref(verifier->key);
    g_hash_table_unref(verifier->cache);
    g_free(verifier);
}

bool ks_verifier_has_keys(const ks_verifier *verifier)
{
    return !verifier->jwks || ks_jwks_has_keys(verifier->jwks);
}

/* Returns the token in the form that libjose takes, or NULL unless it has three parts. */
static json_t *split_token(const char *token)
{
    g_auto(GStrv) parts = g_strsplit(token, ".", 4);
    if (g_strv_length(parts) != 3)
        return NULL;
    return json_pack("{so so so}", "protected", json_string_nocheck(parts[0]), "payload",
                     json_string_nocheck(parts[1]), "signature", json_string_nocheck(parts[2]));
}

/* Padding, spaces and stray bits are all refused. */
static bool is_base64url(const json_t *text)
{
    size_t size = json_string_length(text) + 1;
    g_autofree void *bytes = g_malloc(size);
    return jose_b64_dec(text, bytes, size) != SIZE_MAX;
}

static bool is_text(const json_t *value, const char *expected)
{
    return g_strcmp0(json_string_value(value), expected) == 0;
}

static const char *find_issuer_or_audience_fault(const ks_jwt_config *config, const json_t *claims)
{
    if (config->issuer && !is_text(json_object_get(claims, "iss"), config->issuer))
        return "The token is from another issuer: its iss is not the server's auth.jwt.issuer.";

    /* An identity provider uses the same key for other services' tokens, which must be refused. */
    const json_t *audience = json_object_get(claims, "aud");
    if (!config->audience)
        return audience && !json_is_null(audience)
                   ? "The token names an audience, and the server's auth.jwt.audience is not set."
                   : NULL;
    bool is_named = is_text(audience, config->audience);
    for (size_t i = 0; i < json_array_size(audience); i++)
        is_named |= is_text(json_array_get(audience, i), config->audience);
    return is_named
               ? NULL
               : "The token is for another audience: its aud lacks the server's auth.jwt.audience.";
}

static const char *find_header_fault(const ks_jwt_config *config, const json_t *header)
{
    if (!is_text(json_object_get(header, "alg"), config->algorithm))
        return "The token's algorithm is not the server's auth.jwt.algorithm.";
    if (json_object_get(header, "crit"))
        return "The token's crit names an extension that the server does not know.";
    /* A provider signs other things with the same key, such as notices of a logout. */
    const char *type = json_string_value(json_object_get(header, "typ"));
    return type && !g_regex_match_simple("^(application/)?(at\\+)?jwt$", type, G_REGEX_CASELESS, 0)
               ? "The token is not for logging in: its typ must be JWT or at+jwt."
               : NULL;
}

/* Returns the reason for refusing the token, or else sets `claims` and returns NULL. */
static const char *verify(ks_verifier *verifier, const char *token, int64_t deadline,
                          ks_claims **claims)
{
    const ks_jwt_config *config = verifier->config;
    json_auto_t *jws = split_token(token);
    json_auto_t *header = jws ? jose_b64_dec_load(json_object_get(jws, "protected")) : NULL;
    if (!json_is_object(header) || !is_base64url(json_object_get(jws, "signature")))
        return "The token is not a signed JWT, which has three parts in base64url.";
    const char *fault = find_header_fault(config, header);
    if (fault)
        return fault;

    bool is_certain = true;
    const char *id = json_string_value(json_object_get(header, "kid"));
    json_auto_t *fetched =
        verifier->jwks ? ks_jwks_find(verifier->jwks, id, deadline, &is_certain) : NULL;
    const json_t *key = verifier->jwks ? fetched : verifier->key;
    if (!key)
        return is_certain ? "The token's key is not one of the provider's." : NO_KEYS;

    bool is_signed = jose_jws_ver(NULL, jws, NULL, key, false);
    /* A database driver on this thread would mistake OpenSSL's queued errors for its own. */
    ERR_clear_error();
    if (!is_signed)
        return "The token's signature is wrong: it was made with another key, or the token has changed.";

    json_auto_t *payload = jose_b64_dec_load(json_object_get(jws, "payload"));
    fault = json_is_object(payload)
                ? find_issuer_or_audience_fault(config, payload)
                : "The token's claims are not a JSON object that the server can read.";
    *claims = fault ? NULL : ks_claims_new(g_steal_pointer(&payload));
    return fault;
}

static const char *find_time_fault(const ks_jwt_config *config, const json_t *claims)
{
    const json_t *expiry = json_object_get(claims, "exp"), *start = json_object_get(claims, "nbf");
    double now = (double)g_get_real_time() / 1e6, leeway = (double)config->leeway / 1e6;
    if ((expiry && !json_is_number(expiry)) || (start && !json_is_number(start)))
        return "The token's exp and nbf must be numbers.";
    if (expiry && now - leeway >= json_number_value(expiry))
        return "The token has expired.";
    return start && now + leeway < json_number_value(start) ? "The token is not valid yet." : NULL;
}

/* Estimates the bytes that jansson's nodes take, which can be a hundred times the token's size. */
static size_t estimate_size(json_t *value)
{
    enum { OBJECT = 224, ARRAY = 128, MEMBER = 96, SCALAR = 80 };
    size_t i, size = json_is_object(value) ? OBJECT : json_is_array(value) ? ARRAY : SCALAR;
    const char *name;
    json_t *part;
    json_array_foreach(value, i, part)
        size += estimate_size(part);
    json_object_foreach(value, name, part)
        size += MEMBER + estimate_size(part);
    return size;
}

static void cache_add(ks_verifier *verifier, const char *token, ks_claims *claims,
                      unsigned keys_version)
{
    size_t bytes = 2 * strlen(token) + estimate_size(claims->json);
    pthread_mutex_lock(&verifier->lock);
    if (verifier->keys_version != keys_version || verifier->cache_bytes + bytes > MAX_CACHE_BYTES) {
        g_hash_table_remove_all(verifier->cache);
        verifier->keys_version = keys_version;
        verifier->cache_bytes = 0;
    }
    verifier->cache_bytes += bytes;
    g_hash_table_insert(verifier->cache, g_strdup(token), ks_claims_ref(claims));
    pthread_mutex_unlock(&verifier->lock);
}

/* Returns a reference, or NULL. */
static ks_claims *cache_find(ks_verifier *verifier, const char *token, unsigned keys_version)
{
    pthread_mutex_lock(&verifier->lock);
    ks_claims *claims =
        verifier->keys_version == keys_version ? g_hash_table_lookup(verifier->cache, token) : NULL;
    if (claims)
        ks_claims_ref(claims);
    pthread_mutex_unlock(&verifier->lock);
    return claims;
}

bool ks_verifier_check(ks_verifier *verifier, const char *token, ks_request *request,
                       ks_claims **claims)
{
    /* This is read before the key is, so that a token is never cached under newer keys. */
    unsigned keys_version = verifier->jwks ? ks_jwks_generation(verifier->jwks) : 0;
    ks_claims *verified = cache_find(verifier, token, keys_version);
    if (!verified) {
        request->login_fault = verify(verifier, token, request->deadline, &verified);
        if (request->login_fault)
            return request->login_fault != NO_KEYS;
        cache_add(verifier, token, verified, keys_version);
    }
    request->login_fault = find_time_fault(verifier->config, verified->json);
    if (request->login_fault)
        ks_claims_unref(verified);
    else
        *claims = verified;
    return true;
}
