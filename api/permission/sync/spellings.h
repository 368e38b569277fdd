/*
 * Finds the tuples that a delete may have meant. In the MySQL tables of older OpenFGA servers, case
 * and accents do not matter. A delete of `user:Ann` then removes the tuple of `user:ann`, while the
 * change log repeats the spelling of the request. A set belongs to one thread.
 */
#pragma once

#include "api/permission/index/graph.h"
#include "api/permission/index/syntax.h"

/* This is a set of tuples in which all spellings of a tuple count as one. */
typedef GHashTable ks_spellings;

ks_spellings *ks_spellings_new(void);
void ks_spellings_add(ks_spellings *spellings, const ks_tuple_text *tuple);

/*
 * Pushes each tuple of `graph` that is in the set onto the head of `found`, as a ks_tuple_text, and
 * empties the set. Returns their number. Unless the set is empty, this reads the whole graph.
 */
guint ks_spellings_take_matches(ks_spellings *spellings, const ks_graph *graph, GQueue *found);
