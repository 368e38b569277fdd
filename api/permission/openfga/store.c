#include "api/permission/openfga/store.h"

#include <string.h>

enum { BATCH_SIZE = 50 }; /* the most that OpenFGA takes by default */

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

static json_t *tuple_key(const ks_tuple_text *tuple)
{
    return json_pack("{ssssss}", "user", tuple->user, "relation", tuple->relation, "object",
                     tuple->object);
}

/* Takes `request`. A cached answer could hold a grant that has been revoked. */
static ks_openfga_call *uncached(ks_openfga_call_kind kind, const ks_ulid *store, const char *verb,
                                 json_t *request)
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
    g_autoptr(ks_openfga_call) call =
        uncached(KS_OPENFGA_CALL_READ, store, "read",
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
        g_ptr_array_add(calls, uncached(KS_OPENFGA_CALL_READ, store, "read",
                                        json_pack("{so}", "tuple_key", tuple_key(tuples[i]))));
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

static bool read_verdict(ks_openfga_client *client, const ks_openfga_call *call,
                         const json_t *answer, bool *allowed, GError **error)
{
    const json_t *problem = json_object_get(answer, "error");
    if (json_is_object(problem)) {
        const char *message = json_string_value(json_object_get(problem, "message"));
        return UNAVAILABLE(error, "OpenFGA could not decide: %.300s",
                           message ? message : "it gave no reason");
    }
    const json_t *verdict = json_object_get(answer, "allowed");
    *allowed = json_is_true(verdict);
    return json_is_boolean(verdict) || ks_openfga_client_reject(client, call, error);
}

ks_verdict ks_store_check(ks_openfga_client *client, const ks_ulid *store, const char *model,
                          const ks_tuple_text *tuple, GError **error)
{
    g_autoptr(ks_openfga_call) call = uncached(
        KS_OPENFGA_CALL_CHECK, store, "check",
        json_pack("{soss*}", "tuple_key", tuple_key(tuple), "authorization_model_id", model));
    json_auto_t *json = ks_openfga_client_fetch(client, call, error);
    bool allowed = false;
    if (!json || !read_verdict(client, call, json, &allowed, error))
        return KS_UNKNOWN;
    return allowed ? KS_ALLOWED : KS_DENIED;
}

typedef struct {
    char text[24];
} label;

static label label_for(size_t index)
{
    label result;
    g_snprintf(result.text, sizeof result.text, "%zu", index);
    return result;
}

/* Each check is labelled with its place in `ids`. */
static json_t *batch_of(const ks_question *question, const char *const *ids, const size_t *places,
                        size_t count)
{
    json_t *checks = json_array();
    for (size_t i = 0; i < count; i++) {
        g_autofree char *object = g_strconcat(question->type, ":", ids[places[i]], NULL);
        ks_tuple_text tuple = {question->user, question->relation, object, false};
        label id = label_for(places[i]);
        json_array_append_new(checks,
                              json_pack("{sosssO*}", "tuple_key", tuple_key(&tuple),
                                        "correlation_id", id.text, "context", question->context));
    }
    return checks;
}

static bool read_batch(ks_openfga_client *client, const ks_openfga_call *call, const size_t *places,
                       size_t count, bool *allowed, GError **error)
{
    json_auto_t *json = ks_openfga_client_parse(client, call, error);
    for (size_t i = 0; json && i < count; i++) {
        label id = label_for(places[i]);
        if (!read_verdict(client, call, json_object_get(json_object_get(json, "result"), id.text),
                          &allowed[places[i]], error))
            return false;
    }
    return json != NULL;
}

bool ks_store_check_all(ks_openfga_client *client, const ks_ulid *store, const char *model,
                        const ks_question *question, const char *const *ids, size_t count,
                        int64_t deadline, bool *allowed, GError **error)
{
    g_autofree size_t *places = g_new(size_t, count);
    size_t asked = 0;
    for (size_t i = 0; i < count; i++) {
        allowed[i] = false;
        if (ids[i] && ks_is_object_id(ks_span_of(question->type), ks_span_of(ids[i])))
            places[asked++] = i;
    }

    g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(ks_openfga_call_free);
    for (size_t first = 0; first < asked; first += BATCH_SIZE) {
        json_t *checks = batch_of(question, ids, places + first, MIN(BATCH_SIZE, asked - first));
        json_t *request = json_pack("{soss*}", "checks", checks, "authorization_model_id", model);
        g_ptr_array_add(calls,
                        uncached(KS_OPENFGA_CALL_BATCH_CHECK, store, "batch-check", request));
    }
    if (!ks_openfga_client_run(client, (ks_openfga_call **)calls->pdata, calls->len, deadline,
                               error))
        return false;
    for (size_t first = 0; first < asked; first += BATCH_SIZE)
        if (!read_batch(client, calls->pdata[first / BATCH_SIZE], places + first,
                        MIN(BATCH_SIZE, asked - first), allowed, error))
            return false;
    return true;
}
