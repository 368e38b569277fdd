/* One request, from its target and headers to the response that is queued and the line logged. */
#pragma once

#include "server/http/clients.h"
#include "server/http/target.h"

enum { KS_MAX_TARGET_LENGTH = 16 << 10, KS_MAX_ID_LENGTH = 128 };

extern const ks_problem ks_url_too_long;

typedef struct {
    const ks_generation *generation;
    struct MHD_Connection *connection;
    ks_http_client *client;
    ks_request_target target;
    const ks_list *list; /* NULL for any other route */
    ks_claims *claims;   /* This keeps the request's claims alive. It may be NULL. */
    ks_request request;
    ks_response response;
    const char *const *extra_headers; /* name, value, ... NULL; may be NULL */
    bool is_last;                     /* on its connection */
    char id[KS_MAX_ID_LENGTH + 1];
    int64_t elapsed;
} ks_exchange;

/* The caller has set `generation`, `connection`, `client` and `is_last`, and zeroed the rest. */
enum MHD_Result ks_exchange_answer(ks_exchange *x, const char *method, const char *target);
