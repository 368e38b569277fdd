/*
 * Reads timestamps, durations, addresses and numbers from strings. Each function accepts just what
 * OpenFGA accepts, which differs from ISO 8601 and from strtod(). It returns an error for anything
 * else, or an unknown where OpenFGA's answer is in doubt. The functions keep no state.
 */
#pragma once

#include "api/permission/conditions/cel/value.h"

/* Reads RFC 3339, such as 2025-01-02T03:04:05.6+07:00. */
ks_cel_value ks_cel_parse_timestamp(const char *text);

/* Reads a sum of amounts with units, such as -1h30m or 1.5s. */
ks_cel_value ks_cel_parse_duration(const char *text);

/* An IPv4 address that is written as IPv6 becomes IPv4. */
ks_cel_value ks_cel_parse_address(const char *text, ks_cel_arena *arena);

/* Tells whether `address` lies in `network`, such as 10.0.0.0/8. */
ks_cel_value ks_cel_in_network(ks_cel_value address, const char *network);

/* Reads a parameter of the kind int or double. An int that is too large becomes the largest int. */
ks_cel_value ks_cel_parse_number(const char *text, ks_cel_kind kind);
