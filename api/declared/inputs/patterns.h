/*
 * Keeps a claim literal inside a LIKE pattern, so that the caller `a_b` does not get the rows of
 * `axb`. Whatever is returned belongs to the plan.
 */
#pragma once

#include "api/declared/inputs/snippets.h"

typedef struct {
    const char *before, *after; /* These go around the placeholder. */
    const char *clause;         /* This follows the pattern. It is empty if that has an ESCAPE. */
} ks_escaping;

/* Returns false unless the use is a claim in the pattern of a LIKE. */
bool ks_escaping_of(ks_planner *planner, const ks_snippet *snippet, const ks_use *use,
                    ks_escaping *escaping);
