/*
 * The planning stage that asks whether the catalog proves a list's key. It needs the conditions and
 * the base tables. The other functions only read the plan.
 */
#pragma once

#include "api/declared/plan/planner.h"

bool ks_planner_prove_key(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Returns the SQL of the key's columns, and then of those that every request fixes to one value.
 * Together they must tell rows apart. The array ends with NULL, and only it must be freed.
 */
const char **ks_key_identity(const ks_plan *plan);

/* Returns the conditions that fix those further columns. */
ks_conditions ks_key_scope(const ks_plan *plan);

/* Whether the source is one table with no joins or children, so that its constraints hold. */
bool ks_source_is_one_table(const ks_plan *plan, size_t source);

/* Whether an index proves that no two rows share an identity that has no NULL in it. */
bool ks_key_has_index_without_ties(const ks_plan *plan, size_t source);

/* Asks whether a constraint or `where` rules out NULL in one of the key's columns. */
bool ks_key_is_never_null(const ks_plan *plan, size_t source, const char *key, ks_session *session,
                          bool *is_never_null, GError **error) G_GNUC_WARN_UNUSED_RESULT;
