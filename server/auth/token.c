#include "server/auth/token.h"

#include <jwt.h>
#include <openssl/err.h>
#include <pthread.h>
#include <string.h>

#include "server/auth/jwks.h"
#include "server/auth/public_key.h"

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

G_DEFINE_AUTOPTR_CLEANUP_FUNC(jwt_t, jwt_free)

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

/*
 * The header is needed to choose the key, but libjwt shows it only once it has the key. The
 * signature's spelling is checked here too, because libjwt ignores junk in it.
 */
static json_t *peek_at_header(const char *token)
{
    const char *first = strchr(token, '.'), *second = first ? strchr(first + 1, '.') : NULL;
    if (!second)
        return NULL;
    g_autoptr(GBytes) header = ks_base64url_decode(token, first - token);
    g_autoptr(GBytes) signature = ks_base64url_decode(second + 1, strlen(second + 1));
    return header && signature
               ? json_loadb(g_bytes_get_data(header, NULL), g_bytes_get_size(header), 0, NULL)
               : NULL;
}

static json_t *decode(const ks_jwt_config *config, const char *token, const char *key)
{
    g_autoptr(jwt_t) jwt = NULL;
    int failure = jwt_decode(&jwt, token, (const unsigned char *)key, (int)strlen(key));
    /* A database driver on this thread would mistake OpenSSL's queued errors for its own. */
    ERR_clear_error();
    if (failure || jwt_get_alg(jwt) != jwt_str_alg(config->algorithm))
        return NULL;
    g_autofree char *claims = jwt_get_grants_json(jwt, NULL);
    return claims ? json_loads(claims, 0, NULL) : NULL;
}

static const char *describe_decoding_fault(const json_t *header)
{
    const char *type = json_string_value(json_object_get(header, "typ"));
    return type && g_ascii_strcasecmp(type, "JWT") != 0
               ? "The token's signature is wrong, or the server's libjwt takes no typ but JWT."
               : "The token's signature is wrong, or its claims are malformed.";
}

static bool is_text(const json_t *value, const char *expected)
{
    return g_strcmp0(json_string_value(value), expected) == 0;
}

static const char *find_issuer_or_audience_fault(const ks_jwt_config *config, const json_t *claims)
{
    if (config->issuer && !is_text(json_object_get(claims, "iss"), config->issuer))
        return "The token is from another issuer.";

    /* An identity provider uses the same key for other services' tokens, which must be refused. */
    const json_t *audience = json_object_get(claims, "aud");
    if (!config->audience)
        return audience && !json_is_null(audience)
                   ? "The token names an audience, and the server's auth.jwt.audience is not set."
                   : NULL;
    bool is_named = is_text(audience, config->audience);
    for (size_t i = 0; i < json_array_size(audience); i++)
        is_named |= is_text(json_array_get(audience, i), config->audience);
    return is_named ? NULL : "The token is for another audience.";
}

/* Returns the reason for refusing the token, or else sets `claims` and returns NULL. */
static const char *verify(ks_verifier *verifier, const char *token, int64_t deadline,
                          ks_claims **claims)
{
    const ks_jwt_config *config = verifier->config;
    json_auto_t *header = peek_at_header(token);
    if (!header)
        return "The token is not a signed JWT.";
    if (!is_text(json_object_get(header, "alg"), config->algorithm))
        return "The token's algorithm is not the one that the server takes.";
    if (json_object_get(header, "crit"))
        return "The token depends on an extension that the server does not know.";

    bool is_certain = true;
    const char *id = json_string_value(json_object_get(header, "kid"));
    g_autofree char *fetched =
        verifier->jwks ? ks_jwks_find(verifier->jwks, id, deadline, &is_certain) : NULL;
    const char *key = fetched ? fetched : config->secret ? config->secret : config->public_key;
    if (!key)
        return is_certain ? "The token's key is not one of the provider's." : NO_KEYS;

    json_auto_t *payload = decode(config, token, key);
    const char *fault = json_is_object(payload) ? find_issuer_or_audience_fault(config, payload)
                                                : describe_decoding_fault(header);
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
