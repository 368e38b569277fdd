#include "server/token.h"

#include <pthread.h>
#include <string.h>

#include "server/jwks.h"

/* When it is full the memory is emptied, which costs each caller one more verification. */
enum { MAX_REMEMBERED_BYTES = 4 << 20 };

static const char NO_KEYS[] = "The keys that verify tokens cannot be fetched now.";

struct ks_verifier {
    const ks_jwt_config *config;
    EVP_PKEY *key; /* one of these two, unless there is a secret */
    ks_jwks *jwks;

    pthread_mutex_t lock; /* guards the rest */
    GHashTable *verified; /* from a token to its claims */
    unsigned generation;  /* of the keys that verified them */
    size_t bytes;
};

static EVP_PKEY *configured_key(const ks_jwt_config *config, GError **error)
{
    g_autoptr(EVP_PKEY) key = ks_key_from_pem(config->public_key);
    const char *place = "auth.jwt.public_key", *algorithm = key ? ks_key_algorithm(key) : NULL;
    if (!key)
        ks_config_fail(error, place,
                       "it must be PEM text with its line breaks, from -----BEGIN PUBLIC KEY----- "
                       "on; to read a file, write ${NAME} and set NAME_FILE");
    else if (!algorithm)
        ks_config_fail(error, place, "it must be an RSA key of 2048 bits or more, or a P-256 key");
    else if (!g_str_equal(algorithm, config->algorithm))
        ks_config_fail(error, place, "this key needs `algorithm: %s`", algorithm);
    else
        return g_steal_pointer(&key);
    return NULL;
}

static void release_claims(void *claims)
{
    json_decref(claims);
}

ks_verifier *ks_verifier_new(const ks_jwt_config *config, GError **error)
{
    if (config->secret && strstr(config->secret, "-----BEGIN ")) {
        ks_config_fail(error, "auth.jwt.secret", "this is a PEM key; give it as public_key");
        return NULL;
    }
    ks_jwks *jwks = config->jwks_url ? ks_jwks_new(config, error) : NULL;
    EVP_PKEY *key = config->public_key ? configured_key(config, error) : NULL;
    if (!jwks && !key && !config->secret)
        return NULL;
    ks_verifier *verifier = g_new(ks_verifier, 1);
    *verifier = (ks_verifier){
        .config = config,
        .key = key,
        .jwks = jwks,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .verified = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release_claims),
    };
    return verifier;
}

void ks_verifier_free(ks_verifier *verifier)
{
    EVP_PKEY_free(verifier->key);
    g_clear_pointer(&verifier->jwks, ks_jwks_free);
    g_hash_table_unref(verifier->verified);
    g_free(verifier);
}

bool ks_verifier_has_keys(const ks_verifier *verifier)
{
    return !verifier->jwks || ks_jwks_has_keys(verifier->jwks);
}

static json_t *decode_object(const char *start, const char *end)
{
    g_autoptr(GBytes) text = ks_base64url_decode(start, end - start);
    json_auto_t *value =
        text ? json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), 0, NULL) : NULL;
    return json_is_object(value) ? json_incref(value) : NULL;
}

static bool is_text(const json_t *value, const char *expected)
{
    return g_strcmp0(json_string_value(value), expected) == 0;
}

