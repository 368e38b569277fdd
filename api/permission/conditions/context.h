/*
 * A context gives values to the parameters of conditions. It comes with a tuple or with a request.
 * It holds a JSON object in one piece of memory, in a form that is quick to read and that does not
 * depend on the model. It never changes, so any thread may read it. It must not be moved.
 */
#pragma once

#include <jansson.h>

#include "api/permission/conditions/cel/value.h"

typedef struct {
    ks_cel_value map;  /* As in OpenFGA, every number is a double. */
    bool has_bad_text; /* A string has a control character, or is not UTF-8. */
} ks_cel_context;

/* In these three functions, `json` counts as empty if it is not an object. */
size_t ks_cel_context_size(const json_t *json);

/* `context` must have room for ks_cel_context_size() bytes. */
void ks_cel_context_init(ks_cel_context *context, const json_t *json);

/* Returns a context for g_free(). */
ks_cel_context *ks_cel_context_new(const json_t *json);

bool ks_cel_context_equal(const ks_cel_context *a, const ks_cel_context *b);

/* Returns a new reference. */
json_t *ks_cel_context_to_json(const ks_cel_context *context);
