/* BiSheng's routes as OpenAPI operations. Their parameters and rows are in openapi.json. */
#pragma once

#include "api/bisheng/bisheng.h"
#include "api/openapi.h"

void ks_bisheng_describe(const ks_bisheng *bisheng, json_t *document);
