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
    bool is_local;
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
        if (g_strcmp0(ks_key_algorithm(key), algorithm) == 0 &&
            is_absent_or_equal(jwk, "use", "sig") && is_absent_or_equal(jwk, "alg", algorithm))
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

static key_set *fetch(ks_jwks *jwks, GError **error)
{
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(ks_transfer) transfer = ks_transfer_new(&(ks_transfer_options){
        .max_response_bytes = MAX_BYTES,
        .ca_file = jwks->config->ca_file,
        .uses_proxy = !jwks->is_local,
        .cancel = &jwks->is_closing,
    });
    ks_transfer_prepare(transfer, jwks->config->jwks_url, TIMEOUT_SECONDS * G_USEC_PER_SEC, body);
    CURLcode result = curl_easy_perform(transfer->curl);
    long status = ks_transfer_status(transfer);
    json_auto_t *document = json_loadb(body->str, body->len, 0, NULL);
    json_t *published = json_object_get(document, "keys");

    if (transfer->is_too_large) {
        ks_config_fail(error, "jwks_url", "the answer is larger than %d KiB", MAX_BYTES >> 10);
    } else if (result != CURLE_OK) {
        ks_config_fail(error, "jwks_url", "%s", curl_easy_strerror(result));
    } else if (status != 200) {
        ks_config_fail(error, "jwks_url", "the answer is HTTP %ld", status);
    } else if (!json_is_array(published)) {
        ks_config_fail(error, "jwks_url", "the answer is not a key set, {\"keys\": [...]}");
    } else {
        key_set *keys = key_set_new(published, jwks->config->algorithm);
        keys->refresh_interval = cache_duration(transfer, "max-age=", REFRESH_SECONDS);
        keys->max_stale = cache_duration(transfer, "stale-if-error=", MAX_STALE_SECONDS);
        return keys;
    }
    return NULL;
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
        g_warning("jwks_url: no key is for %s; is `algorithm` right?", jwks->config->algorithm);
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
            g_message("jwks_url answers again");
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

static bool check_settings(const ks_jwt_config *config, bool *is_local, GError **error)
{
    bool is_https;
    g_autofree char *host = ks_transfer_url_host(config->jwks_url, &is_https);
    *is_local = host && ks_host_is_loopback(host);
    if (!is_https && !*is_local)
        return ks_config_fail(error, "auth.jwt.jwks_url",
                              "it must start with https://, or with http:// for a loopback host");
    return !config->ca_file || access(config->ca_file, R_OK) == 0 ||
           ks_config_fail(error, "auth.jwt.ca_file", "%s: %s", config->ca_file, g_strerror(errno));
}

ks_jwks *ks_jwks_new(const ks_jwt_config *config, GError **error)
{
    bool is_local;
    if (!check_settings(config, &is_local, error))
        return NULL;
    g_autofree ks_jwks *jwks = g_new(ks_jwks, 1);
    *jwks = (ks_jwks){
        .config = config,
        .is_local = is_local,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .awaited = 1,
    };
    int failure = pthread_create(&jwks->fetcher, NULL, run_fetcher, jwks);
    if (failure)
        ks_config_fail(error, "auth.jwt.jwks_url", "no thread: %s", g_strerror(failure));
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
