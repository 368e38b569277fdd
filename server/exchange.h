/* One request, from its target and headers to the response that is queued and the line logged. */
#pragma once

#include "api/service.h"
#include "server/demo.h"
#include "server/login.h"
#include "server/target.h"

enum { KS_MAX_TARGET_LENGTH = 16 << 10, KS_MAX_ID_LENGTH = 128 };

/* All that requests are answered from. */
typedef struct {
    ks_service *service;
    ks_login *login;
    const ks_demo *demo; /* NULL outside the demo */
} ks_site;

typedef struct {
    const ks_site *site;
    struct MHD_Connection *connection;
    ks_target_parts target;
    const ks_list *list; /* NULL for any other route */
    ks_request request;
    ks_response response;
    const char *const *extra_headers; /* name, value, ... NULL; may be NULL */
    char id[KS_MAX_ID_LENGTH + 1];
    int64_t elapsed;
} ks_exchange;

enum MHD_Result ks_exchange_answer(const ks_site *site, struct MHD_Connection *connection,
                                   const char *method, const char *target);
