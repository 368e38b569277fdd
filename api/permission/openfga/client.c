#include "api/permission/openfga/client.h"

#include <curl/curl.h>
#include <pthread.h>
#include <string.h>

enum { MAX_TRANSFERS = 8, MAX_RESPONSE = 16 * 1024 * 1024, POLL_MS = 50 };

typedef struct {
    CURL *curl;
    ks_openfga_call *call; /* NULL while idle */
    char problem[CURL_ERROR_SIZE];
} transfer;

struct ks_openfga_client {
    ks_openfga_endpoint *endpoint;
    char *base;
    CURLM *multi;
    struct curl_slist *headers;
    transfer transfers[MAX_TRANSFERS];
};

const char *ks_openfga_call_name(ks_openfga_call_kind kind)
{
    static const char *const names[KS_OPENFGA_CALL_KINDS] = {
        [KS_OPENFGA_CALL_STORES] = "stores", [KS_OPENFGA_CALL_MODELS] = "models",
        [KS_OPENFGA_CALL_READ] = "read",     [KS_OPENFGA_CALL_CHANGES] = "changes",
        [KS_OPENFGA_CALL_CHECK] = "check",   [KS_OPENFGA_CALL_BATCH_CHECK] = "batch_check",
    };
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

void ks_openfga_call_free(gpointer call)
{
    ks_openfga_call *done = call;
    if (!done)
        return;
    g_free(done->path);
    free(done->request);
    g_string_free(done->response, true);
    g_free(done);
}

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    json_object_seed(0);
}

ks_openfga_client *ks_openfga_client_new(ks_openfga_endpoint *endpoint)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);

    ks_openfga_client *client = g_new0(ks_openfga_client, 1);
    client->endpoint = endpoint;
    client->base = g_strdup(endpoint->config->url);
    while (g_str_has_suffix(client->base, "/"))
        client->base[strlen(client->base) - 1] = '\0';
    client->multi = curl_multi_init();
    curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, (long)MAX_TRANSFERS);
    client->headers = curl_slist_append(NULL, "Content-Type: application/json");
    client->headers = curl_slist_append(client->headers, "Expect:");
    return client;
}

void ks_openfga_client_free(gpointer client)
{
    ks_openfga_client *done = client;
    if (!done)
        return;
    for (size_t i = 0; i < MAX_TRANSFERS; i++)
        curl_easy_cleanup(done->transfers[i].curl);
    curl_multi_cleanup(done->multi);
    curl_slist_free_all(done->headers);
    g_free(done->base);
    g_free(done);
}

static size_t receive(char *bytes, size_t size, size_t count, void *response)
{
    if (((GString *)response)->len + size * count > MAX_RESPONSE)
        return 0;
    g_string_append_len(response, bytes, size * count);
    return size * count;
}

static void prepare(ks_openfga_client *client, transfer *fresh)
{
    const ks_openfga_config *config = client->endpoint->config;
    CURL *curl = fresh->curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_PRIVATE, fresh);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, fresh->problem);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "keysetd/" KS_VERSION);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    if (config->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, config->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    if (config->api_key && *config->api_key) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, config->api_key);
    }
}

static void launch(ks_openfga_client *client, transfer *idle, ks_openfga_call *call,
                   int64_t deadline)
{
    if (!idle->curl)
        prepare(client, idle);
    int64_t timeout = MIN(client->endpoint->config->timeout, deadline - g_get_monotonic_time());
    g_autofree char *url = g_strconcat(client->base, call->path, NULL);
    curl_easy_setopt(idle->curl, CURLOPT_URL, url);
    curl_easy_setopt(idle->curl, CURLOPT_TIMEOUT_MS, (long)MAX(timeout / 1000, 1));
    curl_easy_setopt(idle->curl, CURLOPT_WRITEDATA, call->response);
    if (call->request)
        curl_easy_setopt(idle->curl, CURLOPT_POSTFIELDS, call->request);
    else
        curl_easy_setopt(idle->curl, CURLOPT_HTTPGET, 1L);
    idle->call = call;
    idle->problem[0] = '\0';
    curl_multi_add_handle(client->multi, idle->curl);
    client->endpoint->calls[call->kind]++;
}

