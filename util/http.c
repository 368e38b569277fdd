#include "util/http.h"

#include <pthread.h>
#include <string.h>

enum { MAX_RETRY_AFTER_SECONDS = 3600 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

static void init_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

void ks_curl_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, init_curl);
}

static size_t append_response(char *bytes, size_t size, size_t count, void *data)
{
    ks_transfer *transfer = data;
    size_t length = size * count;
    if (transfer->response->len + length > transfer->options.max_response_bytes) {
        transfer->is_too_large = true;
        return 0;
    }
    g_string_append_len(transfer->response, bytes, (gssize)length);
    return length;
}

static int is_cancelled(void *data, G_GNUC_UNUSED curl_off_t download_total,
                        G_GNUC_UNUSED curl_off_t downloaded, G_GNUC_UNUSED curl_off_t upload_total,
                        G_GNUC_UNUSED curl_off_t uploaded)
{
    const ks_transfer *transfer = data;
    return *transfer->options.cancel;
}

ks_transfer *ks_transfer_new(const ks_transfer_options *options)
{
    g_assert(options->max_response_bytes > 0);
    ks_curl_init();
    ks_transfer *transfer = g_new0(ks_transfer, 1);
    transfer->options = *options;
    CURL *curl = transfer->curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "keysetd/" KS_VERSION);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_PROXY, options->uses_proxy ? NULL : "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->problem);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_response);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    if (options->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, options->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    if (options->cancel) {
        curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
        curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_cancelled);
        curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    }
    return transfer;
}

void ks_transfer_free(ks_transfer *transfer)
{
    if (!transfer)
        return;
    curl_easy_cleanup(transfer->curl);
    g_free(transfer);
}

void ks_transfer_prepare(ks_transfer *transfer, const char *url, int64_t timeout, GString *response)
{
    transfer->response = g_string_truncate(response, 0);
    transfer->is_too_large = false;
    transfer->problem[0] = '\0';
    curl_easy_setopt(transfer->curl, CURLOPT_URL, url);
    /* To libcurl, a timeout of 0 means that there is none. */
    curl_easy_setopt(transfer->curl, CURLOPT_TIMEOUT_MS, (long)MAX(timeout / 1000, 1));
}

const char *ks_transfer_problem(const ks_transfer *transfer, CURLcode result)
{
    g_assert(result != CURLE_OK);
    if (transfer->is_too_large)
        return "the answer is too large";
    return *transfer->problem ? transfer->problem : curl_easy_strerror(result);
}

long ks_transfer_status(const ks_transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

const char *ks_transfer_header(const ks_transfer *transfer, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(transfer->curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
               ? header->value
               : NULL;
}

int64_t ks_transfer_date(const ks_transfer *transfer)
{
    const char *text = ks_transfer_header(transfer, "Date");
    time_t date = text ? curl_getdate(text, NULL) : 0;
    return MAX(date, 0);
}

int64_t ks_transfer_retry_after(const ks_transfer *transfer, int64_t fallback)
{
    /* A date is compared with the server's own clock, which may differ from this machine's. */
    int64_t now = ks_transfer_date(transfer);
    if (!now)
        now = g_get_real_time() / G_USEC_PER_SEC;
    const char *text = ks_transfer_header(transfer, "Retry-After");
    if (!text || !*text)
        return fallback;

    int64_t seconds;
    if (strspn(text, "0123456789") == strlen(text)) {
        seconds = g_ascii_strtoll(text, NULL, 10);
    } else {
        time_t date = curl_getdate(text, NULL);
        if (date < 0)
            return fallback;
        seconds = date - now;
    }
    return CLAMP(seconds, 0, MAX_RETRY_AFTER_SECONDS) * G_USEC_PER_SEC;
}

char *ks_transfer_url_host(const char *url, bool *is_https)
{
    ks_curl_init();
    g_autoptr(CURLU) parts = curl_url();
    g_autofree char *scheme = NULL, *host = NULL;
    if (curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK) {
        curl_url_get(parts, CURLUPART_SCHEME, &scheme, 0);
        curl_url_get(parts, CURLUPART_HOST, &host, 0);
    }
    *is_https = g_strcmp0(scheme, "https") == 0;
    return *is_https || g_strcmp0(scheme, "http") == 0 ? g_steal_pointer(&host) : NULL;
}
