/*
 * Keeps out of the index the tuples that no list can need.
 *
 * The needs are the questions that will be asked. They do not change once they are complete, so
 * threads may share them. NULL stands for any question at all. A filter works out from the needs
 * and a model which relations' tuples to keep. It borrows the needs, and belongs to one thread.
 */
#pragma once

#include "api/permission/index/question.h"

typedef struct ks_needs ks_needs;

ks_needs *ks_needs_new(void);
void ks_needs_free(ks_needs *needs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_needs, ks_needs_free)

/* It copies what it uses, which of each row relation is only the name. */
void ks_needs_add(ks_needs *needs, const ks_question *question);

/* Tells whether an index that serves `have` also serves `wanted`, under any model. */
bool ks_needs_cover(const ks_needs *have, const ks_needs *wanted);

typedef struct ks_tuple_filter ks_tuple_filter;

/* The filter starts with what the model of `graph` needs. */
ks_tuple_filter *ks_tuple_filter_new(const ks_needs *needs, const ks_graph *graph);
void ks_tuple_filter_free(ks_tuple_filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_tuple_filter, ks_tuple_filter_free)

/* Keeps what a new model needs as well. Returns false if some such tuple has been dropped. */
bool ks_tuple_filter_widen(ks_tuple_filter *filter, const ks_graph *graph);

/*
 * Keeps the relation of a tuple that has just been written, if the model of `graph` lacks it. The
 * writer has a newer model, which would otherwise find its first tuples dropped.
 */
void ks_tuple_filter_anticipate(ks_tuple_filter *filter, const ks_graph *graph,
                                const ks_tuple_text *tuple);

/* Tells whether a tuple that the store holds belongs in the index, and remembers if it does not. */
bool ks_tuple_filter_keeps(ks_tuple_filter *filter, const ks_tuple_text *tuple);

/* Tells whether the filter has dropped a tuple of this one's type and relation. */
bool ks_tuple_filter_has_dropped(const ks_tuple_filter *filter, const ks_tuple_text *tuple);
