/*
 * What the handler of a route works on. An exchange is one request and its response, and belongs to
 * the thread of its connection.
 */
#pragma once

#include "server/http/clients.h"
#include "server/http/target.h"

enum { KS_MAX_ID_LENGTH = 128 };

typedef struct {
    const ks_generation *generation;
    struct MHD_Connection *connection;
    ks_http_clients *clients;
    ks_http_client *client;
    const GString *body; /* This is NULL unless the request is a POST whose body has been read. */
    ks_request_target target;
    const ks_list *list; /* This is NULL for a route that is not a list. */
    ks_claims *claims;   /* This keeps the request's claims alive. It may be NULL. */
    ks_request request;
    ks_response response;
    /* These alternate between name and value, and end with NULL. The pointer may be NULL too. */
    const char *const *extra_headers;
    bool is_head, is_http_1_0;
    bool lacks_memory; /* There was no room for the body, so it is empty. */
    bool is_admin;     /* The request came to `admin_listen`. */
    bool is_stopping;  /* The server is finishing its last requests. */
    char id[KS_MAX_ID_LENGTH + 1];
    int64_t began, elapsed;
} ks_exchange;

/* Fills in the exchange's response. */
typedef void (*ks_handler)(ks_exchange *exchange);
