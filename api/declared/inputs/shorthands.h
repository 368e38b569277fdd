/*
 * Spells out the comparisons that `CASE x WHEN :v`, `NULLIF(x, :v)` and `(x, y) > (:v, 1)` stand
 * for. A dialect can then rewrite each of them, as it does any other comparison.
 *
 * Where the database gives each placeholder a type, `:v BETWEEN a AND b` and `:v IN (a, b)` are
 * spelled out instead, so that the value has a type for each side.
 */
#pragma once

#include "api/declared/inputs/snippets.h"

void ks_expand_shorthands(ks_planner *planner, ks_snippet *snippet);
