/* One HTTP exchange, as the lists see it. The front end fills the request and owns both. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "db/request_context.h"

/* Decoded. Bytes that were not UTF-8, and NULs, have become U+FFFD and set `was_invalid`. */
typedef struct {
    const char *name;
    const char *value;
    bool was_invalid;
} ks_argument;

typedef struct {
    GArray *path_arguments; /* of ks_argument */
    GArray *arguments;      /* likewise, in the order of the query string */

    json_t *claims;          /* of a verified login; NULL if there is none */
    const char *login_fault; /* why there is none; NULL under `auth: none` */
    bool from_cookie;

    int64_t arrived; /* monotonic microseconds */
    int64_t deadline;
    ks_request_context *request_context;
} ks_request;

/* The value last given for `name`, or NULL. */
const char *ks_argument_find(const GArray *arguments, const char *name);

typedef struct {
    unsigned status;
    const char *content_type;
    GString *body;
    char *link; /* the Link header, or NULL */

    /* For the log and the metrics. */
    size_t rows_read;
    size_t rows_returned;
    unsigned statements;
    char first_key[64];
    char last_key[64];
    char *fault; /* what went wrong, in words that the caller must not see */
} ks_response;
