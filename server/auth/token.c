#include "server/auth/token.h"

#include <pthread.h>
#include <string.h>

#include "server/auth/jwks.h"
#include "server/auth/public_key.h"
#include "server/auth/signature.h"

/* A full cache is emptied, which costs each caller one more verification. */
enum { MAX_CACHE_BYTES = 4 << 20 };

static const char NO_KEYS[] = "The keys that verify tokens cannot be fetched now.";

struct ks_verifier {
    const ks_jwt_config *config;
    ks_jwks *jwks; /* This is NULL if the key is in the configuration */

    pthread_mutex_t lock;  /* This guards the fields below. */
    GHashTable *cache;     /* This maps each verified token to its ks_claims. */
    unsigned keys_version; /* This identifies the keys that verified those tokens. */
    size_t cache_bytes;
};

static bool check_key(const ks_jwt_config *config, GError **error)
{
    if (config->secret)
        return !strstr(config->secret, "-----BEGIN ") ||
               ks_config_fail(error, "auth.jwt.secret", "this is a PEM key; give it as public_key");

    const char *location = "auth.jwt.public_key", *algorithm = ks_pem_algorithm(config->public_key);
    if (!ks_pem_is_public_key(config->public_key))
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
    if (config->jwks_url ? !jwks : !check_key(config, error))
        return NULL;
    ks_verifier *verifier = g_new(ks_verifier, 1);
    *verifier = (ks_verifier){
        .config = config,
        .jwks = jwks,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .cache =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)ks_claims_unref),
    };
    return verifier;
}

void ks_verifier_free(ks_verifier *verifier)
{
    g_clear_pointer(&verifier->jwks, ks_jwks_free);
    g_hash_table_unref(verifier->cache);
    g_free(verifier);
}

bool ks_verifier_has_keys(const ks_verifier *verifier)
{
    return !verifier->jwks || ks_jwks_has_keys(verifier->jwks);
}

static json_t *decode_json(const char *part)
{
    g_autoptr(GBytes) bytes = ks_base64url_decode(part, strlen(part));
    return bytes ? json_loadb(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), 0, NULL)
                 : NULL;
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
    g_auto(GStrv) parts = g_strsplit(token, ".", 4);
    bool has_parts = g_strv_length(parts) == 3;
    json_auto_t *header = has_parts ? decode_json(parts[0]) : NULL;
    g_autoptr(GBytes) signature =
        has_parts ? ks_base64url_decode(parts[2], strlen(parts[2])) : NULL;
    if (!json_is_object(header) || !signature)
        return "The token is not a signed JWT, which has three parts in base64url.";
    const char *fault = find_header_fault(config, header);
    if (fault)
        return fault;

    bool is_certain = true;
    const char *id = json_string_value(json_object_get(header, "kid"));
    g_autofree char *fetched =
        verifier->jwks ? ks_jwks_find(verifier->jwks, id, deadline, &is_certain) : NULL;
    const char *key = fetched ? fetched : config->secret ? config->secret : config->public_key;
    if (!key)
        return is_certain ? "The token's key is not one of the provider's." : NO_KEYS;

    g_autofree char *signed_text = g_strconcat(parts[0], ".", parts[1], NULL);
    if (!ks_signature_is_valid(config->algorithm, key, signed_text, signature))
        return "The token's signature is wrong: it was made with another key, or the token has changed.";

    json_auto_t *payload = decode_json(parts[1]);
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
