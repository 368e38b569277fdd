/* Builds a declared list's plan, by running the stages in plan/ and indexes/ in their order. */
#pragma once

#include "api/declared/plan/plan.h"

/* Returns a plan with one reference. `config` must outlive it. */
ks_plan *ks_plan_new(const ks_list_config *config, ks_session *session, GError **error);