static const char *fault_of_origin(const ks_jwt_config *config, const json_t *claims)
{
    if (config->issuer && !is_text(json_object_get(claims, "iss"), config->issuer))
        return "The token is from another issuer.";

    /* A provider signs tokens for other services with the same key. */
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

/* Returns the fault, or else NULL with a reference in `claims`. */
static const char *verify(ks_verifier *verifier, const char *token, int64_t deadline,
                          json_t **claims)
{
    static const char malformed[] = "The token is not a signed JWT.";
    const char *first = strchr(token, '.'), *second = first ? strchr(first + 1, '.') : NULL;
    if (!second)
        return malformed;
    json_auto_t *header = decode_object(token, first);
    g_autoptr(GBytes) signature = ks_base64url_decode(second + 1, strlen(second + 1));
    if (!header || !signature)
        return malformed;
    if (!is_text(json_object_get(header, "alg"), verifier->config->algorithm))
        return "The token's algorithm is not the one that the server takes.";
    if (json_object_get(header, "crit"))
        return "The token depends on an extension that the server does not know.";

    bool is_certain = true;
    const char *id = json_string_value(json_object_get(header, "kid"));
    g_autoptr(EVP_PKEY) fetched =
        verifier->jwks ? ks_jwks_find(verifier->jwks, id, deadline, &is_certain) : NULL;
    EVP_PKEY *key = fetched ? fetched : verifier->key;
    if (verifier->jwks && !key)
        return is_certain ? "The token's key is not one of the provider's." : NO_KEYS;
    if (key ? !ks_key_verifies(key, token, second - token, signature)
            : !ks_secret_verifies(verifier->config->secret, token, second - token, signature))
        return "The token's signature is wrong.";

    json_auto_t *payload = decode_object(first + 1, second);
    const char *fault = payload ? fault_of_origin(verifier->config, payload) : malformed;
    *claims = fault ? NULL : json_incref(payload);
    return fault;
}

static const char *fault_of_time(const ks_jwt_config *config, const json_t *claims)
{
    const json_t *expiry = json_object_get(claims, "exp"), *start = json_object_get(claims, "nbf");
    double now = (double)g_get_real_time() / 1e6, leeway = (double)config->leeway / 1e6;
    if ((expiry && !json_is_number(expiry)) || (start && !json_is_number(start)))
        return "The token's exp and nbf must be numbers.";
    if (expiry && now - leeway >= json_number_value(expiry))
        return "The token has expired.";
    return start && now + leeway < json_number_value(start) ? "The token is not valid yet." : NULL;
}

/* About what the tree takes besides its text, which can be a hundred times that text. */
static size_t weight_of(json_t *value)
{
    enum { OBJECT = 224, ARRAY = 128, MEMBER = 96, SCALAR = 80 };
    size_t i, weight = json_is_object(value) ? OBJECT : json_is_array(value) ? ARRAY : SCALAR;
    const char *name;
    json_t *part;
    json_array_foreach(value, i, part)
        weight += weight_of(part);
    json_object_foreach(value, name, part)
        weight += MEMBER + weight_of(part);
    return weight;
}

static void remember(ks_verifier *verifier, const char *token, json_t *claims, unsigned generation)
{
    size_t bytes = 2 * strlen(token) + weight_of(claims);
    pthread_mutex_lock(&verifier->lock);
    if (verifier->generation != generation || verifier->bytes + bytes > MAX_REMEMBERED_BYTES) {
        g_hash_table_remove_all(verifier->verified);
        verifier->generation = generation;
        verifier->bytes = 0;
    }
    verifier->bytes += bytes;
    g_hash_table_insert(verifier->verified, g_strdup(token), json_incref(claims));
    pthread_mutex_unlock(&verifier->lock);
}

static json_t *recall(ks_verifier *verifier, const char *token, unsigned generation)
{
    pthread_mutex_lock(&verifier->lock);
    json_t *claims = verifier->generation == generation
                         ? json_incref(g_hash_table_lookup(verifier->verified, token))
                         : NULL;
    pthread_mutex_unlock(&verifier->lock);
    return claims;
}

bool ks_verifier_check(ks_verifier *verifier, const char *token, ks_request *request)
{
    /* Read before the key is, so that a token is never remembered under newer keys than its own. */
    unsigned generation = verifier->jwks ? ks_jwks_generation(verifier->jwks) : 0;
    json_auto_t *claims = recall(verifier, token, generation);
    if (!claims) {
        request->login_fault = verify(verifier, token, request->deadline, &claims);
        if (request->login_fault)
            return request->login_fault != NO_KEYS;
        remember(verifier, token, claims, generation);
    }
    request->login_fault = fault_of_time(verifier->config, claims);
    request->claims = request->login_fault ? NULL : json_incref(claims);
    return true;
}
