#include "server/auth/token.h"

#include <jose/b64.h>
#include <pthread.h>
#include <string.h>

#include "server/auth/jwks.h"
#include "server/auth/key.h"
#include "server/auth/rules.h"

/* A full cache is emptied, which costs each caller one more verification. */
enum { MAX_CACHE_BYTES = 4 << 20 };

static const char NO_KEYS[] = "The keys that verify tokens cannot be fetched now.";

struct ks_verifier {
    ks_jwks *jwks; /* This is NULL if the key is in the configuration. */
    json_t *key;   /* This is that key, which threads only read. */
    ks_token_rules *rules;

    pthread_mutex_t lock;  /* This guards the fields below. */
    GHashTable *cache;     /* This maps each verified token to its ks_claims. */
    unsigned keys_version; /* This identifies the keys that verified those tokens. */
    size_t cache_bytes;
};

static bool read_key(const ks_jwt_config *config, json_t **key, GError **error)
{
    if (config->secret) {
        *key = ks_key_from_secret(config->secret, config->algorithm);
        return !strstr(config->secret, "-----BEGIN ") ||
               ks_config_fail(error, "auth.jwt.secret", "this is a PEM key; give it as public_key");
    }

    bool is_readable;
    *key = ks_key_from_pem(config->public_key, &is_readable);
    const char *location = "auth.jwt.public_key", *algorithm = ks_key_algorithm(*key);
    if (!is_readable)
        return ks_config_fail(error, location,
                              "it must be PEM text with its line breaks, from "
                              "-----BEGIN PUBLIC KEY----- or -----BEGIN CERTIFICATE----- on; "
                              "to read a file, write ${NAME} and set NAME_FILE");
    if (!algorithm)
        return ks_config_fail(error, location,
                              "it must be an RSA key of 2048 bits or more, or a key on P-256, "
                              "P-384, P-521, Ed25519 or Ed448");
    return ks_key_suits(*key, config->algorithm) ||
           ks_config_fail(error, location, "this key needs `algorithm: %s`", algorithm);
}

ks_verifier *ks_verifier_new(const ks_jwt_config *config, GError **error)
{
    bool has_key = config->secret || config->public_key;
    ks_jwks *jwks = has_key ? NULL : ks_jwks_new(config, error);
    json_auto_t *key = NULL;
    if (has_key ? !read_key(config, &key, error) : !jwks)
        return NULL;
    ks_verifier *verifier = g_new(ks_verifier, 1);
    *verifier = (ks_verifier){
        .jwks = jwks,
        .key = g_steal_pointer(&key),
        .rules = ks_token_rules_new(config),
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
    ks_token_rules_free(verifier->rules);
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

static const char *find_form_fault(const char *token, const json_t *jws, const json_t *header)
{
    if (!jws && g_regex_match_simple("^eyJ[^.]*(\\.[^.]*){4}$", token, G_REGEX_RAW, 0))
        return "The token is encrypted, and the server takes only a signed JWT.";
    return json_is_object(header) && is_base64url(json_object_get(jws, "signature"))
               ? NULL
               : "The token is not a signed JWT, which has three parts in base64url.";
}

static const char *find_signature_fault(ks_verifier *verifier, const json_t *jws,
                                        const char *key_id, int64_t deadline)
{
    bool is_certain = true;
    json_auto_t *fetched =
        verifier->jwks ? ks_jwks_find(verifier->jwks, key_id, deadline, &is_certain) : NULL;
    const json_t *key = verifier->jwks ? fetched : verifier->key;
    if (!is_certain && !key)
        return NO_KEYS;
    if (!key && !ks_verifier_has_keys(verifier))
        return "The provider has no key for the server's auth.jwt.algorithm.";
    if (!key)
        return key_id ? "The token's key is not one of the provider's."
                      : "The token has no kid, and the provider has several keys.";
    return ks_key_has_signed(key, jws) ? NULL
                                       : "The token's signature is wrong for the server's key.";
}

/* Returns the reason for refusing the token, or else sets `claims` and returns NULL. */
static const char *verify(ks_verifier *verifier, const char *token, int64_t deadline,
                          ks_claims **claims)
{
    json_auto_t *jws = split_token(token);
    json_auto_t *header = jws ? jose_b64_dec_load(json_object_get(jws, "protected")) : NULL;
    const char *key_id = json_string_value(json_object_get(header, "kid"));
    const char *fault = find_form_fault(token, jws, header);
    fault = fault ? fault : ks_token_header_fault(verifier->rules, header);
    fault = fault ? fault : find_signature_fault(verifier, jws, key_id, deadline);
    if (fault)
        return fault;

    json_auto_t *payload = jose_b64_dec_load(json_object_get(jws, "payload"));
    fault = ks_token_claims_fault(verifier->rules, payload);
    *claims = fault ? NULL : ks_claims_new(g_steal_pointer(&payload));
    return fault;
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
    size_t bytes = 3 * strlen(token) + estimate_size(claims->json);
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
    request->login_fault = ks_token_time_fault(verifier->rules, verified->json);
    if (request->login_fault)
        ks_claims_unref(verified);
    else
        *claims = verified;
    return true;
}
