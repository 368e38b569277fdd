/*
 * Spares an evaluator the goals that cannot hold. For this folder only. A cache borrows its
 * overlay, and belongs to the evaluator's thread.
 *
 * To find that a user is in none of a group's 50,000 subgroups, a check would visit them all. It is
 * far cheaper to list the few groups that the user is in. But a user may be in very many, so the
 * cache spends on a list only about as much as the evaluator has already spent without it.
 */
#pragma once

#include "api/permission/evaluator/overlay.h"

typedef struct ks_candidate_cache ks_candidate_cache;

ks_candidate_cache *ks_candidate_cache_new(const ks_overlay *overlay);
void ks_candidate_cache_free(ks_candidate_cache *cache);

/*
 * Returns a set of nodes outside which the user plainly lacks the relation. Returns NULL if there
 * is no such set of at most `cap` nodes.
 */
GHashTable *ks_candidate_cache_get(ks_candidate_cache *cache, const ks_relation *relation,
                                   size_t cap);

/* Tells whether a goal that is about to be evaluated is known not to hold. */
bool ks_candidate_cache_excludes(ks_candidate_cache *cache, const ks_relation *relation,
                                 ks_node object);
