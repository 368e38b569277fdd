/*
 * What the planning stages share while they build one plan. A planner belongs to one thread, and
 * whatever these functions return belongs to its plan. Each failure names a place in the
 * configuration, unless the database itself is unavailable.
 */
#pragma once

#include "api/declared/plan/plan.h"

typedef struct {
    ks_plan *plan;
    const ks_list_config *config;
    ks_session *session;
    GError **error;
} ks_planner;

const char *ks_planner_printf(ks_planner *planner, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Puts an expression in brackets, unless it is only a name. */
const char *ks_planner_enclose(ks_planner *planner, const char *sql);

/*
 * If `*failure` says that the database is unavailable, makes it the planner's error and returns
 * false. Any other failure is about the SQL, and is left for the caller to judge.
 */
bool ks_planner_check_outage(ks_planner *planner, GError **failure) G_GNUC_WARN_UNUSED_RESULT;

/* Runs a fragment with NULL for each of the list's values. The caller frees the rows. */
ks_rows *ks_planner_select(ks_planner *planner, const char *fragment, GError **failure);

/*
 * Describes `expression` as it is read from `from`, or from all the list's tables if that is NULL.
 */
const ks_column *ks_planner_describe(ks_planner *planner, const char *expression, const char *from,
                                     const char *location);

/* Describes an expression that may be invalid, in which case it sets `column` to NULL. */
bool ks_planner_try_describe(ks_planner *planner, const char *expression, const char *from,
                             const ks_column **column) G_GNUC_WARN_UNUSED_RESULT;

/* Returns the position of a column in the list's rows, and adds the column if it is new. */
size_t ks_planner_column(ks_planner *planner, const char *sql);
