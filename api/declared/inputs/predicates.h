/* Gathers the facts that a dialect needs to rewrite one comparison. They belong to the plan. */
#pragma once

#include "api/declared/inputs/snippets.h"

/* `use` is the comparison's first. The caller has set its `pieces`, `operand` and `exact_text`. */
bool ks_predicate_examine(ks_planner *planner, const ks_snippet *snippet, const ks_use *use,
                          ks_predicate *predicate) G_GNUC_WARN_UNUSED_RESULT;
