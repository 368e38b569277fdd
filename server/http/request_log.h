/* Writes the log's line for a request to a list. It runs on the request's own thread. */
#pragma once

#include "server/http/handler.h"

void ks_request_log(const ks_exchange *exchange);

/* Writes microseconds as milliseconds, such as 0.042. */
void ks_append_milliseconds(GString *out, int64_t duration);
