/*
 * The planning stage that finds the first table of each source and reads its indexes. It needs the
 * conditions. The other functions match a list's SQL to those indexes, and change nothing.
 */
#pragma once

#include "api/declared/plan/planner.h"
#include "api/declared/plan/syntax.h"

/* Matches a table and its alias, as FROM names them. Its groups are named below. */
#define KS_TABLE_REFERENCE                                                                                               \
    "((?:(" KS_NAME ")\\.)?(" KS_NAME                                                                                    \
    ")(?:\\s+(?:AS\\s+)?(?!(?:ON|USING|WHERE|ORDER|JOIN|INNER|LEFT|RIGHT|FULL|CROSS|NATURAL|STRAIGHT_JOIN)\\b)(" KS_NAME \
    "))?)"

enum { KS_REFERENCE = 1, KS_REFERENCE_SCHEMA, KS_REFERENCE_TABLE, KS_REFERENCE_ALIAS };

/* Reads the table that those groups name. The caller frees `base->table`, and `text` gets the
 * names. */
bool ks_base_table_read_reference(ks_base_table *base, GStrv groups, GStringChunk *text,
                                  ks_session *session, GError **error) G_GNUC_WARN_UNUSED_RESULT;

bool ks_planner_add_base_tables(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Whether a part of one of the table's indexes could hold `sql`. Catalogs spell expressions in
 * their own way, so any expression matches any other, and only EXPLAIN can confirm it.
 */
bool ks_index_part_holds(const ks_base_table *base, const ks_index_part *part, const char *sql);

/* Returns those of the conditions `among` that hold the part to one value. */
ks_conditions ks_conditions_fixing(const ks_plan *plan, const ks_base_table *base,
                                   const ks_index_part *part, ks_conditions among);

/*
 * Returns the conditions that might bound a scan of the part, once the parts before it are fixed.
 */
ks_conditions ks_conditions_bounding(const ks_plan *plan, const ks_base_table *base,
                                     const ks_index_part *part);

/*
 * Returns a unique index whose parts are all among `columns`, which end with NULL. It prefers one
 * that rules out ties, and then one that is not partial. It returns NULL if there is none.
 */
const ks_index *ks_base_table_unique_index(const ks_base_table *base, const char *const *columns);
