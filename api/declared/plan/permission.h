/*
 * The planning stage that ties the templates of a `permission` to columns and inputs. It needs the
 * inputs. It must precede the fields, because a narrow read selects only the first columns.
 */
#pragma once

#include "api/declared/plan/planner.h"

bool ks_planner_add_permission(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;
