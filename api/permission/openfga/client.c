#include "api/permission/openfga/client.h"

#include <string.h>

#include "util/http.h"
#include "util/trace.h"

enum {
    MAX_PARALLEL_CALLS = 8,
    MAX_RESPONSE_BYTES = 16 * 1024 * 1024,
    POLL_MILLISECONDS = 50,
    DEFAULT_RATE_LIMIT_PAUSE = G_USEC_PER_SEC, /* A 429 need not have a Retry-After header. */
    MIN_RATE_LIMIT_PAUSE = G_USEC_PER_SEC / 10,
};

/* A slot keeps its call until that is finished, however often it has to be sent. */
typedef struct {
    ks_transfer *transfer; /* This is NULL until the slot is first used. */
    ks_openfga_call *call; /* This is NULL while the slot is free. */
    char *credential;      /* The call was last sent with this token or key, if any. */
    bool is_sent;
    bool has_renewed_token;
} call_slot;

struct ks_openfga_client {
    ks_openfga_endpoint *endpoint;
    char *base_url;
    CURLM *multi;
    struct curl_slist *headers; /* These last for one run. */
    call_slot slots[MAX_PARALLEL_CALLS];
};

/* This is the progress of one ks_openfga_client_run(). */
typedef struct {
    ks_openfga_call *const *calls;
    size_t count, assigned, finished;
    int64_t deadline;
    int64_t last_progress; /* The run began, or last finished a call, at this time. */
} call_run;

const char *ks_openfga_call_name(ks_openfga_call_kind kind)
{
    static const char *const names[KS_OPENFGA_CALL_KINDS] = {
        [KS_OPENFGA_CALL_STORES] = "stores", [KS_OPENFGA_CALL_MODELS] = "models",
        [KS_OPENFGA_CALL_READ] = "read",     [KS_OPENFGA_CALL_CHANGES] = "changes",
        [KS_OPENFGA_CALL_CHECK] = "check",   [KS_OPENFGA_CALL_BATCH_CHECK] = "batch_check",
    };
    g_assert(kind < KS_OPENFGA_CALL_KINDS);
    return names[kind];
}

ks_openfga_call *ks_openfga_call_new(ks_openfga_call_kind kind, json_t *request,
                                     const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    ks_openfga_call *call = g_new(ks_openfga_call, 1);
    *call = (ks_openfga_call){
        .kind = kind,
        .path = g_strdup_vprintf(path_format, arguments),
        .request = request ? json_dumps(request, JSON_COMPACT) : NULL,
        .response = g_string_new(NULL),
    };
    va_end(arguments);
    json_decref(request);
    return call;
}

void ks_openfga_call_free(gpointer data)
{
    ks_openfga_call *call = data;
    if (!call)
        return;
    g_free(call->path);
    free(call->request);
    g_string_free(call->response, true);
    g_free(call);
}

/* Jansson seeds its hash function on first use, and does so with a data race. */
static void seed_json(void)
{
    json_object_seed(0);
}

ks_openfga_client *ks_openfga_client_new(ks_openfga_endpoint *endpoint)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, seed_json);
    ks_curl_init();

    ks_openfga_client *client = g_new0(ks_openfga_client, 1);
    client->endpoint = endpoint;
    client->base_url = g_strdup(endpoint->config->url);
    while (g_str_has_suffix(client->base_url, "/"))
        client->base_url[strlen(client->base_url) - 1] = '\0';
    client->multi = curl_multi_init();
    curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, (long)MAX_PARALLEL_CALLS);
    return client;
}

void ks_openfga_client_free(gpointer data)
{
    ks_openfga_client *client = data;
    if (!client)
        return;
    for (size_t i = 0; i < MAX_PARALLEL_CALLS; i++) {
        g_assert(!client->slots[i].call);
        ks_transfer_free(client->slots[i].transfer);
    }
    curl_multi_cleanup(client->multi);
    g_free(client->base_url);
    g_free(client);
}

ks_openfga_endpoint *ks_openfga_client_endpoint(const ks_openfga_client *client)
{
    return client->endpoint;
}

static void create_transfer(ks_openfga_client *client, call_slot *slot)
{
    slot->transfer = ks_transfer_new(&(ks_transfer_options){
        .max_response_bytes = MAX_RESPONSE_BYTES,
        .ca_file = client->endpoint->config->ca_file,
    });
    curl_easy_setopt(slot->transfer->curl, CURLOPT_PRIVATE, slot);
}

