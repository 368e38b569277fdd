/*
 * Under a policy, Postgres lets an index apply a comparison only if that is *leakproof*, which
 * means that no error of it could reveal a hidden row. So a sort may have its index and still not
 * seek.
 */
#pragma once

#include "api/declared/plan/plan.h"

typedef struct {
    const ks_term *unusable; /* The first term whose cursor value no index applies, or NULL. */
    bool passes_hidden_rows; /* No index applies the policies, or any other condition. */
} ks_policy_effect;

/* Explains the first page and a deep one of a sort that an index orders. `session` has the role. */
bool ks_policy_effect_find(ks_policy_effect *effect, const ks_plan *plan, const ks_sort *sort,
                           size_t source, ks_session *session,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;
