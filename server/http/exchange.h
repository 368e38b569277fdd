/*
 * Takes one request from its target to its response. It routes the request, adds the headers,
 * queues the response and logs it, all on the thread of its connection.
 */
#pragma once

#include "server/http/handler.h"

enum { KS_MAX_TARGET_LENGTH = 16 << 10 };

extern const ks_problem ks_url_too_long;

/* The caller has set `generation`, `connection`, `client` and the flags, and zeroed the rest. */
enum MHD_Result ks_exchange_answer(ks_exchange *exchange, const char *method, const char *target);
