/*
 * A ticker is a thread that calls one function repeatedly, with a pause before each call. The pause
 * is in microseconds.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct ks_ticker ks_ticker;

ks_ticker *ks_ticker_start(int64_t pause, void (*tick)(void *data), void *data);

/* Waits for a call that is under way, but not for the pause, and then frees the ticker. */
void ks_ticker_stop(ks_ticker *ticker);
