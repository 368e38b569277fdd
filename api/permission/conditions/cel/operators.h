/*
 * The overloads of CEL's operators. An index is named "[]", a field "." and has() "has". "in set"
 * is `in` before a list of literal strings or numbers, for which OpenFGA counts no cost.
 */
#pragma once

#include "api/permission/conditions/cel/functions.h"

/* The last has no name. */
extern const ks_cel_overload ks_cel_operators[];

/* Returns an error unless the time lies in the years 1 to 9999. */
ks_cel_value ks_cel_checked_timestamp(int64_t seconds, uint32_t nanoseconds);

/* Returns OpenFGA's cost of reading so many characters or items. */
static inline uint64_t ks_cel_reading_cost(uint64_t length)
{
    return length / 10 + 1;
}
