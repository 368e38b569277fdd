/*
 * Spares the scan from reading rows that the caller cannot see, by adding a condition on the
 * caller's *candidates* to the SQL. A condition may let too many rows through, but never too few,
 * because the list's check() still decides each row. There are two ways to apply one:
 *
 * - A *lookup* finds each candidate by its key and sorts the rows. It suits a few candidates.
 * - An *index filter* scans the sort's index and tests each entry there. It suits many.
 *
 * The query owns every text that these functions return, and they run on the query's thread.
 */
#pragma once

#include "api/list.h"

/* Makes a source look up the rows that `condition`, which is a list of keys, finds. */
void ks_query_look_up_candidates(ks_query *query, ks_source *source, const char *condition);

/* Makes `condition` an index filter of one source. */
void ks_query_filter_in_index(ks_query *query, ks_source *source, const char *condition);

/* Makes `condition` an index filter of every source, and records that the query uses candidates. */
void ks_query_filter_all_in_index(ks_query *query, const char *condition);

/* Returns the condition that `column` is one of `ids`, which are texts of the given type. */
const char *ks_query_one_of(ks_query *query, const char *column, ks_type type,
                            const GPtrArray *ids);

/* Returns a condition like that for an index filter. A few other rows may meet it too. */
const char *ks_query_index_filter(ks_query *query, const char *column, ks_type type,
                                  const GPtrArray *ids);

/* Returns how many ids an index filter may have, given the `cap` of the use_candidates() hook. */
size_t ks_query_index_filter_cap(const ks_query *query, size_t cap);

/* Makes every source look up the rows whose `column` is one of `ids`. */
void ks_query_limit_to_ids(ks_query *query, const char *column, ks_type type, const GPtrArray *ids);
