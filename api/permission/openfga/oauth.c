#include "api/permission/openfga/oauth.h"

#include <string.h>

#include "api/permission/index/syntax.h"
#include "db/url/url.h"
#include "util/clock.h"
#include "util/http.h"

enum {
    MAX_RESPONSE_BYTES = 64 * 1024,
    DEFAULT_LIFETIME_SECONDS = 3600, /* The token server need not state a lifetime. */
    MAX_LIFETIME_SECONDS = 30 * 86400,
    RETRY_PAUSE = 2 * G_USEC_PER_SEC,
    TIMER_SLACK = 2000, /* libcurl counts whole milliseconds, so it can give up this early. */
    /* While the old token still works, a slow token server must not hold up a call for long. */
    EARLY_RENEWAL_TIMEOUT = G_USEC_PER_SEC,
};

#define UNAVAILABLE(error, ...)                                                                    \
    ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE, __VA_ARGS__)

/* The result of one request to the token server. Durations are microseconds. */
typedef struct {
    char *token;
    int64_t lifetime;
    int64_t retry_after;
} token_response;

static bool check_token_url(const char *url, bool *is_loopback, GError **error)
{
    bool is_https;
    g_autofree char *host = ks_transfer_url_host(url, &is_https);
    *is_loopback = host && ks_host_is_loopback(host);
    return is_https || *is_loopback ||
           ks_permission_fail(
               error, KS_PERMISSION_ERROR_INVALID,
               "openfga.token_url must start with https://, or with http:// for a loopback host");
}

bool ks_oauth_check_settings(const ks_openfga_config *config, GError **error)
{
    bool is_loopback;
    return !config->token_url || check_token_url(config->token_url, &is_loopback, error);
}

static void append_field(GString *form, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(form, "&%s=", name);
    g_string_append_uri_escaped(form, value, NULL, false);
}

/* A refusal might quote the secret, so only an error code that the standard defines is repeated. */
static bool report_refusal(long status, const json_t *json, GError **error)
{
    static const char *const codes[] = {
        "invalid_request",        "invalid_client", "invalid_grant", "unauthorized_client",
        "unsupported_grant_type", "invalid_scope",  "access_denied", NULL,
    };
    const char *code = json_string_value(json_object_get(json, "error"));
    if (code && g_strv_contains(codes, code))
        return UNAVAILABLE(error, "HTTP %ld, %s: check client_id, client_secret and audience",
                           status, code);
    return UNAVAILABLE(error, "HTTP %ld", status);
}

/* The token goes into a header, so it must not be able to end that header. */
static bool is_usable_token(const char *token)
{
    if (!token || !*token || strlen(token) >= KS_OAUTH_TOKEN_SIZE)
        return false;
    while (g_ascii_isgraph(*token))
        token++;
    return *token == '\0';
}

/* Some token servers give the number of seconds as a string. */
static int64_t parse_lifetime(const json_t *expires_in)
{
    double seconds = json_is_string(expires_in)
                         ? g_ascii_strtod(json_string_value(expires_in), NULL)
                         : json_number_value(expires_in);
    return (seconds > 0 ? MIN(seconds, MAX_LIFETIME_SECONDS) : DEFAULT_LIFETIME_SECONDS) *
           G_USEC_PER_SEC;
}

static bool parse_token(const json_t *json, token_response *response, GError **error)
{
    const char *token = json_string_value(json_object_get(json, "access_token"));
    const char *type = json_string_value(json_object_get(json, "token_type"));
    if (!is_usable_token(token) || (type && g_ascii_strcasecmp(type, "Bearer") != 0))
        return UNAVAILABLE(error, "the answer holds no usable bearer token");
    response->token = g_strdup(token);
    response->lifetime = parse_lifetime(json_object_get(json, "expires_in"));
    return true;
}

