/* Writes database values and rows as JSON. */
#pragma once

#include "db/sql/keyset.h"
#include "util/json.h"

/*
 * A value in its documented form. `declared` is what its column is meant to hold, for databases
 * that keep booleans as integers, and JSON or times as text; KS_NULL if nothing is known.
 */
void ks_json_value(GString *out, const ks_value *value, ks_type declared);

/* A member for each of the fields that has a name. */
void ks_json_fields(GString *out, const ks_field *fields, size_t count, ks_row row);
