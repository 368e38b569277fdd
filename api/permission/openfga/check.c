#include "api/permission/openfga/check.h"

#include <string.h>

enum {
    DEFAULT_BATCH_SIZE = 50, /* OpenFGA accepts this many checks in one call by default. */
    /* Each check repeats the contextual tuples, and OpenFGA accepts about 600 KB in one call. */
    MAX_TUPLE_BYTES = 256 * 1024,
    BYTES_AROUND_TUPLE = 40,
};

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
                          const ks_tuple_text *tuple, json_t *context, GError **error)
{
    g_autoptr(ks_openfga_call) call =
        ks_store_uncached_call(KS_OPENFGA_CALL_CHECK, store, "check",
                               json_pack("{soss*sO*}", "tuple_key", ks_tuple_to_json(tuple),
                                         "authorization_model_id", model, "context", context));
    json_auto_t *json = ks_openfga_client_fetch(client, call, error);
    bool allowed = false;
    if (!json || !read_verdict(client, call, json, &allowed, error))
        return KS_UNKNOWN;
    return allowed ? KS_ALLOWED : KS_DENIED;
}

/* This is one ks_store_check_all(). */
typedef struct {
    const ks_remote_check *check;
    const char *const *ids;
    size_t *positions; /* These are the rows whose ids an object could have. */
    size_t count;
} check_list;

static const char *const *ids_at(const check_list *list, size_t position)
{
    return list->ids + position * (1 + list->check->question->n_row_relations);
}

static char *object_at(const check_list *list, size_t position)
{
    return g_strconcat(list->check->question->type, ":", ids_at(list, position)[0], NULL);
}

/* Adds a tuple unless it is there, because OpenFGA may refuse one that is repeated. */
static void add_once(json_t *tuples, const ks_tuple_text *tuple)
{
    json_auto_t *added = ks_tuple_to_json(tuple);
    for (size_t i = 0; i < json_array_size(tuples); i++)
        if (json_equal(json_array_get(tuples, i), added))
            return;
    json_array_append(tuples, added);
}

/* Returns the tuples that a row's columns give. */
static json_t *row_tuples(const check_list *list, size_t position, const char *object)
{
    const ks_question *question = list->check->question;
    json_t *tuples = json_array();
    for (size_t i = 0; i < question->n_row_relations; i++) {
        const ks_row_relation *relation = &question->row_relations[i];
        const char *id = ids_at(list, position)[i + 1];
        g_autofree char *user = id ? ks_row_relation_user(relation, id) : NULL;
        if (user && ks_parse_user(user, &(ks_reference){0}, NULL))
            add_once(tuples,
                     &(ks_tuple_text){.user = user, .relation = relation->name, .object = object});
    }
    return tuples;
}

/* Returns NULL if there are none. */
static json_t *contextual_tuples(const check_list *list, size_t position, const char *object)
{
    const ks_remote_check *check = list->check;
    json_auto_t *tuples = row_tuples(list, position, object);
    for (size_t i = 0; i < check->n_tuples; i++) {
        const ks_tuple_text *each = &check->tuples[i];
        if (!g_str_equal(each->object, object) ||
            !ks_question_has_row_relation(check->question, each->relation))
            json_array_append_new(tuples, ks_tuple_to_json(each));
    }
    return json_array_size(tuples) ? json_pack("{sO}", "tuple_keys", tuples) : NULL;
}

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
    const ks_remote_check *check = list->check;
    const ks_question *question = check->question;
    json_t *checks = json_array();
    for (size_t i = first; i < end; i++) {
        size_t position = list->positions[i];
        g_autofree char *object = object_at(list, position);
        ks_tuple_text tuple = {
            .user = check->user, .relation = question->relation, .object = object};
        correlation_id id = correlation_id_for(position);
        json_auto_t *context = question->make_context
                                   ? question->make_context(position, question->context_data)
                                   : json_incref(check->context);
        json_array_append_new(checks, json_pack("{sosssO*so*}", "tuple_key",
                                                ks_tuple_to_json(&tuple), "correlation_id", id.text,
                                                "context", context, "contextual_tuples",
                                                contextual_tuples(list, position, object)));
    }
    json_t *request =
        json_pack("{soss*}", "checks", checks, "authorization_model_id", check->model);
    return ks_store_uncached_call(KS_OPENFGA_CALL_BATCH_CHECK, &check->store, "batch-check",
                                  request);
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
                             bool *allowed, GError **error)
{
    g_assert(size > 0);
    g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(ks_openfga_call_free);
    for (size_t first = 0; first < list->count; first += size)
        g_ptr_array_add(calls, new_batch(list, first, MIN(first + size, list->count)));

    if (!ks_openfga_client_run(client, (ks_openfga_call **)calls->pdata, calls->len,
                               list->check->deadline, error)) {
        size_t limit = find_batch_limit(calls);
        if (limit == 0 || limit >= size)
            return false;
        g_clear_error(error);
        ks_openfga_client_endpoint(client)->max_batch_size = limit;
        return check_in_batches(client, list, limit, allowed, error);
    }
    for (size_t first = 0; first < list->count; first += size)
        if (!read_batch(client, calls->pdata[first / size], list, first,
                        MIN(first + size, list->count), allowed, error))
            return false;
    return true;
}

