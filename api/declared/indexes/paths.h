/*
 * Which index a page should be read through. MySQL and MariaDB seek only when told to, and being
 * told wrongly turns a selective filter into a scan. So a plan lists the indexes that hold each
 * order, and each request takes the one that suits its filters, or none.
 */
#pragma once

#include "api/declared/plan/plan.h"
#include "db/catalog/explain.h"

/* What a request asks of a plan's conditions. */
typedef struct {
    ks_conditions active;
    ks_conditions multi_valued; /* whose IN has several values */
} ks_active_conditions;

/* That of a request with no optional filter, and one value in each list. */
ks_active_conditions ks_default_conditions(const ks_plan *plan);

/* Adds the conditions of `filter`, or with NULL those of the list's `where`. */
void ks_active_conditions_add(ks_active_conditions *active_set, const ks_plan *plan,
                              const ks_filter_config *filter);

/* Notes that an input has several values. */
void ks_active_conditions_mark_multi_valued(ks_active_conditions *active_set, const ks_plan *plan,
                                            const ks_input *input);

/* NULL if no index holds the order, or if another might serve a condition better. */
const ks_index_path *ks_index_path_choose(const ks_plan *plan, const ks_sort *sort, size_t source,
                                          const ks_active_conditions *active_set,
                                          ks_directions direction);

/* Chooses the indexes for a request, forward and backward, and gives them to the keyset's sources.
 */
void ks_index_paths_apply(const ks_plan *plan, const ks_sort *sort,
                          const ks_active_conditions *active_set, ks_keyset *keyset);

/* Explains one source under some conditions, with made-up inputs. `path` may be NULL. */
bool ks_index_path_explain(const ks_plan *plan, const ks_sort *sort, size_t source,
                           const ks_index_path *path, ks_conditions conditions, ks_session *session,
                           ks_explanation *explanation, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Whether `sql` could be what a part of one of the table's indexes holds. */
bool ks_part_holds(const ks_base_table *base, const ks_index_part *part, const char *sql);

/* A unique index on some of `columns`, which end with NULL: one that is not partial, if possible.
 */
const ks_index *ks_base_table_unique_index(const ks_base_table *base, const char *const *columns);
