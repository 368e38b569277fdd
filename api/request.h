/*
 * A request and its response, as the lists see them. The HTTP front end fills in the request and
 * owns both. They belong to the one thread that answers the request.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "api/arguments.h"
#include "config/reserved.h"
#include "db/memory.h"
#include "db/request_context.h"

typedef struct ks_export ks_export;

typedef struct {
    ks_route route;
    ks_export *export;      /* This is set for that route, and lasts from one part to the next. */
    GArray *path_arguments; /* of ks_argument */
    GArray *arguments;      /* of ks_argument, in the order of the query string */

    /* These are NULL without a verified login. Other requests share them, so never change them. */
    json_t *claims;
    const char *login_fault; /* This says why there is no login. It is NULL under `auth: none`. */
    bool from_cookie;

    int64_t arrived; /* Both times are monotonic microseconds. */
    int64_t deadline;
    ks_request_context *request_context;
    ks_account *account; /* This is NULL if the request's memory is not counted. */

    /* This returns text for g_free(), or NULL. Few lists need it, so it is found on demand. */
    char *(*find_client_ip)(const void *origin);
    const void *origin;
} ks_request;

typedef struct {
    unsigned status;
    const char *content_type;
    GString *body;
    size_t charged; /* The request's account is charged this much for the body. */
    char *link;     /* This is the Link header, or NULL. */

    /* The rest is for the log and the metrics. */
    size_t rows_read;
    char strategy[48];
    size_t rows_returned;
    unsigned statements;
    char first_key[64];
    char last_key[64];
    char *fault; /* This says what went wrong, in words that the caller must not see. */
} ks_response;
