#include "server/auth/token.h"

#include <jwt.h>
#include <openssl/err.h>
#include <pthread.h>
#include <string.h>

#include "server/auth/jwks.h"
#include "server/auth/public_key.h"

/* When it is full the memory is emptied, which costs each caller one more verification. */
enum { MAX_REMEMBERED_BYTES = 4 << 20 };

static const char NO_KEYS[] = "The keys that verify tokens cannot be fetched now.";

struct ks_verifier {
    const ks_jwt_config *config;
    ks_jwks *jwks; /* NULL if the key is in the configuration */

    pthread_mutex_t lock; /* guards the rest */
    GHashTable *verified; /* from a token to its claims */
    unsigned generation;  /* of the keys that verified them */
    size_t bytes;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(jwt_t, jwt_free)

static bool check_key(const ks_jwt_config *config, GError **error)
{
    if (config->secret)
        return !strstr(config->secret, "-----BEGIN ") ||
               ks_config_fail(error, "auth.jwt.secret", "this is a PEM key; give it as public_key");

    const char *place = "auth.jwt.public_key", *algorithm = ks_pem_algorithm(config->public_key);
    if (!ks_pem_is_public_key(config->public_key))
        return ks_config_fail(
            error, place,
            "it must be PEM text with its line breaks, from -----BEGIN PUBLIC KEY----- "
            "on; to read a file, write ${NAME} and set NAME_FILE");
    if (!algorithm)
        return ks_config_fail(error, place,
                              "it must be an RSA key of 2048 bits or more, or a P-256 key");
    return g_str_equal(algorithm, config->algorithm) ||
           ks_config_fail(error, place, "this key needs `algorithm: %s`", algorithm);
}

/* json_decref() alone does not order the freeing after what other threads have read. */
void ks_claims_release(void *claims)
{
    json_t *shared = claims;
    if (shared && __atomic_sub_fetch(&shared->refcount, 1, __ATOMIC_ACQ_REL) == 0)
        json_delete(shared);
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
        .verified = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, ks_claims_release),
    };
    return verifier;
}

void ks_verifier_free(ks_verifier *verifier)
{
    g_clear_pointer(&verifier->jwks, ks_jwks_free);
    g_hash_table_unref(verifier->verified);
    g_free(verifier);
}

bool ks_verifier_has_keys(const ks_verifier *verifier)
{
    return !verifier->jwks || ks_jwks_has_keys(verifier->jwks);
}

/* libjwt shows the header only once it has the key, and passes over junk in a signature. */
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
    /* A database driver on this thread would take OpenSSL's complaints for its own. */
    ERR_clear_error();
    if (failure || jwt_get_alg(jwt) != jwt_str_alg(config->algorithm))
        return NULL;
    g_autofree char *claims = jwt_get_grants_json(jwt, NULL);
    return claims ? json_loads(claims, 0, NULL) : NULL;
}

static const char *why_refused(const json_t *header)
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
    const char *fault =
        json_is_object(payload) ? fault_of_origin(config, payload) : why_refused(header);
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
    json_t *claims = recall(verifier, token, generation);
    if (!claims) {
        request->login_fault = verify(verifier, token, request->deadline, &claims);
        if (request->login_fault)
            return request->login_fault != NO_KEYS;
        remember(verifier, token, claims, generation);
    }
    request->login_fault = fault_of_time(verifier->config, claims);
    if (request->login_fault)
        ks_claims_release(claims);
    else
        request->claims = claims;
    return true;
}
