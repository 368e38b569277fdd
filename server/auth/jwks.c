#include "server/auth/jwks.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "db/url/url.h"
#include "server/auth/key.h"
#include "util/clock.h"
#include "util/http.h"

enum {
    MAX_BYTES = 256 << 10,
    TIMEOUT_SECONDS = 5,
    REFRESH_SECONDS = 60,
    MAX_STALE_SECONDS = 3600,
    /* Retries are this far apart. So are fetches for unknown keys, which any caller can cause. */
    COOLDOWN_SECONDS = 5,
};

/* These are the keys from one answer of the provider. */
typedef struct {
    json_t *published;
    GHashTable *by_id; /* The values are JWKs. A key without an id is under "". */
    int64_t refresh_interval;
    int64_t max_stale; /* The keys are used for this much longer while fetches fail. */
} key_set;

struct ks_jwks {
    const ks_jwt_config *config;
    const char *setting; /* Messages name this setting as the source of the keys. */
    pthread_t fetcher;
    atomic_bool is_closing;
    atomic_uint generation;

    pthread_mutex_t lock; /* This protects the fields below. */
    pthread_cond_t changed;
    key_set *keys; /* This is NULL if no keys are known. */
    bool has_failed;
    uint64_t started, finished; /* These count the fetches. */
    uint64_t awaited;           /* Callers wait until this many fetches have finished. */
    int64_t cooldown_until;
};

static void key_set_free(key_set *keys)
{
    json_decref(keys->published);
    g_hash_table_unref(keys->by_id);
    g_free(keys);
}

static bool is_absent_or_equal(const json_t *jwk, const char *member, const char *expected)
{
    const json_t *given = json_object_get(jwk, member);
    return !json_is_string(given) || g_str_equal(json_string_value(given), expected);
}

/* A provider may publish keys for other uses too, so an unusable key is skipped, not an error. */
static key_set *key_set_new(json_t *published, const char *algorithm)
{
    key_set *keys = g_new0(key_set, 1);
    keys->published = json_incref(published);
    keys->by_id = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)json_decref);
    size_t i;
    json_t *jwk;
    json_array_foreach(published, i, jwk) {
        json_auto_t *key = ks_key_from_published(jwk);
        const char *id = json_string_value(json_object_get(jwk, "kid"));
        if (ks_key_suits(key, algorithm) && is_absent_or_equal(jwk, "use", "sig") &&
            is_absent_or_equal(jwk, "alg", algorithm))
            g_hash_table_insert(keys->by_id, (void *)(id ? id : ""), g_steal_pointer(&key));
    }
    return keys;
}

/* Returns `seconds` in microseconds, or less if a directive such as "max-age=" gives less. */
static int64_t cache_duration(const ks_transfer *transfer, const char *directive, int64_t seconds)
{
    const char *header = ks_transfer_header(transfer, "Cache-Control");
    const char *found = header ? strcasestr(header, directive) : NULL;
    int64_t given = found ? g_ascii_strtoll(found + strlen(directive), NULL, 10) : 0;
    /* A duration of 0 is ignored, because the keys would then be fetched without a pause. */
    return (given > 0 ? MIN(given, seconds) : seconds) * G_USEC_PER_SEC;
}

static bool is_local(const char *url)
{
    bool is_https;
    g_autofree char *host = ks_transfer_url_host(url, &is_https);
    return host && ks_host_is_loopback(host);
}

static bool is_secure(const char *url, bool may_be_local)
{
    bool is_https;
    g_free(ks_transfer_url_host(url, &is_https));
    return is_https || (may_be_local && is_local(url));
}

typedef struct {
    ks_transfer *transfer;
    json_t *json; /* This is NULL if the body is not JSON. */
} answer;

