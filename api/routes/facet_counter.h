/*
 * Counts the rows that have each value of one facet. Rows are first counted by their *spelling*,
 * which is the JSON of their value. Only the database knows whether two spellings, such as "open"
 * and "Open", are one value, so it is asked about one row of each at the end.
 *
 * The query owns a counter.
 */
#pragma once

#include "api/list.h"

typedef struct ks_facet_counter ks_facet_counter;

/* `column` is the facet's place in the rows that will be added. */
ks_facet_counter *ks_facet_counter_new(ks_query *query, const ks_facet *facet, size_t column);

/* Whether one more spelling might be too many to ask the database about, or to send. */
bool ks_facet_counter_is_full(const ks_facet_counter *counter);

bool ks_facet_counter_add(ks_facet_counter *counter, const ks_layout *layout, ks_row row,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Appends the facet as a member, with its most frequent value first. */
bool ks_facet_counter_write(ks_facet_counter *counter, GString *out,
                            GError **error) G_GNUC_WARN_UNUSED_RESULT;
