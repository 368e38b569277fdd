#include "api/permission/openfga/store.h"

#include <string.h>

/* Each page of changes repeats one that is known, so a page of one would never get any further. */
enum { MIN_PAGE_SIZE = 2 };

/* No request waits for a page of Read, so it can sit out a long pause after a 429. */
enum { READ_PAUSE_LIMIT = 600 * G_USEC_PER_SEC };

#define UNAVAILABLE(error, ...)                                                                    \
    ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE, __VA_ARGS__)

static const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static bool find_by_id(ks_openfga_client *client, const char *id, ks_ulid *store, GError **error)
{
    g_autoptr(ks_openfga_call) call =
        ks_openfga_call_new(KS_OPENFGA_CALL_STORES, NULL, "/stores/%s", id);
    json_auto_t *json = ks_openfga_client_fetch(client, call, error);
    return json && (ks_ulid_parse(string_at(json, "id"), store) ||
                    ks_openfga_client_reject(client, call, error));
}

/* Servers before 1.8.3 ignore the filter, so the names are compared here and all pages are read. */
static bool list_by_name(ks_openfga_client *client, const char *name, GArray *ids, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(name, NULL, false);
    g_autofree char *token = g_strdup("");
    do {
        g_autoptr(ks_openfga_call) call = ks_openfga_call_new(
            KS_OPENFGA_CALL_STORES, NULL, "/stores?name=%s&continuation_token=%s", escaped, token);
        json_auto_t *json = ks_openfga_client_fetch(client, call, error);
        if (!json)
            return false;
        const json_t *stores = json_object_get(json, "stores");
        const char *next = string_at(json, "continuation_token");
        g_autofree char *previous = token;
        token = g_uri_escape_string(next ? next : "", NULL, false);
        if (!json_is_array(stores) || (*token && g_str_equal(token, previous)))
            return ks_openfga_client_reject(client, call, error);
        for (size_t i = 0; i < json_array_size(stores); i++) {
            const json_t *entry = json_array_get(stores, i);
            ks_ulid id;
            if (!ks_ulid_parse(string_at(entry, "id"), &id))
                return ks_openfga_client_reject(client, call, error);
            if (g_strcmp0(string_at(entry, "name"), name) == 0)
                g_array_append_val(ids, id);
        }
    } while (*token);
    return true;
}

bool ks_store_find(ks_openfga_client *client, const char *wanted, ks_ulid *store, GError **error)
{
    if (ks_ulid_parse(wanted, &(ks_ulid){0}))
        return find_by_id(client, wanted, store, error);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(ks_ulid));
    if (!list_by_name(client, wanted, ids, error))
        return false;
    for (guint i = 0; i < ids->len; i++)
        if (ks_ulid_equal(&g_array_index(ids, ks_ulid, i), store))
            return true;
    if (ids->len == 0)
        return UNAVAILABLE(error, "OpenFGA has no store named \"%s\"", wanted);
    if (ids->len > 1)
        return UNAVAILABLE(error, "OpenFGA has %u stores named \"%s\": give an id, such as %s",
                           ids->len, wanted, g_array_index(ids, ks_ulid, ids->len - 1).text);
    *store = g_array_index(ids, ks_ulid, 0);
    return true;
}

void ks_store_model_clear(ks_store_model *model)
{
    json_decref(model->json);
    *model = (ks_store_model){0};
}

void ks_store_model_assign(ks_store_model *to, const ks_store_model *from)
{
    json_incref(from->json);
    json_decref(to->json);
    *to = *from;
}

ks_openfga_call *ks_store_model_call(const ks_ulid *store, const char *id)
{
    g_autofree char *escaped = g_uri_escape_string(id ? id : "", NULL, false);
    return ks_openfga_call_new(KS_OPENFGA_CALL_MODELS, NULL, "/stores/%s/authorization-models%s%s",
                               store->text, id ? "/" : "?page_size=1", escaped);
}

bool ks_store_model_parse(ks_openfga_client *client, const ks_openfga_call *call,
                          const ks_ulid *store, ks_store_model *model, GError **error)
{
    json_auto_t *json = ks_openfga_client_parse(client, call, error);
    if (!json)
        return false;
    const json_t *list = json_object_get(json, "authorization_models");
    if (json_is_array(list) && json_array_size(list) == 0)
        return UNAVAILABLE(error, "OpenFGA's store %s has no model yet", store->text);
    ks_store_model found = {
        .store = *store,
        .json = list ? json_array_get(list, 0) : json_object_get(json, "authorization_model"),
    };
    if (!ks_ulid_parse(string_at(found.json, "id"), &found.id))
        return ks_openfga_client_reject(client, call, error);
    ks_store_model_assign(model, &found);
    return true;
}

