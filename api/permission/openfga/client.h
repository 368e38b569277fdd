/*
 * Makes HTTP calls to an OpenFGA server. A client keeps its connections alive, and belongs to one
 * thread at a time. The clients of one server share a ks_openfga_endpoint, which is thread-safe and
 * must outlive them. Deadlines are monotonic microseconds.
 */
#pragma once

#include <stdatomic.h>

#include "api/permission/index/syntax.h"
#include "api/permission/openfga/call_kind.h"
#include "api/permission/openfga/oauth.h"
#include "config/openfga.h"

#define KS_NO_DEADLINE INT64_MAX

/* Set `config` and leave the rest zero. There is nothing to free. */
typedef struct {
    const ks_openfga_config *config;
    atomic_bool closing; /* Setting this makes every call give up. */
    atomic_uint_fast64_t calls[KS_OPENFGA_CALL_KINDS], failures;
    _Atomic int64_t paused_until; /* After a 429, no call is sent before this time. */
    atomic_size_t max_batch_size; /* This is 0 until the server refuses a BatchCheck's size. */
    ks_oauth oauth;
} ks_openfga_endpoint;

typedef struct {
    ks_openfga_call_kind kind;
    char *path;
    char *request;        /* This is the body of a POST, or NULL for a GET. */
    bool expects_refusal; /* A status of 400 then counts as success. */
    long status;
    GString *response; /* After a refusal, this holds OpenFGA's `code` and `message`. */
    int64_t date;      /* This is the server's clock in Unix seconds, or 0 if it did not say. */
} ks_openfga_call;

/* Takes ownership of `request`, which may be NULL. */
ks_openfga_call *ks_openfga_call_new(ks_openfga_call_kind kind, json_t *request,
                                     const char *path_format, ...) G_GNUC_PRINTF(3, 4);
void ks_openfga_call_free(gpointer data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_openfga_call, ks_openfga_call_free)

typedef struct ks_openfga_client ks_openfga_client;

ks_openfga_client *ks_openfga_client_new(ks_openfga_endpoint *endpoint);
void ks_openfga_client_free(gpointer data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_openfga_client, ks_openfga_client_free)

ks_openfga_endpoint *ks_openfga_client_endpoint(const ks_openfga_client *client);

/*
 * Makes the calls, several at a time, each within the configured timeout. Stops at the first that
 * fails: with INVALID if the server found fault with the request, and else with UNAVAILABLE.
 *
 * A call that gets a 401 is sent once more with a new OAuth token. A 429 pauses the whole endpoint.
 * The calls then wait and are sent again, unless the pause would end after `deadline`. With
 * KS_NO_DEADLINE, they wait for at most the configured timeout after the last call that succeeded.
 */
bool ks_openfga_client_run(ks_openfga_client *client, ks_openfga_call *const *calls, size_t count,
                           int64_t deadline, GError **error);

/* Returns the response as a JSON object, which the caller releases. */
json_t *ks_openfga_client_parse(ks_openfga_client *client, const ks_openfga_call *call,
                                GError **error);

/* Makes one call and parses its response. */
json_t *ks_openfga_client_fetch(ks_openfga_client *client, ks_openfga_call *call, GError **error);

/* Counts a call whose response makes no sense, fails with UNAVAILABLE and returns false. */
bool ks_openfga_client_reject(ks_openfga_client *client, const ks_openfga_call *call,
                              GError **error);