static bool request_token(const ks_openfga_config *config, int64_t timeout,
                          const atomic_bool *cancel, token_response *response, GError **error)
{
    bool is_loopback;
    if (!check_token_url(config->token_url, &is_loopback, error))
        return false;
    g_autoptr(GString) form = g_string_new("grant_type=client_credentials");
    append_field(form, "client_id", config->client_id);
    append_field(form, "client_secret", config->client_secret);
    append_field(form, "audience", config->audience);

    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(ks_transfer) transfer = ks_transfer_new(&(ks_transfer_options){
        .max_response_bytes = MAX_RESPONSE_BYTES,
        .ca_file = config->ca_file,
        .uses_proxy = !is_loopback,
        .cancel = cancel,
    });
    ks_transfer_prepare(transfer, config->token_url, timeout, body);
    curl_easy_setopt(transfer->curl, CURLOPT_POSTFIELDS, form->str);
    CURLcode result = curl_easy_perform(transfer->curl);
    if (result != CURLE_OK)
        return UNAVAILABLE(error, "%s", ks_transfer_problem(transfer, result));

    long status = ks_transfer_status(transfer);
    json_auto_t *json = json_loadb(body->str, body->len, 0, NULL);
    response->retry_after = ks_transfer_retry_after(transfer, 0);
    return status == 200 ? parse_token(json, response, error) : report_refusal(status, json, error);
}

/* The caller holds the lock, which is released during the request. */
static void renew(ks_oauth *oauth, const ks_openfga_config *config, int64_t deadline,
                  const atomic_bool *cancel)
{
    g_assert(!oauth->is_fetching);
    int64_t began = g_get_monotonic_time();
    int64_t timeout = MIN(config->timeout, deadline - began);
    if (began < oauth->expires_at)
        timeout = MIN(timeout, EARLY_RENEWAL_TIMEOUT);

    oauth->is_fetching = true;
    pthread_mutex_unlock(&oauth->lock);
    token_response response = {0};
    g_autoptr(GError) error = NULL;
    request_token(config, timeout, cancel, &response, &error);
    pthread_mutex_lock(&oauth->lock);
    oauth->is_fetching = false;
    pthread_cond_broadcast(&oauth->fetched);

    int64_t now = g_get_monotonic_time();
    if (!error) {
        g_strlcpy(oauth->token, response.token, sizeof oauth->token);
        oauth->expires_at = began + response.lifetime;
        oauth->renew_at = began + response.lifetime / 4 * 3;
        g_free(response.token);
    } else {
        g_snprintf(oauth->problem, sizeof oauth->problem, "the request to token_url failed: %s",
                   error->message);
        /* An attempt with less than the full timeout must not keep a later caller from trying. */
        bool was_cut_short = timeout < config->timeout && now + TIMER_SLACK > began + timeout;
        oauth->retry_at = now + MAX(response.retry_after, was_cut_short ? 0 : RETRY_PAUSE);
        /* Each attempt delays a call, so only a few are made while the old token lasts. */
        oauth->renew_at = now + MAX((oauth->expires_at - now) / 4, RETRY_PAUSE);
    }
}

char *ks_oauth_token(ks_oauth *oauth, const ks_openfga_config *config, int64_t deadline,
                     const atomic_bool *cancel, GError **error)
{
    g_assert(config->token_url);
    pthread_mutex_lock(&oauth->lock);
    int64_t now = g_get_monotonic_time();
    bool is_in_time = now < deadline;
    while (oauth->is_fetching && now >= oauth->expires_at && is_in_time)
        is_in_time = ks_wait_until(&oauth->fetched, &oauth->lock, deadline);
    bool is_due = now >= MIN(oauth->renew_at, oauth->expires_at) && now >= oauth->retry_at;
    if (is_due && is_in_time && !oauth->is_fetching)
        renew(oauth, config, deadline, cancel);

    char *token = now < oauth->expires_at ? g_strdup(oauth->token) : NULL;
    if (!token)
        UNAVAILABLE(error, "there is no OAuth token for OpenFGA: %s",
                    is_in_time ? oauth->problem : "token_url did not answer in time");
    pthread_mutex_unlock(&oauth->lock);
    return token;
}

void ks_oauth_discard(ks_oauth *oauth, const char *token, bool was_renewed)
{
    pthread_mutex_lock(&oauth->lock);
    if (oauth->expires_at && g_str_equal(oauth->token, token)) {
        oauth->expires_at = 0;
        g_strlcpy(oauth->problem, "OpenFGA refused the last one: check token_url and audience",
                  sizeof oauth->problem);
        if (was_renewed)
            oauth->retry_at = g_get_monotonic_time() + RETRY_PAUSE;
    }
    pthread_mutex_unlock(&oauth->lock);
}
