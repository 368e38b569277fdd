/*
 * The planning stages for lists that search. They find the SQL that needs a full-text index, and
 * the sorts that go by a rank or a distance.
 */
#pragma once

#include "api/declared/inputs/snippets.h"

/* This needs the snippets' uses to have been described. */
void ks_planner_find_text_indexes(ks_planner *planner, const GArray *snippets);

/* This needs the sorts. */
bool ks_planner_add_rankings(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;
