/* The request on whose behalf a session works. It outlives the session. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct ks_request_context {
    uint64_t caller;          /* the same for all of one caller's requests; 0 if unknown */
    atomic_bool is_cancelled; /* any thread may set it: the session's work then fails as BUSY */
} ks_request_context;

/* NULL, here and wherever an errand is taken, is the server's own work. */
static inline bool ks_request_is_cancelled(const ks_request_context *request_context)
{
    return request_context && request_context->is_cancelled;
}
