/* Reads the JSON body of a POST into the same arguments that a query string gives. */
#pragma once

#include "server/http/target.h"

enum { KS_MAX_BODY_SIZE = 1 << 20 };

extern const ks_problem ks_body_too_large;

/* Estimates, from above, the memory that parsing a body and using its values takes. */
size_t ks_body_parsed_size(const GString *body);

/* Adds to the target's arguments. An empty body adds none. */
bool ks_body_parse(ks_request_target *target, const GString *body,
                   GError **error) G_GNUC_WARN_UNUSED_RESULT;
