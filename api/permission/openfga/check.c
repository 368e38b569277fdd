#include "api/permission/openfga/check.h"

#include <string.h>

enum { DEFAULT_BATCH_SIZE = 50 }; /* OpenFGA accepts this many checks in one call by default. */

static bool read_verdict(ks_openfga_client *client, const ks_openfga_call *call,
                         const json_t *answer, bool *allowed, GError **error)
{
    const json_t *problem = json_object_get(answer, "error");
    if (json_is_object(problem)) {
        const char *message = json_string_value(json_object_get(problem, "message"));
        return ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE,
                                  "OpenFGA could not decide: %.300s",
                                  message ? message : "it gave no reason");
    }
    const json_t *verdict = json_object_get(answer, "allowed");
    *allowed = json_is_true(verdict);
    return json_is_boolean(verdict) || ks_openfga_client_reject(client, call, error);
}

ks_verdict ks_store_check(ks_openfga_client *client, const ks_ulid *store, const char *model,
                          const ks_tuple_text *tuple, GError **error)
{
    g_autoptr(ks_openfga_call) call =
        ks_store_uncached_call(KS_OPENFGA_CALL_CHECK, store, "check",
                               json_pack("{soss*}", "tuple_key", ks_tuple_to_json(tuple),
                                         "authorization_model_id", model));
    json_auto_t *json = ks_openfga_client_fetch(client, call, error);
    bool allowed = false;
    if (!json || !read_verdict(client, call, json, &allowed, error))
        return KS_UNKNOWN;
    return allowed ? KS_ALLOWED : KS_DENIED;
}

/* This is one ks_store_check_all(). */
typedef struct {
    const ks_ulid *store;
    const char *model;
    const ks_question *question;
    const char *const *ids;
    size_t *positions; /* These are the indexes of the ids that an object could have. */
    size_t count;
} check_list;

/* BatchCheck answers in any order, so each check carries the index of its id. */
typedef struct {
    char text[24];
} correlation_id;

static correlation_id correlation_id_for(size_t position)
{
    correlation_id id;
    g_snprintf(id.text, sizeof id.text, "%zu", position);
    return id;
}

static ks_openfga_call *new_batch(const check_list *list, size_t first, size_t end)
{
    const ks_question *question = list->question;
    json_t *checks = json_array();
    for (size_t i = first; i < end; i++) {
        size_t position = list->positions[i];
        g_autofree char *object = g_strconcat(question->type, ":", list->ids[position], NULL);
        ks_tuple_text tuple = {question->user, question->relation, object, false};
        correlation_id id = correlation_id_for(position);
        json_array_append_new(checks,
                              json_pack("{sosssO*}", "tuple_key", ks_tuple_to_json(&tuple),
                                        "correlation_id", id.text, "context", question->context));
    }
    json_t *request = json_pack("{soss*}", "checks", checks, "authorization_model_id", list->model);
    return ks_store_uncached_call(KS_OPENFGA_CALL_BATCH_CHECK, list->store, "batch-check", request);
}

static bool read_batch(ks_openfga_client *client, const ks_openfga_call *call,
                       const check_list *list, size_t first, size_t end, bool *allowed,
                       GError **error)
{
    json_auto_t *json = ks_openfga_client_parse(client, call, error);
    if (!json)
        return false;
    const json_t *answers = json_object_get(json, "result");
    for (size_t i = first; i < end; i++) {
        size_t position = list->positions[i];
        correlation_id id = correlation_id_for(position);
        if (!read_verdict(client, call, json_object_get(answers, id.text), &allowed[position],
                          error))
            return false;
    }
    return true;
}

/*
 * Returns the limit that the server names when it refuses a batch as too large, or else 0. No call
 * reports the limit, and the error code is that of any invalid request, so the message is read.
 */
static size_t find_batch_limit(const GPtrArray *calls)
{
    static const char phrase[] = "the maximum allowed is ";
    for (guint i = 0; i < calls->len; i++) {
        const ks_openfga_call *call = calls->pdata[i];
        const char *found = call->status == 400 ? strstr(call->response->str, phrase) : NULL;
        if (found)
            return g_ascii_strtoull(found + strlen(phrase), NULL, 10);
    }
    return 0;
}

static bool check_in_batches(ks_openfga_client *client, const check_list *list, size_t size,
                             int64_t deadline, bool *allowed, GError **error)
{
    g_assert(size > 0);
    g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(ks_openfga_call_free);
    for (size_t first = 0; first < list->count; first += size)
        g_ptr_array_add(calls, new_batch(list, first, MIN(first + size, list->count)));

    if (!ks_openfga_client_run(client, (ks_openfga_call **)calls->pdata, calls->len, deadline,
                               error)) {
        size_t limit = find_batch_limit(calls);
        if (limit == 0 || limit >= size)
            return false;
        g_clear_error(error);
        ks_openfga_client_endpoint(client)->max_batch_size = limit;
        return check_in_batches(client, list, limit, deadline, allowed, error);
    }
    for (size_t first = 0; first < list->count; first += size)
        if (!read_batch(client, calls->pdata[first / size], list, first,
                        MIN(first + size, list->count), allowed, error))
            return false;
    return true;
}

bool ks_store_check_all(ks_openfga_client *client, const ks_ulid *store, const char *model,
                        const ks_question *question, const char *const *ids, size_t count,
                        int64_t deadline, bool *allowed, GError **error)
{
    g_autofree size_t *positions = g_new(size_t, count);
    check_list list = {store, model, question, ids, positions, 0};
    for (size_t i = 0; i < count; i++) {
        allowed[i] = false;
        if (ids[i] && ks_is_object_id(ks_slice_of(question->type), ks_slice_of(ids[i])))
            positions[list.count++] = i;
    }
    size_t limit = ks_openfga_client_endpoint(client)->max_batch_size;
    return check_in_batches(client, &list, limit ? limit : DEFAULT_BATCH_SIZE, deadline, allowed,
                            error);
}
