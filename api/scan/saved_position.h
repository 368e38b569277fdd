/* A position that owns its values, so that a later scan can continue where an earlier one ended. */
#pragma once

#include "api/scan/scan.h"

/* One that is all zeros is at the start of the list. */
typedef struct {
    ks_position position;
    ks_rows *values;
} ks_saved_position;

/* Moves it past all that a scan has decided. The scan must have `has_more`. */
void ks_saved_position_advance(ks_saved_position *saved, const ks_scan *scan,
                               const ks_keyset *keyset);

/* Moves it to a copy of `position`. */
void ks_saved_position_set(ks_saved_position *saved, const ks_position *position);

void ks_saved_position_clear(ks_saved_position *saved);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_saved_position, ks_saved_position_clear)
