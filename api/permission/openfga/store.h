/* The calls that read an OpenFGA store, its model and its tuples. None of them writes. */
#pragma once

#include "api/permission/openfga/client.h"
#include "api/permission/openfga/ulid.h"

/* OpenFGA gives at most this many items in a page. */
enum { KS_OPENFGA_PAGE_SIZE = 100 };

/*
 * Sets `store` from a name or an id. Several stores of one name are an error, unless `store` is
 * one of them already.
 */
bool ks_store_find(ks_openfga_client *client, const char *wanted, ks_ulid *store, GError **error);

/* An authorization model and the store that it belongs to. All zeros means that there is none. */
typedef struct {
    ks_ulid store;
    ks_ulid id;
    json_t *json;
} ks_store_model;

void ks_store_model_clear(ks_store_model *model);

/* Makes `to` refer to the same model as `from`. */
void ks_store_model_assign(ks_store_model *to, const ks_store_model *from);

/* The call that asks for a model, or for the newest one if `id` is NULL. */
ks_openfga_call *ks_store_model_call(const ks_ulid *store, const char *id);

/* Replaces `model` by the one in the response to that call. */
bool ks_store_model_parse(ks_openfga_client *client, const ks_openfga_call *call,
                          const ks_ulid *store, ks_store_model *model, GError **error);

/* A walk through all of a store's tuples. Start it with `page_size` set and the rest zeroed. */
typedef struct {
    unsigned page_size;
    char *token;         /* It is NULL before the first page and after the last. */
    int64_t server_time; /* This is OpenFGA's clock at the last page, in Unix microseconds. */
} ks_store_walk;

/* `written_at` is the tuple's timestamp as text, and may be NULL. */
typedef bool (*ks_store_visitor)(const ks_tuple_text *tuple, const char *written_at, void *data,
                                 GError **error);

/* Visits the next page. */
bool ks_store_read(ks_openfga_client *client, const ks_ulid *store, ks_store_walk *walk,
                   ks_store_visitor visit, void *data, GError **error);

typedef struct {
    bool is_present;
    json_t *condition; /* This is as in ks_tuple_text, but is a reference of its own. */
} ks_tuple_state;

/* Sets found[i], which starts zeroed, to what the store holds of tuples[i] now. */
bool ks_store_look_up(ks_openfga_client *client, const ks_ulid *store, ks_tuple_text *const *tuples,
                      size_t count, ks_tuple_state *found, GError **error);

/* Lowers `page_size` and returns true if the server refused `call` for asking for too much. */
bool ks_lower_page_size(const ks_openfga_call *call, unsigned *page_size);

/* The server's clock when it answered, in Unix microseconds, or else this machine's clock. */
int64_t ks_server_time(const ks_openfga_call *call);

json_t *ks_tuple_to_json(const ks_tuple_text *tuple);

/* Takes `request`. The call skips OpenFGA's caches, which could hold a revoked grant. */
ks_openfga_call *ks_store_uncached_call(ks_openfga_call_kind kind, const ks_ulid *store,
                                        const char *verb, json_t *request);
