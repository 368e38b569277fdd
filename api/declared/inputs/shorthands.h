/*
 * Spells out the comparisons that `CASE x WHEN :v`, `NULLIF(x, :v)` and `(x, y) > (:v, 1)` stand
 * for. A dialect can then rewrite each of them, as it does any other comparison.
 */
#pragma once

#include "api/declared/inputs/snippets.h"

void ks_expand_shorthands(ks_planner *planner, ks_snippet *snippet);
