/*
 * The planning stages for lists that search. They find the SQL that needs a full-text index, and
 * the sorts that go by a rank or a distance.
 */
#pragma once

#include "api/declared/inputs/snippets.h"

/* This needs the snippets' uses to have been described. */
void ks_planner_find_text_indexes(ks_planner *planner, const GArray *snippets);

/*
 * Gives each vector the length of the column that its distance is taken from. The database refuses
 * another length only once it meets a row, so its error would reveal that a hidden row had matched.
 * This needs the inputs' types.
 */
bool ks_planner_find_vector_lengths(ks_planner *planner,
                                    const GArray *snippets) G_GNUC_WARN_UNUSED_RESULT;

/* This needs the sorts. */
bool ks_planner_add_rankings(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;
