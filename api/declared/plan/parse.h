/* A caller's text becomes a value of the type that its place in the SQL has. */
#pragma once

#include "api/declared/plan/plan.h"

/* Adds the value to the parameter begun last, or returns false if the text is not of the type. */
bool ks_parse_value(ks_params *params, const ks_dialect *dialect, const ks_input *input,
                    const char *text);

/* "an integer", and so on. */
const char *ks_type_phrase(ks_type type);

/* Some valid text. */
const char *ks_type_sample(ks_type type);

/* As `types` spells it; KS_NULL if it is none of KS_TYPE_NAMES. */
ks_type ks_type_named(const char *name);

#define KS_TYPE_NAMES                                                                              \
    "integer, decimal, float, boolean, text, bytes, json, date, time, timestamp, uuid"
