/*
 * The libcurl set-up that every outgoing HTTP request shares. A transfer speaks only HTTP and
 * HTTPS, verifies TLS, follows no redirect, and limits the size of the response.
 *
 * A transfer belongs to one thread at a time. Its owner sets the method, the headers and the body
 * on `curl`, and runs it with libcurl's easy or multi interface. It may be used again.
 */
#pragma once

#include <curl/curl.h>
#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    size_t max_response_bytes;
    const char *ca_file;       /* If it is given, it replaces the system's certificates. */
    bool uses_proxy;           /* The transfer obeys https_proxy and no_proxy in the environment. */
    const atomic_bool *cancel; /* The transfer fails soon after this is set. It may be NULL. */
} ks_transfer_options;

typedef struct {
    CURL *curl;
    ks_transfer_options options;
    GString *response; /* This is borrowed from the caller of ks_transfer_prepare(). */
    bool is_too_large;
    char problem[CURL_ERROR_SIZE];
} ks_transfer;

/* Initializes libcurl. It must precede any other use of libcurl, and may be called again. */
void ks_curl_init(void);

ks_transfer *ks_transfer_new(const ks_transfer_options *options);
void ks_transfer_free(ks_transfer *transfer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_transfer, ks_transfer_free)

/* Aims the next run at `url`, and empties `response` for its body. `timeout` is in microseconds. */
void ks_transfer_prepare(ks_transfer *transfer, const char *url, int64_t timeout,
                         GString *response);

/* Explains a result other than CURLE_OK. The text lasts until the transfer is prepared again. */
const char *ks_transfer_problem(const ks_transfer *transfer, CURLcode result);

long ks_transfer_status(const ks_transfer *transfer);

/* Returns a header of the response, or NULL. The text lasts until the next header is asked for. */
const char *ks_transfer_header(const ks_transfer *transfer, const char *name);

/* Returns the server's clock from the Date header in Unix seconds, or 0 if there is none. */
int64_t ks_transfer_date(const ks_transfer *transfer);

/*
 * Returns the microseconds that the Retry-After header asks for, or `fallback` if it is absent or
 * malformed. The result is at most an hour, so that one wrong header cannot stop keysetd for good.
 */
int64_t ks_transfer_retry_after(const ks_transfer *transfer, int64_t fallback);

/*
 * Returns the host of an http:// or https:// URL for g_free(), or NULL for any other text. It uses
 * libcurl's own parser, so the host is the one that a transfer would connect to.
 */
char *ks_transfer_url_host(const char *url, bool *is_https);
