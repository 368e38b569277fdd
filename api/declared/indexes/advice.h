/* The index that would make a sort seek: the columns that `where` fixes, then the sort's terms. */
#pragma once

#include "api/declared/plan/plan.h"

typedef struct {
    GPtrArray *statements; /* each on one line, with its `;`. None if no index can help */
    char *remark;          /* why not, or what to know first; may be NULL */
} ks_remedy;

void ks_remedy_clear(ks_remedy *remedy);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_remedy, ks_remedy_clear)

/* The equalities of every request that an index on the source's table could serve. */
ks_conditions ks_remedy_scope(const ks_plan *plan, size_t source);

/* `remedy` starts zeroed. */
bool ks_remedy_find(ks_remedy *remedy, const ks_plan *plan, const ks_sort *sort, size_t source,
                    ks_ways ways, ks_session *session, GError **error) G_GNUC_WARN_UNUSED_RESULT;
