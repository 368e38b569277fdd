/*
 * HTTP calls to an OpenFGA server. A client keeps its connections alive and belongs to one thread
 * at a time; the clients of one server share its ks_openfga_endpoint.
 */
#pragma once

#include <stdatomic.h>

#include "api/permission/index/syntax.h"
#include "api/permission/permissions.h"

#define KS_NO_DEADLINE INT64_MAX

typedef struct {
    const ks_openfga_config *config;
    atomic_bool closing; /* makes every call give up */
    atomic_uint_fast64_t calls[KS_OPENFGA_CALL_KINDS], failures;
} ks_openfga_endpoint;

typedef struct {
    ks_openfga_call_kind kind;
    char *path;
    char *request; /* NULL for GET */
    long status;
    GString *response;
    int64_t date; /* the server's clock in Unix seconds; 0 if it did not say */
} ks_openfga_call;

/* Takes `request`, which may be NULL. */
ks_openfga_call *ks_openfga_call_new(ks_openfga_call_kind kind, json_t *request,
                                     const char *path_format, ...) G_GNUC_PRINTF(3, 4);
void ks_openfga_call_free(gpointer call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_openfga_call, ks_openfga_call_free)

typedef struct ks_openfga_client ks_openfga_client;

ks_openfga_client *ks_openfga_client_new(ks_openfga_endpoint *endpoint);
void ks_openfga_client_free(gpointer client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_openfga_client, ks_openfga_client_free)

/*
 * Makes the calls, several at a time, each within the configured timeout. Stops at the first that
 * fails: with INVALID if the server found fault with the request, and else with UNAVAILABLE.
 */
bool ks_openfga_client_run(ks_openfga_client *client, ks_openfga_call *const *calls, size_t count,
                           int64_t deadline, GError **error);

/* The response as a JSON object, for the caller to release. */
json_t *ks_openfga_client_parse(ks_openfga_client *client, const ks_openfga_call *call,
                                GError **error);

/* Makes one call and parses its response. */
json_t *ks_openfga_client_fetch(ks_openfga_client *client, ks_openfga_call *call, GError **error);

/* Counts a call whose response makes no sense, fails with UNAVAILABLE and returns false. */
bool ks_openfga_client_reject(ks_openfga_client *client, const ks_openfga_call *call,
                              GError **error);
