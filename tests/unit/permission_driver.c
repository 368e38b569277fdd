/*
 * The permission API for tests/permission: each line of input is a JSON request, and each line of
 * output its answer, or {"error": CODE, "message": TEXT}.
 */
#include <pthread.h>
#include <stdio.h>

#include "api/permission/index/graph_internal.h"
#include "api/permission/session.h"

static json_t *settings; /* owns the strings of `config` */
static ks_openfga_config config;
static ks_permissions *permissions;

static const char *text(const json_t *request, const char *key)
{
    return json_string_value(json_object_get(request, key));
}

static double number(const json_t *request, const char *key, double fallback)
{
    const json_t *value = json_object_get(request, key);
    return value ? json_number_value(value) : fallback;
}

static int64_t duration(const json_t *request, const char *key, double fallback)
{
    return number(request, key, fallback) * G_USEC_PER_SEC;
}

static json_t *configure(json_t *request, GError **error G_GNUC_UNUSED)
{
    g_clear_pointer(&permissions, ks_permissions_close);
    json_decref(settings);
    settings = json_incref(request);
    config = (ks_openfga_config){
        .url = text(request, "url"),
        .store = text(request, "store"),
        .model = text(request, "model"),
        .api_key = text(request, "api_key"),
        .ca_file = text(request, "ca_file"),
        .datastore = text(request, "datastore"),
        .client_id = text(request, "client_id"),
        .client_secret = text(request, "client_secret"),
        .token_url = text(request, "token_url"),
        .audience = text(request, "audience"),
        .model_file = text(request, "model_file"),
        .tuples_file = text(request, "tuples_file"),
        .timeout = duration(request, "timeout", 30),
        .max_staleness = duration(request, "max_staleness", 0),
        .overlap = duration(request, "overlap", 5),
        .reconcile_interval = duration(request, "reconcile_interval", 600),
        .max_tuples = number(request, "max_tuples", 1e7),
        .arrival_memory = duration(request, "arrival_memory", 10),
    };
    return json_true();
}

static json_t *open_permissions(json_t *request, GError **error)
{
    configure(request, error);
    permissions = ks_permissions_open(&config, NULL, error);
    return json_true();
}

/* The array has room for `contextual_tuples`, and must outlive the session. */
static ks_tuple_text *room_for_tuples(const json_t *request)
{
    return g_new(ks_tuple_text, json_array_size(json_object_get(request, "contextual_tuples")));
}

static ks_permission_session *session_for(const json_t *request, ks_tuple_text *tuples,
                                          GError **error)
{
    const json_t *list = json_object_get(request, "contextual_tuples");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!ks_tuple_from_json(json_array_get(list, i), &tuples[i], error))
            return NULL;
    int64_t now = g_get_monotonic_time();
    ks_permission_request opening = {.permissions = permissions,
                                     .user = text(request, "user"),
                                     .context = json_object_get(request, "context"),
                                     .tuples = tuples,
                                     .n_tuples = json_array_size(list),
                                     .arrived = now,
                                     .deadline = now + duration(request, "deadline", 30)};
    return ks_permission_session_new(&opening, error);
}

static ks_question question_for(const json_t *request)
{
    const json_t *list = json_object_get(request, "row_relations");
    ks_question question = {.type = text(request, "type"),
                            .relation = text(request, "relation"),
                            .n_row_relations = json_array_size(list)};
    for (size_t i = 0; i < question.n_row_relations; i++) {
        const json_t *each = json_array_get(list, i);
        question.row_relations[i] =
            (ks_row_relation){text(each, "name"), text(each, "user_type"),
                              text(each, "user_relation"), text(each, "constant_id")};
    }
    return question;
}

/* With `row_relations`, `ids` holds the ids of one row after another. */
static json_t *check(json_t *request, GError **error)
{
    const json_t *list = json_object_get(request, "ids");
    ks_question question = question_for(request);
    size_t width = 1 + question.n_row_relations, count = json_array_size(list) / width;
    g_autofree const char **ids = g_new(const char *, count *width);
    g_autofree bool *allowed = g_new(bool, count);
    for (size_t i = 0; i < count * width; i++)
        ids[i] = json_string_value(json_array_get(list, i));
    g_autofree ks_tuple_text *tuples = room_for_tuples(request);
    g_autoptr(ks_permission_session) session = session_for(request, tuples, error);
    if (!session || !ks_permission_session_check(session, &question, ids, count, allowed, error))
        return NULL;
    json_t *kept = json_array();
    for (size_t i = 0; i < count; i++)
        if (allowed[i])
            json_array_append(kept, json_array_get(list, i * width));
    return json_pack("{sosb}", "allowed", kept, "remote", ks_permission_session_is_remote(session));
}

static void *check_repeatedly(void *request)
{
    json_t *answers = json_array();
    for (int i = 0; i < number(request, "rounds", 1); i++) {
        json_t *answer = check(request, NULL);
        json_array_append_new(answers, answer ? answer : json_null());
    }
    return answers;
}

