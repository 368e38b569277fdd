/*
 * Advises on the indexes that a list lacks. The plan is only read. The caller owns the advice,
 * which must be zeroed beforehand.
 */
#pragma once

#include "api/declared/plan/plan.h"

typedef struct {
    GPtrArray *statements; /* Each ends in `;`. Empty if no further index can help. */
    char *remark;       /* Why none can help, or what to know before running them. May be NULL. */
    bool is_followed;   /* There are no statements, because the index has been built already. */
    bool blocks_writes; /* The dialect's `online_keyword` cannot be used on this table. */
} ks_index_advice;

void ks_index_advice_clear(ks_index_advice *advice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_index_advice, ks_index_advice_clear)

/* Returns the equalities that every request has, and that the source's index should start with. */
ks_conditions ks_index_advice_equalities(const ks_plan *plan, size_t source);

/*
 * The index holds the columns that `where` fixes, then `merged` unless that is NULL, and then the
 * sort's terms. `directions` are those in which the sort does not seek yet.
 */
bool ks_index_advice_for_sort(ks_index_advice *advice, const ks_plan *plan, const ks_sort *sort,
                              size_t source, const char *merged, ks_directions directions,
                              ks_session *session, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The index is unique on `columns`, which end with NULL. */
bool ks_index_advice_for_key(ks_index_advice *advice, const ks_plan *plan, size_t source,
                             const char *const *columns, ks_session *session,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The indexes find the rows for a `contains` filter. There are none if the database has no such
 * kind. */
bool ks_index_advice_for_search(ks_index_advice *advice, const ks_plan *plan, size_t source,
                                const ks_filter_config *filter, ks_session *session,
                                GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The advice has neither statements nor a remark if an index finds the detail's rows already. */
bool ks_index_advice_for_detail(ks_index_advice *advice, const ks_plan *plan,
                                const ks_detail_config *detail, ks_session *session,
                                GError **error) G_GNUC_WARN_UNUSED_RESULT;