static bool fail(ks_openfga_client *client, const ks_openfga_call *call, ks_permission_error code,
                 const char *why, GError **error)
{
    client->endpoint->failures++;
    return ks_permission_fail(error, code, "OpenFGA's %s call failed: %.300s",
                              ks_openfga_call_name(call->kind), why);
}

static bool refused(ks_openfga_client *client, const ks_openfga_call *call, GError **error)
{
    json_auto_t *json = json_loadb(call->response->str, call->response->len, 0, NULL);
    const char *message = json_string_value(json_object_get(json, "message"));
    bool from_openfga = message && json_is_string(json_object_get(json, "code"));
    /* What is said of a refused key might quote it. */
    if (call->status == 401 || call->status == 403)
        message = "check api_key";
    g_autofree char *why =
        g_strdup_printf("HTTP %ld%s%s", call->status, message ? ": " : "", message ? message : "");
    return fail(client, call,
                call->status == 400 && from_openfga ? KS_PERMISSION_ERROR_INVALID
                                                    : KS_PERMISSION_ERROR_UNAVAILABLE,
                why, error);
}

static bool conclude(ks_openfga_client *client, const transfer *busy, CURLcode result,
                     GError **error)
{
    ks_openfga_call *call = busy->call;
    if (result != CURLE_OK)
        return fail(client, call, KS_PERMISSION_ERROR_UNAVAILABLE,
                    *busy->problem ? busy->problem : curl_easy_strerror(result), error);
    struct curl_header *date;
    if (curl_easy_header(busy->curl, "Date", 0, CURLH_HEADER, -1, &date) == CURLHE_OK)
        call->date = MAX(curl_getdate(date->value, NULL), 0);
    curl_easy_getinfo(busy->curl, CURLINFO_RESPONSE_CODE, &call->status);
    return call->status == 200 || refused(client, call, error);
}

static void release(ks_openfga_client *client, transfer *any)
{
    if (any->call)
        curl_multi_remove_handle(client->multi, any->curl);
    any->call = NULL;
}

static bool drive(ks_openfga_client *client, ks_openfga_call *const *calls, size_t count,
                  int64_t deadline, GError **error)
{
    for (size_t launched = 0, finished = 0; finished < count;) {
        if (client->endpoint->closing)
            return ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE, "shutting down");
        for (size_t i = 0; i < MAX_TRANSFERS && launched < count; i++)
            if (!client->transfers[i].call)
                launch(client, &client->transfers[i], calls[launched++], deadline);

        int running, queued;
        CURLMcode status = curl_multi_perform(client->multi, &running);
        size_t before = finished;
        for (CURLMsg *done; (done = curl_multi_info_read(client->multi, &queued)); finished++) {
            void *busy;
            curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &busy);
            if (!conclude(client, busy, done->data.result, error))
                return false;
            release(client, busy);
        }
        if (status == CURLM_OK && finished == before)
            status = curl_multi_poll(client->multi, NULL, 0, POLL_MS, NULL);
        if (status != CURLM_OK)
            return fail(client, calls[0], KS_PERMISSION_ERROR_UNAVAILABLE,
                        curl_multi_strerror(status), error);
    }
    return true;
}

bool ks_openfga_client_run(ks_openfga_client *client, ks_openfga_call *const *calls, size_t count,
                           int64_t deadline, GError **error)
{
    bool succeeded = drive(client, calls, count, deadline, error);
    for (size_t i = 0; i < MAX_TRANSFERS; i++)
        release(client, &client->transfers[i]);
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
    json_t *json = json_loadb(call->response->str, call->response->len, 0, NULL);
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
