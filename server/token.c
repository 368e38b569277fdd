#include "server/token.h"

#include <jwt.h>
#include <pthread.h>
#include <string.h>

/* When it is full the memory is emptied, which costs each caller one more verification. */
enum { MAX_REMEMBERED_BYTES = 2 << 20 };

struct ks_verifier {
    const ks_jwt_config *config;
    pthread_mutex_t lock; /* guards the rest */
    GHashTable *verified; /* from a token to its claims */
    size_t bytes;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(jwt_t, jwt_free)

static void release_claims(void *claims)
{
    json_decref(claims);
}

ks_verifier *ks_verifier_new(const ks_jwt_config *config, GError **error)
{
    if (config->public_key && !strstr(config->public_key, "-----BEGIN PUBLIC KEY-----")) {
        ks_config_fail(error, "public_key",
                       "it must be PEM text, from -----BEGIN PUBLIC KEY----- on");
        return NULL;
    }
    ks_verifier *verifier = g_new(ks_verifier, 1);
    *verifier = (ks_verifier){
        .config = config,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .verified = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release_claims),
    };
    return verifier;
}

void ks_verifier_free(ks_verifier *verifier)
{
    g_hash_table_unref(verifier->verified);
    g_free(verifier);
}

/* A token that chooses its own algorithm could have the public key taken for a secret. */
static json_t *decode(const ks_jwt_config *config, const char *token)
{
    const char *key = config->secret ? config->secret : config->public_key;
    g_autoptr(jwt_t) jwt = NULL;
    if (jwt_decode(&jwt, token, (const unsigned char *)key, (int)strlen(key)) != 0 ||
        jwt_get_alg(jwt) != jwt_str_alg(config->algorithm))
        return NULL;
    g_autofree char *claims = jwt_get_grants_json(jwt, NULL);
    return claims ? json_loads(claims, 0, NULL) : NULL;
}

static bool names(const json_t *claim, const char *expected)
{
    for (size_t i = 0; i < json_array_size(claim); i++)
        if (g_strcmp0(json_string_value(json_array_get(claim, i)), expected) == 0)
            return true;
    return !expected || g_strcmp0(json_string_value(claim), expected) == 0;
}

static const char *fault_of_origin(const ks_jwt_config *config, const json_t *claims)
{
    if (!json_is_object(claims))
        return "The token is malformed, or its signature or algorithm is wrong.";
    if (!names(json_object_get(claims, "iss"), config->issuer))
        return "The token is from another issuer.";
    return names(json_object_get(claims, "aud"), config->audience)
               ? NULL
               : "The token is for another audience.";
}

static const char *fault_of_time(const ks_jwt_config *config, const json_t *claims)
{
    const json_t *expiry = json_object_get(claims, "exp"), *start = json_object_get(claims, "nbf");
    double now = (double)g_get_real_time() / 1e6, leeway = (double)config->leeway / 1e6;
    if (expiry && now - leeway >= json_number_value(expiry))
        return "The token has expired.";
    return start && (!json_is_number(start) || now + leeway < json_number_value(start))
               ? "The token is not valid yet."
               : NULL;
}

static void remember(ks_verifier *verifier, const char *token, json_t *claims)
{
    pthread_mutex_lock(&verifier->lock);
    verifier->bytes += strlen(token);
    if (verifier->bytes > MAX_REMEMBERED_BYTES) {
        g_hash_table_remove_all(verifier->verified);
        verifier->bytes = 0;
    }
    g_hash_table_insert(verifier->verified, g_strdup(token), json_incref(claims));
    pthread_mutex_unlock(&verifier->lock);
}

json_t *ks_verifier_check(ks_verifier *verifier, const char *token, const char **fault)
{
    pthread_mutex_lock(&verifier->lock);
    json_auto_t *claims = json_incref(g_hash_table_lookup(verifier->verified, token));
    pthread_mutex_unlock(&verifier->lock);

    if (!claims) {
        claims = decode(verifier->config, token);
        *fault = fault_of_origin(verifier->config, claims);
        if (*fault)
            return NULL;
        remember(verifier, token, claims);
    }
    *fault = fault_of_time(verifier->config, claims);
    return *fault ? NULL : json_incref(claims);
}
