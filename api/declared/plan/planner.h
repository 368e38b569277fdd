/* What the parts of ks_plan_new() share. Every failure names a place in the configuration. */
#pragma once

#include "api/declared/plan/plan.h"

typedef struct {
    ks_plan *plan;
    const ks_list_config *config;
    ks_session *session;
    GError **error;
} ks_planner;

/* Text that the plan keeps. */
const char *ks_planner_printf(ks_planner *planner, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* An expression, in brackets unless it is only a name. */
const char *ks_planner_enclose(ks_planner *planner, const char *sql);

/* A condition as an expression. */
const char *ks_planner_test(ks_planner *planner, const char *condition);

/* Passes on a failure that is an outage, and returns false. Any other is the caller's to judge. */
bool ks_planner_check_outage(ks_planner *planner, GError **failure) G_GNUC_WARN_UNUSED_RESULT;

/* Describes `expression` as read from `from`, or else from the list's tables. */
const ks_column *ks_planner_describe(ks_planner *planner, const char *expression, const char *from,
                                     const char *location);

/* The same for what may not exist: then `column` is set to NULL. */
bool ks_planner_probe(ks_planner *planner, const char *expression, const char *from,
                      const ks_column **column) G_GNUC_WARN_UNUSED_RESULT;

/* The index of a column of the list's rows, which is added if it is new. */
size_t ks_planner_column(ks_planner *planner, const char *sql);
