/* Describes BiSheng's lists as OpenAPI operations, with the parameters and rows in openapi.json. */
#pragma once

#include "api/openapi.h"

/* This is the provider's describe(), so `state` is a ks_bisheng. It cannot fail. */
bool ks_bisheng_describe(void *state, ks_session *session, json_t *document, GError **error);
