/*
 * Runs the regular expressions of matches(). OpenFGA uses RE2, and GLib uses PCRE, so only the
 * syntax that means the same in both is covered. A pattern never changes, so it is thread-safe.
 */
#pragma once

#include "api/permission/conditions/cel/value.h"

/* Returns NULL if the pattern is not covered. */
GRegex *ks_cel_pattern_new(const char *pattern);

/* Returns a bool, or an unknown. */
ks_cel_value ks_cel_pattern_matches(const GRegex *pattern, const char *text);
