/*
 * Compiles an authorization model from the JSON of OpenFGA's API. The caller owns the model. It
 * keeps no state, so it is thread-safe.
 */
#pragma once

#include "api/permission/index/model.h"

/* Returns the same number for the same name each time, or 0 if there are too many names. */
typedef ks_name (*ks_namer)(void *data, ks_slice text);

ks_model *ks_model_compile(const json_t *json, ks_namer namer, void *data, GError **error);

/* Tells whether the model compiles. If not, `fault` is the part that is wrong, or NULL. */
bool ks_model_check(const json_t *json, const json_t **fault, GError **error);