bool ks_lower_page_size(const ks_openfga_call *call, unsigned *page_size)
{
    const char *text = call->response->str;
    if (call->status != 400 || !(strstr(text, "PageSize") || strstr(text, "page_size")))
        return false;
    /* OpenFGA's message names the range, as in "must be inside range [1, 50]". */
    const char *range = strstr(text, "[1, ");
    uint64_t limit = range ? g_ascii_strtoull(range + strlen("[1, "), NULL, 10) : *page_size / 2;
    if (limit < MIN_PAGE_SIZE || limit >= *page_size)
        return false;
    *page_size = limit;
    return true;
}

int64_t ks_server_time(const ks_openfga_call *call)
{
    return call->date ? call->date * G_USEC_PER_SEC : g_get_real_time();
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

static bool visit_page(ks_openfga_client *client, const ks_openfga_call *call, ks_store_walk *walk,
                       ks_store_visitor visit, void *data, GError **error)
{
    json_auto_t *json = ks_openfga_client_parse(client, call, error);
    if (!json)
        return false;
    const json_t *tuples = json_object_get(json, "tuples");
    const char *next = string_at(json, "continuation_token");
    if (!json_is_array(tuples) || !next || g_strcmp0(next, walk->token) == 0)
        return ks_openfga_client_reject(client, call, error);

    for (size_t i = 0; i < json_array_size(tuples); i++) {
        const json_t *entry = json_array_get(tuples, i);
        ks_tuple_text tuple;
        if (!ks_tuple_from_json(json_object_get(entry, "key"), &tuple, NULL))
            return ks_openfga_client_reject(client, call, error);
        if (!visit(&tuple, string_at(entry, "timestamp"), data, error))
            return false;
    }
    g_free(walk->token);
    walk->token = *next ? g_strdup(next) : NULL;
    return true;
}

bool ks_store_read(ks_openfga_client *client, const ks_ulid *store, ks_store_walk *walk,
                   ks_store_visitor visit, void *data, GError **error)
{
    for (;; g_clear_error(error)) {
        json_t *request = json_pack("{siss*}", "page_size", (int)walk->page_size,
                                    "continuation_token", walk->token);
        g_autoptr(ks_openfga_call) call =
            ks_store_uncached_call(KS_OPENFGA_CALL_READ, store, "read", request);
        if (ks_openfga_client_run(client, &call, 1, g_get_monotonic_time() + READ_PAUSE_LIMIT,
                                  error)) {
            walk->server_time = ks_server_time(call);
            return visit_page(client, call, walk, visit, data, error);
        }
        if (!ks_lower_page_size(call, &walk->page_size))
            return false;
    }
}

typedef struct {
    const ks_tuple_text *wanted;
    ks_tuple_state *found;
} search;

/* The text is compared again here, because MySQL's collation can match other spellings too. */
static bool compare(const ks_tuple_text *tuple, G_GNUC_UNUSED const char *written_at, void *data,
                    G_GNUC_UNUSED GError **error)
{
    search *s = data;
    if (!s->found->is_present && ks_tuple_text_equal(tuple, s->wanted))
        *s->found = (ks_tuple_state){true, json_incref(tuple->condition)};
    return true;
}

bool ks_store_look_up(ks_openfga_client *client, const ks_ulid *store, ks_tuple_text *const *tuples,
                      size_t count, ks_tuple_state *found, GError **error)
{
    g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(ks_openfga_call_free);
    for (size_t i = 0; i < count; i++) {
        json_t *request = json_pack("{so}", "tuple_key", ks_tuple_to_json(tuples[i]));
        g_ptr_array_add(calls,
                        ks_store_uncached_call(KS_OPENFGA_CALL_READ, store, "read", request));
    }
    if (!ks_openfga_client_run(client, (ks_openfga_call **)calls->pdata, count, KS_NO_DEADLINE,
                               error))
        return false;
    for (size_t i = 0; i < count; i++) {
        ks_store_walk walk = {0};
        search s = {tuples[i], &found[i]};
        bool succeeded = visit_page(client, calls->pdata[i], &walk, compare, &s, error);
        g_free(walk.token);
        if (!succeeded)
            return false;
    }
    return true;
}
