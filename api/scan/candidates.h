/*
 * Ways to spare the scan rows that the caller cannot see. Each may let too many rows through, but
 * never too few: the list's check() still decides.
 */
#pragma once

#include "api/list.h"

/* Limits a source to the rows that `condition`, a list of keys, finds. */
void ks_query_look_up_candidates(ks_query *query, ks_source *source, const char *condition);

/*
 * Has the database pass over a source's rows that fail `condition`, within its index. That is
 * quicker than looking each key up when those that meet it are many.
 */
void ks_query_filter_in_index(ks_query *query, ks_source *source, const char *condition);

/* The same for every source, as the query's shortlist. */
void ks_query_filter_all_in_index(ks_query *query, const char *condition);

/* A condition that `column` is one of `ids`, texts of the given type. The query keeps it. */
const char *ks_query_one_of(ks_query *query, const char *column, ks_type type,
                            const GPtrArray *ids);

/*
 * The same for passing over, where a few other rows may meet it too. It takes up to
 * ks_query_index_filter_cap() ids, where `cap` is what the shortlist hook was given.
 */
const char *ks_query_index_filter(ks_query *query, const char *column, ks_type type,
                                  const GPtrArray *ids);
size_t ks_query_index_filter_cap(const ks_query *query, size_t cap);

/* Limits the whole query to the rows whose `column` is one of `ids`. */
void ks_query_limit_to_ids(ks_query *query, const char *column, ks_type type, const GPtrArray *ids);
