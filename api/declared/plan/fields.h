/*
 * The planning stage that finds what a row of the response holds: its fields and its details. It
 * needs the inputs.
 */
#pragma once

#include "api/declared/plan/planner.h"

bool ks_planner_add_fields(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;

/* Sets the type of a field that has its `sql`, and rewrites that if it cannot be read as it is. */
const ks_column *ks_planner_describe_field(ks_planner *planner, const char *from,
                                           const char *location, ks_field *field);

/* Reads one entry of `fields`. `from` is as for ks_planner_describe(). */
const ks_column *ks_planner_read_field(ks_planner *planner, const ks_config_text *entry,
                                       const char *from, ks_field *field);
