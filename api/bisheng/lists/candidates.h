/*
 * Describes a caller's candidates: the rows that they created, and those that their tuples lead to.
 * The query owns all that is allocated here.
 */
#pragma once

#include "api/bisheng/call.h"
#include "api/scan/candidates.h"

/* A group is the rows whose ids cannot collide, such as those of one table. */
typedef struct {
    unsigned resources; /* It has a bit for each ks_resource under which tuples name them. */
    unsigned ranks;     /* It has a bit for the rank of each source that holds them. */
} ks_candidate_group;

/* Adds the rows of the given sources that have one of `ids`, or that the caller created. */
void ks_bisheng_add_candidates(ks_query *query, ks_candidates *candidates, const GPtrArray *ids,
                               ks_type id_type, unsigned sources);

/* Does the work of a `candidates` hook, for a list whose rows are shared by tuples. */
ks_listing ks_bisheng_list_candidates(ks_query *query, size_t cap, const ks_candidate_group *groups,
                                      size_t count, ks_type id_type, ks_candidates *candidates);
