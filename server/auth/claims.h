/*
 * The claims of a verified login, shared by the token cache and by each request that brought that
 * token. They never change, so any thread may read them, and take or drop a reference.
 *
 * jansson's own reference count will not do, because json_decref() does not order the freeing
 * after the reads that other threads have made.
 */
#pragma once

#include <jansson.h>
#include <stdatomic.h>

typedef struct {
    json_t *json;
    char *subject; /* This is `sub` as text, or NULL if it is neither text nor a whole number. */
    atomic_uint references;
} ks_claims;

/* Takes `json`, to which there must be no other reference. */
ks_claims *ks_claims_new(json_t *json);
ks_claims *ks_claims_ref(ks_claims *claims);
/* `claims` may be NULL. */
void ks_claims_unref(ks_claims *claims);
