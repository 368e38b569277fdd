/*
 * A parameter of a condition has a name and a type. The type says how a value from a context is
 * read: the same string can be a timestamp in one condition and a string in another.
 */
#pragma once

#include <jansson.h>

#include "api/permission/conditions/cel/value.h"

enum { KS_CEL_MAX_TYPE_DEPTH = 8 };

typedef struct {
    const char *name;
    /* After a list or a map comes the kind of its items, so list<int> takes two places. */
    ks_cel_kind kinds[KS_CEL_MAX_TYPE_DEPTH];
} ks_cel_parameter;

/* Reads {"type_name": ..., "generic_types": [...]}. Returns false if that is not a known type. */
bool ks_cel_parameter_read_type(ks_cel_parameter *parameter, const json_t *type);

/* Gives a context's value the parameter's type, or returns a failure. */
ks_cel_value ks_cel_parameter_convert(const ks_cel_parameter *parameter, ks_cel_value value,
                                      ks_cel_arena *arena);
