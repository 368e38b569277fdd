/*
 * Designs the index that would make a sort seek. It holds the columns that `where` fixes, and then
 * the sort's terms. The plan is only read, and the caller owns the advice.
 */
#pragma once

#include "api/declared/plan/plan.h"

typedef struct {
    GPtrArray *statements; /* Each is one line that ends in `;`. Empty if no index can help. */
    char *remark; /* Why none can help, or what to know before running them. May be NULL. */
} ks_index_advice;

void ks_index_advice_clear(ks_index_advice *advice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_index_advice, ks_index_advice_clear)

/* Returns the equalities that every request has, and that the source's index should start with. */
ks_conditions ks_index_advice_equalities(const ks_plan *plan, size_t source);

/* `advice` must be zeroed. `directions` are those in which the sort does not seek yet. */
bool ks_index_advice_find(ks_index_advice *advice, const ks_plan *plan, const ks_sort *sort,
                          size_t source, ks_directions directions, ks_session *session,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;