static void answer_clear(answer *self)
{
    ks_transfer_free(self->transfer);
    json_decref(self->json);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(answer, answer_clear)

/* An error starts with `label`, because a URL in the configuration may hold a password. */
static bool download(ks_jwks *jwks, const char *url, const char *label, answer *got, GError **error)
{
    g_autoptr(GString) body = g_string_new(NULL);
    got->transfer = ks_transfer_new(&(ks_transfer_options){
        .max_response_bytes = MAX_BYTES,
        .ca_file = jwks->config->ca_file,
        .uses_proxy = !is_local(url),
        .cancel = &jwks->is_closing,
    });
    ks_transfer_prepare(got->transfer, url, TIMEOUT_SECONDS * G_USEC_PER_SEC, body);
    CURLcode result = curl_easy_perform(got->transfer->curl);
    long status = ks_transfer_status(got->transfer);
    got->json = json_loadb(body->str, body->len, 0, NULL);

    if (got->transfer->is_too_large)
        return ks_config_fail(error, label, "the answer is larger than %d KiB", MAX_BYTES >> 10);
    if (result != CURLE_OK)
        return ks_config_fail(error, label, "%s", curl_easy_strerror(result));
    return status == 200 || ks_config_fail(error, label, "the answer is HTTP %ld", status);
}

/* Returns the URL of the issuer's keys, by OpenID Connect Discovery. */
static char *discover(ks_jwks *jwks, GError **error)
{
    static const char label[] = "issuer's /.well-known/openid-configuration";
    const char *issuer = jwks->config->issuer;
    g_autofree char *url = g_strconcat(issuer, g_str_has_suffix(issuer, "/") ? "" : "/",
                                       ".well-known/openid-configuration", NULL);
    g_auto(answer) got = {0};
    if (!download(jwks, url, label, &got, error))
        return NULL;

    const char *named_issuer, *keys_url;
    if (json_unpack(got.json, "{ss ss}", "issuer", &named_issuer, "jwks_uri", &keys_url) != 0)
        ks_config_fail(error, label, "the answer lacks issuer and jwks_uri; set jwks_url");
    else if (!g_str_equal(named_issuer, issuer))
        ks_config_fail(error, label,
                       "the provider calls itself %.200s; write exactly that as issuer",
                       named_issuer);
    else if (!is_secure(keys_url, is_local(issuer)))
        ks_config_fail(error, label, "its jwks_uri does not start with https://");
    else
        return g_strdup(keys_url);
    return NULL;
}

/* The URL is discovered anew each time, so that a provider can move its keys. */
static key_set *fetch(ks_jwks *jwks, GError **error)
{
    const char *configured = jwks->config->jwks_url;
    const char *label = configured ? "jwks_url" : "issuer's jwks_uri";
    g_autofree char *url = configured ? g_strdup(configured) : discover(jwks, error);
    g_auto(answer) got = {0};
    if (!url || !download(jwks, url, label, &got, error))
        return NULL;

    json_t *published = json_object_get(got.json, "keys");
    if (!json_is_array(published)) {
        ks_config_fail(error, label, "the answer is not a key set, {\"keys\": [...]}");
        return NULL;
    }
    key_set *keys = key_set_new(published, jwks->config->algorithm);
    keys->refresh_interval = cache_duration(got.transfer, "max-age=", REFRESH_SECONDS);
    keys->max_stale = cache_duration(got.transfer, "stale-if-error=", MAX_STALE_SECONDS);
    return keys;
}

/* Takes ownership of `keys`, which may be NULL. The caller holds the lock. */
static void replace_keys(ks_jwks *jwks, key_set *keys)
{
    bool is_same = keys && jwks->keys && json_equal(keys->published, jwks->keys->published);
    g_clear_pointer(&jwks->keys, key_set_free);
    jwks->keys = keys;
    if (is_same)
        return;
    jwks->generation++;
    if (keys && g_hash_table_size(keys->by_id) == 0)
        g_warning("%s: no key is for %s; is `algorithm` right?", jwks->setting,
                  jwks->config->algorithm);
}

static void *run_fetcher(void *data)
{
    ks_jwks *jwks = data;
    int64_t due = 0, trusted_until = 0, retry = COOLDOWN_SECONDS * G_USEC_PER_SEC;
    pthread_mutex_lock(&jwks->lock);
    while (!jwks->is_closing) {
        if (jwks->started >= jwks->awaited && ks_wait_until(&jwks->changed, &jwks->lock, due))
            continue;
        g_assert(jwks->started == jwks->finished);
        jwks->started++;
        pthread_mutex_unlock(&jwks->lock);
        g_autoptr(GError) error = NULL;
        key_set *keys = fetch(jwks, &error);
        pthread_mutex_lock(&jwks->lock);

        int64_t now = g_get_monotonic_time();
        if (error && !jwks->has_failed && !jwks->is_closing)
            g_warning("%s", error->message);
        else if (keys && jwks->has_failed)
            g_message("%s answers again", jwks->setting);
        if (keys) {
            trusted_until = now + keys->refresh_interval + keys->max_stale;
            retry = MIN(keys->refresh_interval, COOLDOWN_SECONDS * G_USEC_PER_SEC);
        }
        if (keys || now >= trusted_until)
            replace_keys(jwks, keys);
        due = now + (keys ? keys->refresh_interval : retry);
        jwks->has_failed = !keys;
        jwks->finished++;
        pthread_cond_broadcast(&jwks->changed);
    }
    pthread_mutex_unlock(&jwks->lock);
    return NULL;
}

static bool check_settings(const ks_jwt_config *config, GError **error)
{
    if (!is_secure(config->jwks_url ? config->jwks_url : config->issuer, true))
        return ks_config_fail(error, config->jwks_url ? "auth.jwt.jwks_url" : "auth.jwt.issuer",
                              "it must start with https://, or with http:// for a loopback host");
    return !config->ca_file || access(config->ca_file, R_OK) == 0 ||
           ks_config_fail(error, "auth.jwt.ca_file", "%s: %s", config->ca_file, g_strerror(errno));
}

ks_jwks *ks_jwks_new(const ks_jwt_config *config, GError **error)
{
    if (!check_settings(config, error))
        return NULL;
    g_autofree ks_jwks *jwks = g_new(ks_jwks, 1);
    *jwks = (ks_jwks){
        .config = config,
        .setting = config->jwks_url ? "jwks_url" : "issuer",
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .awaited = 1,
    };
    int failure = pthread_create(&jwks->fetcher, NULL, run_fetcher, jwks);
    if (failure)
        ks_config_fail(error, "auth.jwt", "no thread: %s", g_strerror(failure));
    return failure ? NULL : g_steal_pointer(&jwks);
}

void ks_jwks_free(ks_jwks *jwks)
{
    pthread_mutex_lock(&jwks->lock);
    jwks->is_closing = true;
    pthread_cond_broadcast(&jwks->changed);
    pthread_mutex_unlock(&jwks->lock);
    pthread_join(jwks->fetcher, NULL);
    g_clear_pointer(&jwks->keys, key_set_free);
    g_free(jwks);
}

static const json_t *find_key(const key_set *keys, const char *id)
{
    if (!keys)
        return NULL;
    if (!id && g_hash_table_size(keys->by_id) == 1) {
        g_autoptr(GList) only = g_hash_table_get_values(keys->by_id);
        return only->data;
    }
    const json_t *named = id ? g_hash_table_lookup(keys->by_id, id) : NULL;
    return named ? named : g_hash_table_lookup(keys->by_id, "");
}

json_t *ks_jwks_find(ks_jwks *jwks, const char *id, int64_t deadline, bool *is_certain)
{
    pthread_mutex_lock(&jwks->lock);
    const json_t *key = find_key(jwks->keys, id);
    int64_t now = g_get_monotonic_time();
    if (!key && jwks->finished >= jwks->awaited && now >= jwks->cooldown_until) {
        /* A fetch that is under way may have begun before the key was published. */
        jwks->awaited = jwks->started + 1;
        jwks->cooldown_until = now + COOLDOWN_SECONDS * G_USEC_PER_SEC;
        pthread_cond_broadcast(&jwks->changed);
    }
    uint64_t awaited = jwks->awaited;
    for (bool has_time = true; !key && jwks->finished < awaited && has_time;) {
        has_time = ks_wait_until(&jwks->changed, &jwks->lock, deadline);
        key = find_key(jwks->keys, id);
    }

    *is_certain = jwks->finished >= awaited && !jwks->has_failed;
    json_t *copy = json_deep_copy(key);
    pthread_mutex_unlock(&jwks->lock);
    return copy;
}

unsigned ks_jwks_generation(const ks_jwks *jwks)
{
    return jwks->generation;
}

bool ks_jwks_has_keys(ks_jwks *jwks)
{
    pthread_mutex_lock(&jwks->lock);
    bool has_keys = jwks->keys && g_hash_table_size(jwks->keys->by_id) > 0;
    pthread_mutex_unlock(&jwks->lock);
    return has_keys;
}
