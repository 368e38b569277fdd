/*
 * What the pool knows about the request that a session works for. The request owns it, and it
 * outlives the session. Wherever one is passed, NULL stands for the server's own work.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct ks_request_context {
    uint64_t caller;          /* The same for all requests of one caller, or 0 if unknown. */
    atomic_bool is_cancelled; /* Any thread may set this. The session's work then fails as BUSY. */
} ks_request_context;

static inline bool ks_request_is_cancelled(const ks_request_context *request_context)
{
    return request_context && request_context->is_cancelled;
}
