/* Asks the database about one use of a placeholder. Whatever is returned belongs to the plan. */
#pragma once

#include "api/declared/inputs/snippets.h"

/*
 * Describes an expression of a snippet, within any subqueries that it stands in. Sets `column` to
 * NULL if the database rejects it, and `selectable` as ks_use explains.
 */
bool ks_describe_operand(ks_planner *planner, const ks_snippet *snippet, ks_span operand,
                         const ks_column **column,
                         const char **selectable) G_GNUC_WARN_UNUSED_RESULT;

/*
 * SQLite gives NULLIF(size, 0) no type, and MySQL takes NULLIF(made, '0000-00-00') for a text. Sets
 * `type` if every result that such an operand chooses from is a number, or every one is a time.
 */
bool ks_describe_choices(ks_planner *planner, const ks_snippet *snippet, ks_span operand,
                         ks_type *type) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Describes the placeholder itself, in a dialect that `describes_values`. It is bound as a value of
 * `type` inside `wrapper`. Sets `column` to NULL if the database rejects that.
 */
bool ks_describe_placeholder(ks_planner *planner, const ks_snippet *snippet, const ks_use *use,
                             ks_type type, const char *wrapper,
                             const ks_column **column) G_GNUC_WARN_UNUSED_RESULT;

/* Sets `found` to the first of the NULL-terminated wrappers that the server accepts, or to NULL. */
bool ks_find_accepted_wrapper(ks_planner *planner, const char *const *wrappers,
                              const char **found) G_GNUC_WARN_UNUSED_RESULT;

/* Fails with the database's own message if it rejects the snippet with NULL for each value. */
bool ks_try_snippet(ks_planner *planner, const ks_snippet *snippet) G_GNUC_WARN_UNUSED_RESULT;
