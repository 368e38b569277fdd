/* Joins the modules that an fga.mod lists into one model. It keeps no state. */
#pragma once

#include "api/permission/language/position.h"

/*
 * `modules` is an array of what ks_language_parse() returned with the same `positions`. The caller
 * owns the model, which shares its types with `modules`.
 */
json_t *ks_language_join(const json_t *modules, ks_positions *positions, GError **error);
