/*
 * The OpenAPI 3.1 document, to which each kind of list adds its own operations. Parameters are
 * written out in full, never as references, for clients that build a form from them.
 */
#pragma once

#include <jansson.h>

#include "api/list.h"
#include "config/config.h"

/* A document with no list in it. If `login_is_optional`, a request may come without a token. */
json_t *ks_openapi_new(const ks_auth_config *auth, bool login_is_optional);

/*
 * Adds the list's path and returns its operation, which is borrowed. Takes `parameters`, an array,
 * and `body`, the schema of a successful answer.
 */
json_t *ks_openapi_add(json_t *document, const ks_list *list, const char *id, json_t *parameters,
                       json_t *body);

/* Takes `schema`, gives it a name, and returns a reference to it. */
json_t *ks_openapi_name(json_t *document, const char *name, json_t *schema);

/* Appends the parameters page_size and cursor. */
void ks_openapi_add_paging(json_t *parameters, size_t page_size, size_t max_page_size);

/* The schema of a page of the list. Takes `row`. */
json_t *ks_openapi_page(const ks_list *list, json_t *row);

/* The schema of an object that has all of `properties`, which it takes. */
json_t *ks_openapi_object(json_t *properties);

/* A response with a JSON body. Takes `schema`. */
json_t *ks_openapi_response(const char *description, json_t *schema);

/* The schema of an integer from -2^63 to 2^64 - 1. */
json_t *ks_openapi_wide_integer(void);

void ks_openapi_write(const json_t *document, GString *out);
