#include "api/permission/openfga/store.h"

#include <string.h>

#define UNAVAILABLE(error, ...)                                                                    \
    ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE, __VA_ARGS__)

static bool parse_id(const char *text, ks_ulid *id)
{
    const size_t length = sizeof id->text - 1;
    if (!text || strspn(text, "0123456789ABCDEFGHJKMNPQRSTVWXYZ") != length || text[length])
        return false;
    g_strlcpy(id->text, text, sizeof id->text);
    return true;
}

static bool id_of(const json_t *object, ks_ulid *id)
{
    return parse_id(json_string_value(json_object_get(object, "id")), id);
}

bool ks_store_find(ks_openfga_client *client, const char *wanted, ks_ulid *store, GError **error)
{
    ks_ulid found = {0};
    if (parse_id(wanted, &found)) {
        g_autoptr(ks_openfga_call) call =
            ks_openfga_call_new(KS_OPENFGA_CALL_STORES, NULL, "/stores/%s", wanted);
        json_auto_t *json = ks_openfga_client_fetch(client, call, error);
        return json && (id_of(json, store) || ks_openfga_client_reject(client, call, error));
    }

    g_autofree char *name = g_uri_escape_string(wanted, NULL, false);
    g_autoptr(ks_openfga_call) call = ks_openfga_call_new(
        KS_OPENFGA_CALL_STORES, NULL, "/stores?page_size=%d&name=%s", KS_PAGE_SIZE, name);
    json_auto_t *json = ks_openfga_client_fetch(client, call, error);
    if (!json)
        return false;
    const json_t *stores = json_object_get(json, "stores");
    if (!json_is_array(stores))
        return ks_openfga_client_reject(client, call, error);

    size_t matches = 0;
    for (size_t i = 0; i < json_array_size(stores); i++) {
        const json_t *entry = json_array_get(stores, i);
        if (g_strcmp0(json_string_value(json_object_get(entry, "name")), wanted) != 0)
            continue;
        if (!id_of(entry, &found))
            return ks_openfga_client_reject(client, call, error);
        if (g_str_equal(found.text, store->text))
            return true;
        matches++;
    }
    if (matches == 0)
        return UNAVAILABLE(error, "OpenFGA has no store named \"%s\"", wanted);
    if (matches > 1)
        return UNAVAILABLE(error, "OpenFGA has %zu stores named \"%s\": give an id, such as %s",
                           matches, wanted, found.text);
    *store = found;
    return true;
}

bool ks_store_read_model(ks_openfga_client *client, const ks_ulid *store, const char *pinned,
                         ks_store_model *model, GError **error)
{
    g_autofree char *which = g_uri_escape_string(pinned ? pinned : "", NULL, false);
    g_autoptr(ks_openfga_call) call =
        ks_openfga_call_new(KS_OPENFGA_CALL_MODELS, NULL, "/stores/%s/authorization-models%s%s",
                            store->text, pinned ? "/" : "?page_size=1", which);
    if (!ks_openfga_client_run(client, &call, 1, KS_NO_DEADLINE, error))
        return false;
    model->date = call->date;
    if (model->response && g_string_equal(model->response, call->response))
        return true;

    json_auto_t *json = ks_openfga_client_parse(client, call, error);
    if (!json)
        return false;
    const json_t *list = json_object_get(json, "authorization_models");
    if (json_is_array(list) && json_array_size(list) == 0)
        return UNAVAILABLE(error, "OpenFGA's store %s has no model yet", store->text);
    json_t *found = pinned ? json_object_get(json, "authorization_model") : json_array_get(list, 0);
    ks_ulid id;
    if (!id_of(found, &id))
        return ks_openfga_client_reject(client, call, error);
    ks_store_model_clear(model);
    *model =
        (ks_store_model){id, json_incref(found),
                         g_string_new_len(call->response->str, call->response->len), call->date};
    return true;
}

void ks_store_model_clear(ks_store_model *model)
{
    json_decref(model->json);
    if (model->response)
        g_string_free(model->response, true);
    *model = (ks_store_model){0};
}

json_t *ks_tuple_to_json(const ks_tuple_text *tuple)
{
    return json_pack("{ssssss}", "user", tuple->user, "relation", tuple->relation, "object",
                     tuple->object);
}

ks_openfga_call *ks_store_uncached_call(ks_openfga_call_kind kind, const ks_ulid *store,
                                        const char *verb, json_t *request)
{
    json_object_set_new(request, "consistency", json_string("HIGHER_CONSISTENCY"));
    return ks_openfga_call_new(kind, request, "/stores/%s/%s", store->text, verb);
}

static bool visit_page(ks_openfga_client *client, const ks_openfga_call *call, char **token,
                       ks_text_visitor visit, void *data, GError **error)
{
    json_auto_t *json = ks_openfga_client_parse(client, call, error);
    if (!json)
        return false;
    const json_t *tuples = json_object_get(json, "tuples");
    const char *next = json_string_value(json_object_get(json, "continuation_token"));
    if (!json_is_array(tuples) || !next || g_strcmp0(next, *token) == 0)
        return ks_openfga_client_reject(client, call, error);
    for (size_t i = 0; i < json_array_size(tuples); i++) {
        ks_tuple_text tuple;
        if (!ks_tuple_from_json(json_object_get(json_array_get(tuples, i), "key"), &tuple, NULL))
            return ks_openfga_client_reject(client, call, error);
        if (!tuple.conditional && !visit(&tuple, data, error))
            return false;
    }
    g_free(*token);
    *token = *next ? g_strdup(next) : NULL;
    return true;
}

bool ks_store_read(ks_openfga_client *client, const ks_ulid *store, char **token,
                   ks_text_visitor visit, void *data, GError **error)
{
    g_autoptr(ks_openfga_call) call = ks_store_uncached_call(
        KS_OPENFGA_CALL_READ, store, "read",
        json_pack("{siss*}", "page_size", KS_PAGE_SIZE, "continuation_token", *token));
    return ks_openfga_client_run(client, &call, 1, KS_NO_DEADLINE, error) &&
           visit_page(client, call, token, visit, data, error);
}

typedef struct {
    const ks_tuple_text *wanted;
    bool found;
} search;

/* MySQL's collation can match other spellings too. */
static bool compare(const ks_tuple_text *tuple, void *data, GError **error G_GNUC_UNUSED)
{
    search *s = data;
    s->found |= ks_tuple_text_equal(tuple, s->wanted);
    return true;
}

bool ks_store_holds(ks_openfga_client *client, const ks_ulid *store, ks_tuple_text *const *tuples,
                    size_t count, bool *present, GError **error)
{
    g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(ks_openfga_call_free);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(calls, ks_store_uncached_call(
                                   KS_OPENFGA_CALL_READ, store, "read",
                                   json_pack("{so}", "tuple_key", ks_tuple_to_json(tuples[i]))));
    if (!ks_openfga_client_run(client, (ks_openfga_call **)calls->pdata, count, KS_NO_DEADLINE,
                               error))
        return false;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *token = NULL;
        search s = {.wanted = tuples[i]};
        if (!visit_page(client, calls->pdata[i], &token, compare, &s, error))
            return false;
        present[i] = s.found;
    }
    return true;
}
