/*
 * Refuses a parsed model that does not compile, or that OpenFGA would not store. A mistake in a
 * file then stops keysetd, where it would otherwise hide rows. It keeps no state.
 */
#pragma once

#include "api/permission/language/position.h"

/* `model` comes from ks_language_parse() or ks_language_join(). `start` is where it begins. */
bool ks_language_validate(const json_t *model, ks_position start, ks_positions *positions,
                          GError **error);
