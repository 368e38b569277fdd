/*
 * Builds the OpenAPI 3.1 document, to which each list provider adds its operations. Parameters are
 * written out in full, never as references, for clients that build a form from them. A function
 * that "takes" a JSON value steals the caller's reference to it.
 */
#pragma once

#include <jansson.h>

#include "api/list.h"
#include "config/config.h"

/* Returns a document without lists. If `login_is_optional`, a request may come without a token. */
json_t *ks_openapi_new(const ks_auth_config *auth, bool login_is_optional);

/* A query parameter may have this member, with its schema in a body. The document leaves it out. */
#define KS_BODY_SCHEMA "x-body"
/* That schema has this member if an array may hold null. The document leaves it out too. */
#define KS_NULLABLE_ITEMS "x-nullable-items"

/* What a provider must say about a list. The paging parameters and the page follow from `list`. */
typedef struct {
    const ks_list *list;
    const char *id;
    const char *description; /* This may be NULL. */
    json_t *parameters;      /* This is an array of the list's own parameters. */
    json_t *row;             /* This is the schema of one row. */
    /* Optional. Takes the schema of a page, and returns that of the envelope around it. */
    json_t *(*wrap_body)(json_t *body);
} ks_openapi_operation;

/* Takes `parameters` and `row`. Returns the added operation, which the document owns. */
json_t *ks_openapi_add(json_t *document, const ks_openapi_operation *operation);

/*
 * Adds another of the list's routes. `parameters` are the list's own, to which the route's are
 * added. `schema` is that of a row, or for a count that of each facet's value by its name. It takes
 * both.
 */
void ks_openapi_add_route(json_t *document, const ks_list *list, ks_route route, json_t *parameters,
                          json_t *schema);

/* Takes `schema`, gives it a name, and returns a `$ref` to it. */
json_t *ks_openapi_name(json_t *document, const char *name, json_t *schema);

/* Takes `item`, and returns the schema of an array of such items. */
json_t *ks_openapi_array(json_t *item);

/* Takes `properties`, and returns the schema of an object that has all of them. */
json_t *ks_openapi_object(json_t *properties);

/* Returns the schema of an integer from -2^63 to 2^64 - 1. */
json_t *ks_openapi_wide_integer(void);

/* Replaces the text of `out` with the document. */
void ks_openapi_write(const json_t *document, GString *out);
