/*
 * A caller's *candidates* are the rows that they might be allowed to see, described by the rows'
 * own columns: `folder_id in {3, 8}, or owner_id = 7, or id in {41}`. Each alternative is a *set*.
 * They may be too wide, because the list's check() still decides each row, but never too narrow.
 *
 * A list describes its candidates, and chooser.h decides what to do with them. The query owns all
 * that these functions make, and they run on its thread.
 */
#pragma once

#include "api/list.h"
#include "db/sql/value_table.h"

/* How the database can find all the rows of a set, from the best way to the worst. */
typedef enum {
    KS_BY_KEY,     /* An index finds at most one row for each value. */
    KS_BY_INDEX,   /* An index serves the set's condition. */
    KS_WITH_WHERE, /* An index may serve it together with the source's own conditions. */
    KS_NOT_INDEXED,
} ks_lookup;

typedef struct {
    unsigned sources; /* It has a bit for each source whose rows it describes. */
    ks_lookup lookup;
    const char *condition;
    size_t n_values;
    bool is_rare;    /* It is expected to hold no row. */
    ks_subset merge; /* Its column is NULL unless an index holds the order for each value. */
    bool can_merge;
    bool seeks_skip_rows; /* The request has a filter that the merge's index does not serve. */
} ks_candidate_set;

struct ks_candidates {
    GArray *sets; /* of ks_candidate_set. A source that none names has no visible row. */
    /* Whoever asks for candidates may set this. They are then unlistable unless all are visible. */
    bool must_be_exact;
};

/* Returns the set of the rows whose column has one of the values. `index` may be NULL. */
ks_candidate_set ks_candidate_set_of(ks_query *query, const ks_value_list *list, ks_lookup lookup,
                                     const ks_merge_index *index);

/* Narrows a set to the rows whose column, in addition, has one of these values. */
void ks_candidate_set_narrow(ks_candidate_set *set, ks_query *query, const ks_value_list *list);

/* Adds a set for the given sources. */
void ks_candidates_add(ks_candidates *candidates, ks_candidate_set set, unsigned sources);
