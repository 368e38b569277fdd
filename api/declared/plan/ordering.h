/*
 * Finds out how the database compares the values of an expression: by which type, collation and
 * labels. Sorts and details both depend on that. Whatever is returned belongs to the plan.
 */
#pragma once

#include "api/declared/plan/planner.h"

typedef struct {
    const ks_column *column;
    const char
        *collation; /* Empty if there is none, or it cannot be asked. NULL if two conflict. */
    bool collates_by_bytes; /* The collation takes no two different texts for equal. */
    bool equals_by_bytes;   /* Two values are equal only if they are printed alike. */
    bool assumes_not_null;  /* See ks_column. */
    bool is_set;            /* As in ks_column, for any of the tables. */
} ks_comparing;

/*
 * Describes `expression` as it is read from `from`. If that is NULL, it is read from all the list's
 * tables, which must compare it alike, since one statement merges their rows.
 */
bool ks_planner_describe_comparing(ks_planner *planner, const char *expression, const char *from,
                                   const char *location,
                                   ks_comparing *comparing) G_GNUC_WARN_UNUSED_RESULT;

ks_ordering ks_ordering_of(const ks_dialect *dialect, const ks_comparing *comparing);