static size_t choose_batch_size(ks_openfga_client *client, const ks_remote_check *check)
{
    size_t limit = ks_openfga_client_endpoint(client)->max_batch_size, bytes = 1;
    for (size_t i = 0; i < check->n_tuples; i++)
        bytes += strlen(check->tuples[i].user) + strlen(check->tuples[i].relation) +
                 strlen(check->tuples[i].object) + BYTES_AROUND_TUPLE;
    return CLAMP(MAX_TUPLE_BYTES / bytes, 1, limit ? limit : DEFAULT_BATCH_SIZE);
}

static bool holds_tuple(const json_t *tuples, const ks_tuple_text *tuple)
{
    for (size_t i = 0; i < json_array_size(tuples); i++) {
        ks_tuple_text other;
        if (ks_tuple_from_json(json_array_get(tuples, i), &other, NULL) &&
            ks_tuple_text_equal(&other, tuple))
            return true;
    }
    return false;
}

/* Fails if the answer to a Read has a tuple that the row's columns do not give. */
static bool check_stored(ks_openfga_client *client, const ks_openfga_call *call,
                         const check_list *list, size_t position, GError **error)
{
    json_auto_t *json = ks_openfga_client_parse(client, call, error);
    if (!json)
        return false;
    const json_t *stored = json_object_get(json, "tuples");
    if (!json_is_array(stored))
        return ks_openfga_client_reject(client, call, error);
    g_autofree char *object = object_at(list, position);
    json_auto_t *given = row_tuples(list, position, object);
    for (size_t i = 0; i < json_array_size(stored); i++) {
        ks_tuple_text tuple;
        if (!ks_tuple_from_json(json_object_get(json_array_get(stored, i), "key"), &tuple, NULL))
            return ks_openfga_client_reject(client, call, error);
        if (!holds_tuple(given, &tuple))
            return ks_permission_fail(
                error, KS_PERMISSION_ERROR_UNAVAILABLE,
                "OpenFGA stores \"%s %s %s\", which the row's columns contradict, and BatchCheck "
                "cannot leave it out; delete that tuple",
                tuple.user, tuple.relation, tuple.object);
    }
    return true;
}

/* A stored tuple can only have turned a denial into a grant, unless its relation is subtracted. */
static bool check_replaced_tuples(ks_openfga_client *client, const check_list *list,
                                  const bool *allowed, GError **error)
{
    const ks_remote_check *check = list->check;
    size_t n_relations = check->question->n_row_relations;
    g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(ks_openfga_call_free);
    g_autoptr(GArray) positions = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < list->count * n_relations; i++) {
        size_t position = list->positions[i / n_relations];
        if (!allowed[position] && !check->tuples_can_deny)
            continue;
        g_autofree char *object = object_at(list, position);
        /* A page this large cannot be filled by the row's own tuples. */
        json_t *request = json_pack("{s{ssss}si}", "tuple_key", "object", object, "relation",
                                    check->question->row_relations[i % n_relations].name,
                                    "page_size", (int)n_relations + 1);
        g_ptr_array_add(
            calls, ks_store_uncached_call(KS_OPENFGA_CALL_READ, &check->store, "read", request));
        g_array_append_val(positions, position);
    }
    if (calls->len && !ks_openfga_client_run(client, (ks_openfga_call **)calls->pdata, calls->len,
                                             check->deadline, error))
        return false;
    for (guint i = 0; i < calls->len; i++)
        if (!check_stored(client, calls->pdata[i], list, g_array_index(positions, size_t, i),
                          error))
            return false;
    return true;
}

bool ks_store_check_all(ks_openfga_client *client, const ks_remote_check *check,
                        const char *const *ids, size_t count, bool *allowed, GError **error)
{
    g_autofree size_t *positions = g_new(size_t, count);
    check_list list = {check, ids, positions, 0};
    for (size_t i = 0; i < count; i++) {
        const char *id = ids_at(&list, i)[0];
        allowed[i] = false;
        if (id && ks_is_object_id(ks_slice_of(check->question->type), ks_slice_of(id)))
            positions[list.count++] = i;
    }
    return check_in_batches(client, &list, choose_batch_size(client, check), allowed, error) &&
           check_replaced_tuples(client, &list, allowed, error);
}