static void send_call(ks_openfga_client *client, call_slot *slot, int64_t deadline)
{
    g_assert(slot->call && !slot->is_sent);
    if (!slot->transfer)
        create_transfer(client, slot);
    ks_openfga_call *call = slot->call;
    int64_t timeout = MIN(client->endpoint->config->timeout, deadline - g_get_monotonic_time());
    g_autofree char *url = g_strconcat(client->base_url, call->path, NULL);
    ks_transfer_prepare(slot->transfer, url, timeout, call->response);
    call->status = 0;

    CURL *curl = slot->transfer->curl;
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
    if (call->request)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->request);
    else
        curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    if (slot->credential) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, slot->credential);
    }
    curl_multi_add_handle(client->multi, curl);
    slot->is_sent = true;
    client->endpoint->calls[call->kind]++;
}

static void stop_transfer(ks_openfga_client *client, call_slot *slot)
{
    if (slot->is_sent)
        curl_multi_remove_handle(client->multi, slot->transfer->curl);
    slot->is_sent = false;
}

static void clear_slot(ks_openfga_client *client, call_slot *slot)
{
    stop_transfer(client, slot);
    g_free(slot->credential);
    *slot = (call_slot){.transfer = slot->transfer};
}

static bool update_credential(ks_openfga_endpoint *endpoint, call_slot *slot, int64_t deadline,
                              GError **error)
{
    const ks_openfga_config *config = endpoint->config;
    g_free(slot->credential);
    if (!config->token_url) {
        slot->credential = config->api_key && *config->api_key ? g_strdup(config->api_key) : NULL;
        return true;
    }
    slot->credential =
        ks_oauth_token(&endpoint->oauth, config, deadline, &endpoint->closing, error);
    return slot->credential != NULL;
}

/* A run without a deadline must not wait for ever, or nobody would hear of the rate limit. */
static bool can_wait_until(const ks_openfga_endpoint *endpoint, const call_run *run, int64_t time,
                           GError **error)
{
    int64_t limit = run->deadline == KS_NO_DEADLINE ? run->last_progress + endpoint->config->timeout
                                                    : run->deadline;
    if (time < limit)
        return true;
    double seconds = (double)(time - g_get_monotonic_time()) / G_USEC_PER_SEC;
    return ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE,
                              "OpenFGA answered HTTP 429, and takes no call for another %.1f s",
                              MAX(seconds, 0));
}

static bool send_waiting_calls(ks_openfga_client *client, call_run *run, GError **error)
{
    ks_openfga_endpoint *endpoint = client->endpoint;
    for (call_slot *slot = client->slots; slot < client->slots + MAX_PARALLEL_CALLS; slot++) {
        if (!slot->call && run->assigned < run->count)
            slot->call = run->calls[run->assigned++];
        if (!slot->call || slot->is_sent)
            continue;
        /* Getting a token takes time, in which another thread may be told to pause. */
        if (!update_credential(endpoint, slot, run->deadline, error))
            return false;
        int64_t paused_until = endpoint->paused_until;
        if (g_get_monotonic_time() < paused_until)
            return can_wait_until(endpoint, run, paused_until, error);
        send_call(client, slot, run->deadline);
    }
    return true;
}

static bool fail(ks_openfga_client *client, const ks_openfga_call *call, ks_permission_error code,
                 const char *reason, GError **error)
{
    client->endpoint->failures++;
    return ks_permission_fail(error, code, "OpenFGA's %s call failed: %.300s",
                              ks_openfga_call_name(call->kind), reason);
}

static bool report_refusal(ks_openfga_client *client, const call_slot *slot, GError **error)
{
    const ks_openfga_call *call = slot->call;
    json_auto_t *json = json_loadb(call->response->str, call->response->len, 0, NULL);
    const char *message = json_string_value(json_object_get(json, "message"));
    bool is_from_openfga = message && json_is_string(json_object_get(json, "code"));
    /* The server's message might quote the credential, which must not reach the log. */
    if (call->status == 401 || call->status == 403)
        message = client->endpoint->config->token_url ? "check client_id, token_url and audience"
                                                      : "check api_key";
    else if (message && slot->credential && strstr(message, slot->credential))
        message = NULL;
    g_autofree char *reason =
        g_strdup_printf("HTTP %ld%s%s", call->status, message ? ": " : "", message ? message : "");
    return fail(client, call,
                call->status == 400 && is_from_openfga ? KS_PERMISSION_ERROR_INVALID
                                                       : KS_PERMISSION_ERROR_UNAVAILABLE,
                reason, error);
}

/* Another thread may have been given a longer pause, which must not be shortened. */
static void pause_endpoint(ks_openfga_endpoint *endpoint, const ks_transfer *transfer)
{
    int64_t pause = ks_transfer_retry_after(transfer, DEFAULT_RATE_LIMIT_PAUSE);
    int64_t until = g_get_monotonic_time() + MAX(pause, MIN_RATE_LIMIT_PAUSE);
    int64_t previous = endpoint->paused_until;
    while (previous < until &&
           !atomic_compare_exchange_weak(&endpoint->paused_until, &previous, until))
        continue;
}

