/*
 * Takes one request from its target to its response. It routes the request, adds the headers,
 * queues the response and logs it, all on the thread of its connection.
 */
#pragma once

#include "server/http/handler.h"

enum {
    KS_MAX_TARGET_LENGTH = 16 << 10,
    KS_CLIENT_LEFT = 499, /* This is nginx's status for it. It is only logged and counted. */
};

extern const ks_problem ks_url_too_long;

/* The caller has set all that comes before `target`, and the flags, and zeroed the rest. */
enum MHD_Result ks_exchange_answer(ks_exchange *exchange, const char *method, const char *target);

/* Asks the exchange's list again, as if the request had just arrived, for an export's next part. */
void ks_exchange_continue(ks_exchange *exchange);

/* Logs the exchange, and frees all that it owns except the response's body. */
void ks_exchange_finish(ks_exchange *exchange);
