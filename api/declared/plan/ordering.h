/*
 * Finds out how the database compares the values of an expression: by which type, collation and
 * labels. Sorts and details both depend on that. Whatever is returned belongs to the plan.
 */
#pragma once

#include "api/declared/plan/planner.h"

typedef struct {
    const ks_column *column;
    const char
        *collation;      /* Empty if there is none, or it cannot be asked. NULL if two conflict. */
    const char *charset; /* NULL if it can hold every text. */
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

/* Does that for an expression that may be invalid, in which case `comparing` is all zeros. */
bool ks_planner_try_describe_comparing(ks_planner *planner, const char *expression,
                                       const char *from,
                                       ks_comparing *comparing) G_GNUC_WARN_UNUSED_RESULT;

/* Adds a probe for the collation of a text, if the dialect needs one to notice a change to it. */
void ks_planner_probe_collation(ks_planner *planner, const char *expression,
                                const ks_filter_config *filter);

ks_ordering ks_ordering_of(const ks_dialect *dialect, const ks_comparing *comparing);
