/*
 * Narrows a query to its candidates: the rows that the caller created, and those that their tuples
 * lead to. The query owns all that is allocated here.
 */
#pragma once

#include "api/bisheng/call.h"

enum { KS_MAX_CANDIDATE_GROUPS = 2 };

/* A group is the rows whose ids cannot collide, such as those of one table. */
typedef struct {
    unsigned resources; /* It has a bit for each ks_resource under which tuples name them. */
    unsigned ranks;     /* It has a bit for the rank of each source that holds them. */
} ks_candidate_group;

/*
 * Does the work of a use_candidates hook. `own_sql` selects the id of each row that the caller
 * created, and the index in `groups` of that row's group.
 */
bool ks_bisheng_use_candidates(ks_query *query, size_t cap, const ks_candidate_group *groups,
                               size_t count, ks_type id_type, const char *own_sql,
                               GError **error) G_GNUC_WARN_UNUSED_RESULT;