static json_t *crowd(json_t *request, GError **error G_GNUC_UNUSED)
{
    pthread_t threads[16];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        if (pthread_create(&threads[i], NULL, check_repeatedly, request) != 0)
            g_error("cannot start a thread");
    json_t *all = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        void *answers;
        pthread_join(threads[i], &answers);
        json_array_extend(all, answers);
        json_decref(answers);
    }
    return all;
}

/* Gives one array for each id of a row, or else "too many" or "unlistable". */
static json_t *row_candidates(json_t *request, GError **error)
{
    g_autofree ks_tuple_text *tuples = room_for_tuples(request);
    g_autoptr(ks_permission_session) session = session_for(request, tuples, error);
    if (!session)
        return json_null();
    ks_question question = question_for(request);
    g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    while (arrays->len <= question.n_row_relations)
        g_ptr_array_add(arrays, g_ptr_array_new());
    GPtrArray **ids = (GPtrArray **)arrays->pdata;
    ks_listing listing =
        ks_permission_session_candidates(session, &question, number(request, "cap", 1e6), ids);
    if (listing != KS_LISTED)
        return json_string(listing == KS_TOO_MANY ? "too many" : "unlistable");
    json_t *lists = json_array();
    for (guint i = 0; i < arrays->len; i++) {
        json_array_append_new(lists, json_array());
        for (guint j = 0; j < ids[i]->len; j++)
            json_array_append_new(json_array_get(lists, i), json_string(ids[i]->pdata[j]));
    }
    return lists;
}

static json_t *candidates(json_t *request, GError **error)
{
    json_auto_t *lists = row_candidates(request, error);
    return json_is_array(lists) ? json_incref(json_array_get(lists, 0)) : json_null();
}

static json_t *explain(json_t *request, GError **error)
{
    g_autofree ks_tuple_text *tuples = room_for_tuples(request);
    g_autoptr(ks_permission_session) session = session_for(request, tuples, error);
    ks_question question = question_for(request);
    const char *ids[KS_MAX_ROW_IDS];
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
        ids[i] = json_string_value(json_array_get(json_object_get(request, "ids"), i));
    g_autoptr(GString) reasons = g_string_new(NULL);
    if (session)
        ks_permission_session_explain(session, &question, ids, reasons, error);
    return json_string(reasons->str);
}

static json_t *arrival(json_t *request, GError **error)
{
    int64_t now = g_get_monotonic_time();
    g_autoptr(ks_graph) graph = ks_permissions_pin(permissions, now, INT64_MAX, NULL, error);
    ks_tuple_text words;
    ks_tuple tuple;
    if (!graph || !ks_tuple_from_json(request, &words, error) ||
        !ks_graph_find_tuple(graph, &words, &tuple))
        return json_null();
    return json_integer(ks_graph_arrival(graph, &tuple));
}

static json_t *ask_once(json_t *request, GError **error)
{
    return json_boolean(ks_permissions_ask_once(&config, text(request, "user"),
                                                text(request, "relation"), text(request, "object"),
                                                json_object_get(request, "context"),
                                                error) == KS_ALLOWED);
}

static json_t *ready(json_t *request, GError **error)
{
    return json_boolean(
        ks_permissions_ready(permissions, json_is_true(json_object_get(request, "index")), error));
}

static json_t *stats(json_t *request G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    ks_permissions_statistics now = ks_permissions_stats(permissions);
    json_t *answer = json_pack("{sIsIsI}", "tuples", (json_int_t)now.tuples, "failures",
                               (json_int_t)now.failures, "repairs", (json_int_t)now.repairs);
    for (size_t kind = 0; kind < KS_OPENFGA_CALL_KINDS; kind++)
        json_object_set_new(answer, ks_openfga_call_name(kind), json_integer(now.calls[kind]));
    return answer;
}

static json_t *answer(json_t *request)
{
    static const struct {
        const char *name;
        json_t *(*run)(json_t *request, GError **error);
    } commands[] = {
        {"configure", configure},   {"open", open_permissions},
        {"check", check},           {"crowd", crowd},
        {"candidates", candidates}, {"arrival", arrival},
        {"ask_once", ask_once},     {"ready", ready},
        {"stats", stats},           {"row_candidates", row_candidates},
        {"explain", explain},
    };
    static const char *const codes[] = {
        [KS_PERMISSION_ERROR_INVALID] = "invalid",
        [KS_PERMISSION_ERROR_UNAVAILABLE] = "unavailable",
        [KS_PERMISSION_ERROR_NO_INDEX] = "no_index",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_strcmp0(text(request, "do"), commands[i].name) != 0)
            continue;
        g_autoptr(GError) error = NULL;
        json_auto_t *result = commands[i].run(request, &error);
        if (!error)
            return json_pack("{sO}", "result", result);
        g_autofree char *message = g_utf8_make_valid(error->message, -1);
        return json_pack("{ssss}", "error", codes[error->code], "message", message);
    }
    return json_pack("{ssss}", "error", "usage", "message", "no such command");
}

int main(void)
{
    for (json_t *request;
         (request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, NULL));) {
        json_auto_t *reply = answer(request);
        json_dumpf(reply, stdout, JSON_COMPACT);
        putchar('\n');
        fflush(stdout);
        json_decref(request);
    }
    ks_permissions_close(permissions);
    json_decref(settings);
    return 0;
}
