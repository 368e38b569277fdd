/*
 * Holds the tuples that have a condition, in copy-on-write blocks. Ownership and threads are as in
 * block.h. All zeros is an empty set.
 *
 * Their forward edges are kept apart from those of other tuples. So code that knows nothing of
 * conditions never mistakes one for a plain grant, and a plain tuple takes no more memory.
 */
#pragma once

#include "api/permission/conditions/context.h"
#include "api/permission/index/dictionary.h"
#include "api/permission/index/types.h"

/* This is what a tuple says about its condition. It does not depend on the model. */
typedef struct {
    ks_name name;
    bool is_unreadable;     /* The source could not decode the context. */
    ks_cel_context context; /* Its values follow it, so it comes last. */
} ks_tuple_condition;

typedef struct {
    ks_sparse_array forward;
    ks_dictionary numbers;      /* An entry's text is the bytes of a ks_tuple. */
    ks_sparse_array conditions; /* Each number has a ks_tuple_condition. */
    size_t count;
} ks_conditional_tuples;

/* Passes the root of each of the set's arrays to `visit`, to share or release them. */
void ks_conditional_tuples_visit_roots(const ks_conditional_tuples *set,
                                       void (*visit)(ks_block *root));

/* Returns NULL if the tuple is absent. */
const ks_tuple_condition *ks_conditional_tuples_find(const ks_conditional_tuples *set,
                                                     const ks_tuple *tuple);

/* Neither the tuple nor `number`, which is not 0, may be in use. `context` may be NULL. */
void ks_conditional_tuples_add(ks_conditional_tuples *set, const ks_tuple *tuple, uint32_t number,
                               ks_name condition, const json_t *context);

/* The tuple must be present. Returns the number that it had. */
uint32_t ks_conditional_tuples_remove(ks_conditional_tuples *set, const ks_tuple *tuple);

/* Tells whether a tuple that was added with this name and context would have this condition. */
bool ks_tuple_condition_is(const ks_tuple_condition *condition, ks_name name,
                           const json_t *context);
