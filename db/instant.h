/*
 * Reads a time as people, browsers and frameworks write it. An instant is a number of microseconds
 * since the start of 1970 in UTC. The functions keep no state.
 */
#pragma once

#include "db/value.h"

#define KS_MICROSECONDS_PER_DAY (INT64_C(86400) * G_USEC_PER_SEC)

/*
 * Reads 2025-01-02, which may be followed by `T` or a space, 03:04, seconds, a fraction and a zone.
 * Without a zone, the time is taken as UTC. The instant must lie in the years 1 to 9999.
 */
bool ks_instant_parse(const char *text, int64_t *instant);

/* Reads 03:04, with or without seconds and a fraction, as microseconds since midnight. */
bool ks_time_of_day_parse(const char *text, int64_t *microseconds);

/* Writes a ks_value's text for KS_DATE, KS_TIME or KS_TIMESTAMP, and returns its length. */
size_t ks_instant_format(char out[KS_SCALAR_SIZE], int64_t instant, ks_type type);
