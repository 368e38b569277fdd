/* Appends database values and rows to a buffer as JSON. It keeps no state. */
#pragma once

#include "db/sql/keyset.h"
#include "util/json.h"

/*
 * Appends a value in its documented form. `declared` is what its column is meant to hold, or
 * KS_NULL if that is not known. It matters for databases that store booleans as integers, and JSON
 * or times as text.
 */
void ks_json_value(GString *out, const ks_value *value, ks_type declared);

/* Appends a member for each of the fields that has a name. */
void ks_json_fields(GString *out, const ks_field *fields, size_t count, ks_row row);
