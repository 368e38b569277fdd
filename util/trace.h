/*
 * The W3C trace context of the request that the calling thread is answering. A request stays on one
 * thread from start to end, so the code that calls other servers finds the context here.
 */
#pragma once

#include <stdbool.h>

enum { KS_TRACE_ID_LENGTH = 32 };

/* Takes the request's traceparent and tracestate, or NULL. It ignores one that is malformed. */
void ks_trace_begin(const char *parent, const char *state);
void ks_trace_end(void);

/* Returns false if the request has no trace. */
bool ks_trace_id(char id[KS_TRACE_ID_LENGTH + 1]);

/* Returns the header lines that pass the trace on, followed by NULL. They last until its end. */
const char *const *ks_trace_headers(void);
