/* Reads the times that OpenFGA keeps with tuples and changes. All times are microseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Sets `time` to the Unix time of ISO 8601 text, which is in UTC unless it names a zone. */
bool ks_timestamp_parse(const char *text, int64_t *time);

/*
 * When a tuple was written, on this machine's monotonic clock, or 0 if that was more than `memory`
 * ago. `source_now` is the present Unix time by the source's clock. `written_at` may be NULL.
 */
int64_t ks_timestamp_arrival(const char *written_at, int64_t source_now, int64_t memory);
