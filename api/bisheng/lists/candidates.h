/* The shortlist of a list whose rows are the caller's own, or else within reach of their tuples. */
#pragma once

#include "api/bisheng/call.h"

enum { KS_MAX_CANDIDATE_GROUPS = 2 };

/* Rows that share their kind of id. */
typedef struct {
    unsigned resources; /* a bit for each under which tuples name them */
    unsigned ranks;     /* a bit for each rank of source that holds them */
} ks_candidate_group;

/*
 * The shortlist hook's work. `own_sql` selects the ids of the caller's own rows, each with the
 * index of its reach.
 */
bool ks_bisheng_use_candidates(ks_query *query, size_t cap, const ks_candidate_group *groups,
                               size_t count, ks_type id_type, const char *own_sql,
                               GError **error) G_GNUC_WARN_UNUSED_RESULT;
