/* Describes a declared list as an OpenAPI operation, with the types that the database gave it. */
#pragma once

#include "api/declared/plan/plan.h"
#include "api/openapi.h"

void ks_declared_describe(const ks_list *list, const ks_plan *plan, json_t *document);
