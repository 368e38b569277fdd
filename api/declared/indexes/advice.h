/* The index that would make a sort seek: the columns that `where` fixes, then the sort's terms. */
#pragma once

#include "api/declared/plan/plan.h"

typedef struct {
    GPtrArray *statements; /* each on one line, with its `;`. None if no index can help */
    char *remark;          /* why not, or what to know first; may be NULL */
} ks_index_advice;

void ks_index_advice_clear(ks_index_advice *advice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_index_advice, ks_index_advice_clear)

/* The equalities of every request that an index on the source's table could serve. */
ks_conditions ks_index_advice_scope(const ks_plan *plan, size_t source);

/* `advice` starts zeroed. */
bool ks_index_advice_find(ks_index_advice *advice, const ks_plan *plan, const ks_sort *sort,
                          size_t source, ks_directions directions, ks_session *session,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;
