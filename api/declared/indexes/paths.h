/*
 * Chooses the index through which a page is read. MySQL and MariaDB seek only when they are told
 * which index to use, and the wrong index turns a selective filter into a scan. So a plan lists the
 * indexes that hold each order, and each request takes the one that suits its filters, or none.
 *
 * These functions only read the plan, so they are thread-safe. Their results belong to the plan.
 */
#pragma once

#include "api/declared/plan/plan.h"
#include "db/catalog/explain.h"

bool ks_has_subquery(const char *sql);
ks_conditions ks_conditions_with_subquery(const ks_plan *plan);

/* Of two paths that a request can use, the one with the higher score is better. */
int ks_index_path_score(const ks_plan *plan, const ks_index_path *path, ks_conditions active);

/* Returns NULL if no index holds the order, or if another might serve a condition better. */
const ks_index_path *ks_index_path_choose(const ks_plan *plan, const ks_sort *sort, size_t source,
                                          const ks_active_conditions *conditions,
                                          ks_directions direction);

/* Chooses a request's indexes, forward and backward, and gives them to the keyset's sources. */
void ks_index_paths_apply(const ks_plan *plan, const ks_sort *sort,
                          const ks_active_conditions *conditions, ks_keyset *keyset);

/* Whether a request can tell its candidates from the other rows without reading the table. */
bool ks_index_paths_hold_candidates(const ks_plan *plan, const ks_sort *sort,
                                    const ks_active_conditions *conditions);

/* Explains one source under some conditions, with sample inputs. `path` may be NULL. */
bool ks_index_path_explain(const ks_plan *plan, const ks_sort *sort, size_t source,
                           const ks_index_path *path, ks_conditions conditions, ks_session *session,
                           ks_explanation *explanation, GError **error) G_GNUC_WARN_UNUSED_RESULT;
