#include "server/auth/jwks.h"

#include <curl/curl.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "db/url.h"
#include "server/auth/public_key.h"
#include "util/clock.h"

enum {
    MAX_BYTES = 256 << 10,
    TIMEOUT_SECONDS = 5,
    REFRESH_SECONDS = 60,
    GRACE_SECONDS = 3600,
    COOLDOWN_SECONDS = 5, /* between retries, and between fetches that callers ask for */
};

/* One answer of the provider. */
typedef struct {
    json_t *published;
    GHashTable *by_id; /* of PEM text; a key without an id is under "" */
    int64_t refresh, grace;
} key_set;

struct ks_jwks {
    const ks_jwt_config *config;
    bool is_local;
    pthread_t fetcher;
    atomic_bool is_closing;
    atomic_uint generation;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    key_set *keys; /* NULL if none are known */
    bool has_failed;
    uint64_t started, finished, awaited; /* numbers of fetches */
    int64_t may_ask_at;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

static void key_set_free(key_set *keys)
{
    json_decref(keys->published);
    g_hash_table_unref(keys->by_id);
    g_free(keys);
}

static bool allows(const json_t *jwk, const char *member, const char *expected)
{
    const json_t *given = json_object_get(jwk, member);
    return !json_is_string(given) || g_str_equal(json_string_value(given), expected);
}

/* Keys for another use or algorithm, and broken ones, are passed over. */
static key_set *key_set_new(json_t *published, const char *algorithm)
{
    key_set *keys = g_new0(key_set, 1);
    keys->published = json_incref(published);
    keys->by_id = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    size_t i;
    json_t *jwk;
    json_array_foreach(published, i, jwk) {
        g_autofree char *key = ks_pem_from_jwk(jwk);
        const char *id = json_string_value(json_object_get(jwk, "kid"));
        if (key && g_strcmp0(ks_pem_algorithm(key), algorithm) == 0 && allows(jwk, "use", "sig") &&
            allows(jwk, "alg", algorithm))
            g_hash_table_insert(keys->by_id, (void *)(id ? id : ""), g_steal_pointer(&key));
    }
    return keys;
}

static size_t receive(char *bytes, G_GNUC_UNUSED size_t one, size_t count, void *data)
{
    GString *body = data;
    g_string_append_len(body, bytes, (gssize)count);
    return body->len > MAX_BYTES ? 0 : count;
}

static int gives_up(void *jwks, G_GNUC_UNUSED curl_off_t a, G_GNUC_UNUSED curl_off_t b,
                    G_GNUC_UNUSED curl_off_t c, G_GNUC_UNUSED curl_off_t d)
{
    return ((ks_jwks *)jwks)->is_closing;
}

static CURL *new_request(ks_jwks *jwks, GString *body)
{
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, jwks->config->jwks_url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "keysetd/" KS_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, gives_up);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, jwks);
    curl_easy_setopt(curl, CURLOPT_PROXY, jwks->is_local ? "" : NULL);
    if (jwks->config->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, jwks->config->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    return curl;
}

/* A Cache-Control directive such as "max-age=" may shorten `seconds`, though not to nothing. */
static int64_t shortened(CURL *curl, const char *directive, int64_t seconds)
{
    struct curl_header *header;
    const char *found =
        curl_easy_header(curl, "Cache-Control", 0, CURLH_HEADER, -1, &header) == CURLHE_OK
            ? strcasestr(header->value, directive)
            : NULL;
    int64_t given = found ? g_ascii_strtoll(found + strlen(directive), NULL, 10) : 0;
    return (given > 0 ? MIN(given, seconds) : seconds) * G_USEC_PER_SEC;
}

