/* Deals with values that stand in a LIKE pattern. Whatever is returned belongs to the plan. */
#pragma once

#include "api/declared/inputs/snippets.h"

typedef struct {
    const char *before, *after; /* These go around the placeholder. */
    const char *clause;         /* This follows the pattern. It is empty if that has an ESCAPE. */
} ks_escaping;

/*
 * Keeps a claim literal, so that the caller `a_b` does not get the rows of `axb`. Returns false
 * unless the use is a claim in a pattern.
 */
bool ks_escaping_of(ks_planner *planner, const ks_snippet *snippet, const ks_use *use,
                    ks_escaping *escaping);

/* Returns the pattern's escape character if the pattern ends with this use, and otherwise 0. */
char ks_final_escape_of(const ks_snippet *snippet, const ks_use *use);