/* Acts on a refusal that waiting or a new token can cure. Returns true to send the call again. */
static bool prepare_retry(ks_openfga_endpoint *endpoint, call_slot *slot)
{
    if (slot->call->status == 429) {
        pause_endpoint(endpoint, slot->transfer);
        return true;
    }
    if (slot->call->status != 401 || !endpoint->config->token_url)
        return false;
    bool was_renewed = slot->has_renewed_token;
    ks_oauth_discard(&endpoint->oauth, slot->credential, was_renewed);
    slot->has_renewed_token = true;
    return !was_renewed;
}

static bool read_response(ks_openfga_client *client, call_run *run, call_slot *slot,
                          CURLcode result, GError **error)
{
    ks_openfga_call *call = slot->call;
    if (result != CURLE_OK)
        return fail(client, call, KS_PERMISSION_ERROR_UNAVAILABLE,
                    ks_transfer_problem(slot->transfer, result), error);
    call->status = ks_transfer_status(slot->transfer);
    call->date = ks_transfer_date(slot->transfer);
    if (call->status == 200 || (call->status == 400 && call->expects_refusal)) {
        clear_slot(client, slot);
        run->finished++;
        run->last_progress = g_get_monotonic_time();
        return true;
    }
    if (!prepare_retry(client->endpoint, slot))
        return report_refusal(client, slot, error);
    client->endpoint->failures++;
    stop_transfer(client, slot);
    return true;
}

static bool run_calls(ks_openfga_client *client, call_run *run, GError **error)
{
    while (run->finished < run->count) {
        if (client->endpoint->closing)
            return ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE, "shutting down");
        if (!send_waiting_calls(client, run, error))
            return false;

        int running, queued;
        CURLMcode status = curl_multi_perform(client->multi, &running);
        bool has_response = false;
        for (CURLMsg *ended; (ended = curl_multi_info_read(client->multi, &queued));) {
            void *slot;
            curl_easy_getinfo(ended->easy_handle, CURLINFO_PRIVATE, &slot);
            if (!read_response(client, run, slot, ended->data.result, error))
                return false;
            has_response = true;
        }
        if (status == CURLM_OK && !has_response)
            status = curl_multi_poll(client->multi, NULL, 0, POLL_MILLISECONDS, NULL);
        if (status != CURLM_OK)
            return fail(client, run->calls[0], KS_PERMISSION_ERROR_UNAVAILABLE,
                        curl_multi_strerror(status), error);
    }
    return true;
}

static struct curl_slist *list_headers(void)
{
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    /* Otherwise libcurl waits for "100 Continue" before it sends a large body. */
    headers = curl_slist_append(headers, "Expect:");
    for (const char *const *line = ks_trace_headers(); *line; line++)
        headers = curl_slist_append(headers, *line);
    return headers;
}

bool ks_openfga_client_run(ks_openfga_client *client, ks_openfga_call *const *calls, size_t count,
                           int64_t deadline, GError **error)
{
    call_run run = {
        .calls = calls,
        .count = count,
        .deadline = deadline,
        .last_progress = g_get_monotonic_time(),
    };
    client->headers = list_headers();
    bool succeeded = run_calls(client, &run, error);
    for (size_t i = 0; i < MAX_PARALLEL_CALLS; i++)
        clear_slot(client, &client->slots[i]);
    g_clear_pointer(&client->headers, curl_slist_free_all);
    return succeeded;
}

bool ks_openfga_client_reject(ks_openfga_client *client, const ks_openfga_call *call,
                              GError **error)
{
    return fail(client, call, KS_PERMISSION_ERROR_UNAVAILABLE,
                "the answer is not what OpenFGA would say", error);
}

json_t *ks_openfga_client_parse(ks_openfga_client *client, const ks_openfga_call *call,
                                GError **error)
{
    /* The context of a tuple may hold any double, and on older servers any string. */
    json_t *json = json_loadb(call->response->str, call->response->len,
                              JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    if (json_is_object(json))
        return json;
    json_decref(json);
    ks_openfga_client_reject(client, call, error);
    return NULL;
}

json_t *ks_openfga_client_fetch(ks_openfga_client *client, ks_openfga_call *call, GError **error)
{
    return ks_openfga_client_run(client, &call, 1, KS_NO_DEADLINE, error)
               ? ks_openfga_client_parse(client, call, error)
               : NULL;
}