static key_set *fetch(ks_jwks *jwks, GError **error)
{
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(CURL) curl = new_request(jwks, body);
    CURLcode result = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    json_auto_t *document = json_loadb(body->str, body->len, 0, NULL);
    json_t *published = json_object_get(document, "keys");

    if (body->len > MAX_BYTES) {
        ks_config_fail(error, "jwks_url", "the answer is larger than %d KiB", MAX_BYTES >> 10);
    } else if (result != CURLE_OK) {
        ks_config_fail(error, "jwks_url", "%s", curl_easy_strerror(result));
    } else if (status != 200) {
        ks_config_fail(error, "jwks_url", "the answer is HTTP %ld", status);
    } else if (!json_is_array(published)) {
        ks_config_fail(error, "jwks_url", "the answer is not a key set, {\"keys\": [...]}");
    } else {
        key_set *keys = key_set_new(published, jwks->config->algorithm);
        keys->refresh = shortened(curl, "max-age=", REFRESH_SECONDS);
        keys->grace = shortened(curl, "stale-if-error=", GRACE_SECONDS);
        return keys;
    }
    return NULL;
}

/* Takes `keys`, which may be NULL. Needs the lock. */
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

static void *keep_fetching(void *data)
{
    ks_jwks *jwks = data;
    int64_t due = 0, trusted_until = 0, retry = COOLDOWN_SECONDS * G_USEC_PER_SEC;
    pthread_mutex_lock(&jwks->lock);
    while (!jwks->is_closing) {
        if (jwks->started >= jwks->awaited && ks_wait_until(&jwks->changed, &jwks->lock, due))
            continue;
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
            trusted_until = now + keys->refresh + keys->grace;
            retry = MIN(keys->refresh, COOLDOWN_SECONDS * G_USEC_PER_SEC);
        }
        if (keys || now >= trusted_until)
            replace_keys(jwks, keys);
        due = now + (keys ? keys->refresh : retry);
        jwks->has_failed = !keys;
        jwks->finished++;
        pthread_cond_broadcast(&jwks->changed);
    }
    pthread_mutex_unlock(&jwks->lock);
    return NULL;
}

/* The URL is read by the parser that will fetch it. */
static bool check_settings(const ks_jwt_config *config, bool *is_local, GError **error)
{
    g_autoptr(CURLU) url = curl_url();
    g_autofree char *scheme = NULL, *host = NULL;
    if (curl_url_set(url, CURLUPART_URL, config->jwks_url, 0) == CURLUE_OK) {
        curl_url_get(url, CURLUPART_SCHEME, &scheme, 0);
        curl_url_get(url, CURLUPART_HOST, &host, 0);
    }
    *is_local = host && ks_host_is_loopback(host);
    if (g_strcmp0(scheme, "https") != 0 && !(*is_local && g_strcmp0(scheme, "http") == 0))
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
    curl_global_init(CURL_GLOBAL_DEFAULT);
    g_autofree ks_jwks *jwks = g_new(ks_jwks, 1);
    *jwks = (ks_jwks){
        .config = config,
        .is_local = is_local,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .awaited = 1,
    };
    int failure = pthread_create(&jwks->fetcher, NULL, keep_fetching, jwks);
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

static const char *look_up(const key_set *keys, const char *id)
{
    if (!keys)
        return NULL;
    if (!id && g_hash_table_size(keys->by_id) == 1) {
        g_autoptr(GList) only = g_hash_table_get_values(keys->by_id);
        return only->data;
    }
    const char *named = id ? g_hash_table_lookup(keys->by_id, id) : NULL;
    return named ? named : g_hash_table_lookup(keys->by_id, "");
}

char *ks_jwks_find(ks_jwks *jwks, const char *id, int64_t deadline, bool *is_certain)
{
    pthread_mutex_lock(&jwks->lock);
    const char *key = look_up(jwks->keys, id);
    int64_t now = g_get_monotonic_time();
    if (!key && jwks->finished >= jwks->awaited && now >= jwks->may_ask_at) {
        /* A fetch that is under way may have begun before the key was published. */
        jwks->awaited = jwks->started + 1;
        jwks->may_ask_at = now + COOLDOWN_SECONDS * G_USEC_PER_SEC;
        pthread_cond_broadcast(&jwks->changed);
    }
    uint64_t awaited = jwks->awaited;
    for (bool has_time = true; !key && jwks->finished < awaited && has_time;) {
        has_time = ks_wait_until(&jwks->changed, &jwks->lock, deadline);
        key = look_up(jwks->keys, id);
    }

    *is_certain = jwks->finished >= awaited && !jwks->has_failed;
    char *copy = g_strdup(key);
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
