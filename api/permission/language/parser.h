/*
 * Parses one file of OpenFGA's modelling language into the JSON of OpenFGA's API, exactly as
 * `fga model transform` writes it. It checks the syntax only. It keeps no state.
 */
#pragma once

#include "api/permission/language/position.h"

/*
 * Returns a model, which the caller owns. `text` starts at `start`, and ends with a NUL after
 * `length` bytes.
 *
 * For a module, `module_file` is the name that fga.mod gives it, and otherwise NULL. The result
 * then has no schema_version, and lists each `extend type` under "extensions", as a type
 * definition.
 *
 * `positions` gets the version, each type, each relation's rule, each condition and its
 * expression, each item between square brackets with the name of its condition, and each
 * {"relation": NAME} in a rule.
 */
json_t *ks_language_parse(const char *text, size_t length, ks_position start,
                          const char *module_file, ks_positions *positions, GError **error);
