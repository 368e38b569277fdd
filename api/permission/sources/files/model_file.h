/*
 * Reads a model from the JSON of OpenFGA's API, from the modelling language, from the modules that
 * an fga.mod lists, or from a store file. It keeps no state.
 */
#pragma once

#include "api/permission/index/syntax.h"

/* Returns a model that compiles, as the API's JSON. The caller owns it. */
json_t *ks_model_file_read(const char *path, GError **error);
