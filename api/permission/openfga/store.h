/* The calls of OpenFGA's API that keysetd makes, apart from ReadChanges. None of them writes. */
#pragma once

#include "api/permission/openfga/client.h"

enum { KS_PAGE_SIZE = 100 }; /* the most that OpenFGA gives */

typedef struct {
    char text[27]; /* a ULID, or empty */
} ks_ulid;

/*
 * Sets `store` from a name or an id. Several stores of one name are an error, unless `store` is
 * one of them already.
 */
bool ks_store_find(ks_openfga_client *client, const char *wanted, ks_ulid *store, GError **error);

typedef struct {
    ks_ulid id;
    json_t *json;
    GString *response; /* that it came in, to save parsing it again */
    int64_t date;      /* as in ks_openfga_call */
} ks_store_model;

/* Brings `model`, which starts as all zeros, up to date: the newest unless one is `pinned`. */
bool ks_store_read_model(ks_openfga_client *client, const ks_ulid *store, const char *pinned,
                         ks_store_model *model, GError **error);
void ks_store_model_clear(ks_store_model *model);

/*
 * Visits the next page of all tuples, and moves *token on. It is NULL before the first page and
 * after the last. Tuples with conditions are left out: a model that has none ignores them.
 */
typedef bool (*ks_text_visitor)(const ks_tuple_text *tuple, void *data, GError **error);
bool ks_store_read(ks_openfga_client *client, const ks_ulid *store, char **token,
                   ks_text_visitor visit, void *data, GError **error);

/* Sets present[i] to whether the store holds tuples[i] now, with no condition. */
bool ks_store_holds(ks_openfga_client *client, const ks_ulid *store, ks_tuple_text *const *tuples,
                    size_t count, bool *present, GError **error);

json_t *ks_tuple_to_json(const ks_tuple_text *tuple);

/* Takes `request`. The call skips OpenFGA's caches, which could hold a revoked grant. */
ks_openfga_call *ks_store_uncached_call(ks_openfga_call_kind kind, const ks_ulid *store,
                                        const char *verb, json_t *request);
