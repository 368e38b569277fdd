/* A thread that calls one function again and again, with a pause before each call. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct ks_ticker ks_ticker;

ks_ticker *ks_ticker_start(int64_t pause, void (*tick)(void *data), void *data);

/* Waits for a call that is under way, but not for the pause. */
void ks_ticker_stop(ks_ticker *ticker);
