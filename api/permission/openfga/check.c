#include "api/permission/openfga/check.h"

enum { BATCH_SIZE = 50 }; /* OpenFGA accepts this many checks in one call by default. */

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
                              json_pack("{sosssO*}", "tuple_key", ks_tuple_to_json(&tuple),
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
        g_ptr_array_add(calls, ks_store_uncached_call(KS_OPENFGA_CALL_BATCH_CHECK, store,
                                                      "batch-check", request));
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
