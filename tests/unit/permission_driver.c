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
    permissions = ks_permissions_open(&config, error);
    return json_true();
}

static ks_permission_session *session_for(const json_t *request, GError **error)
{
    int64_t now = g_get_monotonic_time();
    return ks_permission_session_new(permissions, text(request, "user"),
                                     json_object_get(request, "context"), now,
                                     now + duration(request, "deadline", 30), error);
}

static json_t *check(json_t *request, GError **error)
{
    const json_t *list = json_object_get(request, "ids");
    size_t count = json_array_size(list);
    g_autofree const char **ids = g_new(const char *, count);
    g_autofree bool *allowed = g_new(bool, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = json_string_value(json_array_get(list, i));
    g_autoptr(ks_permission_session) session = session_for(request, error);
    if (!session ||
        !ks_permission_session_check(session, text(request, "type"), text(request, "relation"), ids,
                                     count, allowed, error))
        return NULL;
    json_t *kept = json_array();
    for (size_t i = 0; i < count; i++)
        if (allowed[i])
            json_array_append_new(kept, json_string(ids[i]));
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

static json_t *candidates(json_t *request, GError **error)
{
    g_autoptr(ks_permission_session) session = session_for(request, error);
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    if (!session ||
        !ks_permission_session_candidates(session, text(request, "type"), text(request, "relation"),
                                          number(request, "cap", 1e6), ids))
        return json_null();
    json_t *list = json_array();
    for (guint i = 0; i < ids->len; i++)
        json_array_append_new(list, json_string(ids->pdata[i]));
    return list;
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
        {"configure", configure}, {"open", open_permissions}, {"check", check},
        {"crowd", crowd},         {"candidates", candidates}, {"arrival", arrival},
        {"ask_once", ask_once},   {"ready", ready},           {"stats", stats},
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
    for (json_t *request; (request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL));) {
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
