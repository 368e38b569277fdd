/*
 * Decodes google.protobuf.Struct, the form in which OpenFGA's database holds a tuple's context. It
 * keeps no state.
 */
#pragma once

#include <jansson.h>

/* Returns a new JSON object, or NULL if the bytes are malformed or hold what JSON cannot. */
json_t *ks_protobuf_struct_to_json(const void *bytes, size_t size);
