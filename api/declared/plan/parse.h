/*
 * Turns a caller's text into a value of the type that its place in the SQL has. The texts that
 * these functions return are constants, and the functions are thread-safe.
 */
#pragma once

#include "api/declared/plan/plan.h"

/* Adds the value to the parameter that was begun last. Returns false if it is not of the type. */
bool ks_parse_value(ks_params *params, const ks_dialect *dialect, const ks_input *input,
                    const char *text);

/* Initialises `params` with a valid value for each input, so that the list's SQL can be tried. */
void ks_plan_samples(const ks_plan *plan, ks_params *params);

/* Returns a text that the input takes. */
const char *ks_sample_text(const ks_input *input);

bool ks_looks_like_a_number(const char *text);

/* Describes a type for an error message, as in "an integer". */
const char *ks_type_phrase(ks_type type);

/* Returns the type that the setting `types` calls `name`, or KS_NULL if there is none. */
ks_type ks_type_named(const char *name);

/* Returns a type that serves for both, or KS_NULL. */
ks_type ks_common_type(ks_type one, ks_type other);

const char *ks_type_name(ks_type type);

#define KS_MANTISSA_PATTERN "[-+]?([0-9]{1,65}([.][0-9]{0,65})?|[.][0-9]{1,65})"
#define KS_NUMBER_PATTERN KS_MANTISSA_PATTERN "([eE][-+]?[0-9]{1,3})?"

#define KS_TYPE_NAMES                                                                              \
    "integer, decimal, float, boolean, text, bytes, json, date, time, timestamp, uuid"
