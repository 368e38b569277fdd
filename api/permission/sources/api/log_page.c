#include "api/permission/sources/api/log_page.h"

#include <string.h>

#include "api/permission/sources/timestamp.h"

enum { QUICK_ANSWER_ATTEMPTS = 5 };

void ks_logged_change_free(void *change)
{
    if (!change)
        return;
    ks_tuple_text *tuple = ((ks_logged_change *)change)->tuple;
    json_decref(tuple->condition);
    g_free(tuple);
    g_free(change);
}

void ks_log_page_clear(ks_log_page *page)
{
    g_clear_pointer(&page->changes, g_ptr_array_unref);
    g_clear_pointer(&page->next, g_free);
}

static char *position_of(const char *parameter, const char *value)
{
    g_autofree char *escaped = g_uri_escape_string(value, NULL, false);
    return g_strconcat(parameter, "=", escaped, NULL);
}

char *ks_log_position_at(int64_t time)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(MAX(time, 0) / G_USEC_PER_SEC);
    g_autofree char *text = g_date_time_format_iso8601(moment);
    return position_of("start_time", text);
}

ks_openfga_call *ks_log_call(const ks_log_reader *reader, const char *position, unsigned size)
{
    return ks_openfga_call_new(KS_OPENFGA_CALL_CHANGES, NULL, "/stores/%s/changes?page_size=%u&%s",
                               reader->store.text, size, position);
}

static ks_logged_change *parse_change(const json_t *json)
{
    const char *operation = json_string_value(json_object_get(json, "operation"));
    bool is_write = g_strcmp0(operation, "TUPLE_OPERATION_WRITE") == 0;
    int64_t timestamp;
    ks_tuple_text tuple;
    if ((!is_write && g_strcmp0(operation, "TUPLE_OPERATION_DELETE") != 0) ||
        !ks_timestamp_parse(json_string_value(json_object_get(json, "timestamp")), &timestamp) ||
        !ks_tuple_from_json(json_object_get(json, "tuple_key"), &tuple, NULL))
        return NULL;
    ks_logged_change *change = g_new(ks_logged_change, 1);
    *change = (ks_logged_change){ks_tuple_text_copy(&tuple), is_write, timestamp};
    change->tuple->condition = is_write ? json_incref(tuple.condition) : NULL;
    return change;
}

bool ks_log_page_parse(const ks_log_reader *reader, const ks_openfga_call *call, unsigned size,
                       ks_log_page *page, GError **error)
{
    page->changes = g_ptr_array_new_with_free_func(ks_logged_change_free);
    json_auto_t *json = ks_openfga_client_parse(reader->client, call, error);
    if (!json)
        return false;
    const json_t *changes = json_object_get(json, "changes");
    const char *token = json_string_value(json_object_get(json, "continuation_token"));
    size_t count = json_array_size(changes);
    if (!json_is_array(changes) || count > size || (count && (!token || !*token)))
        return ks_openfga_client_reject(reader->client, call, error);
    for (size_t i = 0; i < count; i++) {
        ks_logged_change *change = parse_change(json_array_get(changes, i));
        if (!change)
            return ks_openfga_client_reject(reader->client, call, error);
        g_ptr_array_add(page->changes, change);
    }
    page->next = count ? position_of("continuation_token", token) : NULL;
    /* A page that leads back to its own start would be read for ever. */
    return !page->next || !g_str_has_suffix(call->path, page->next) ||
           ks_openfga_client_reject(reader->client, call, error);
}

/* Here an empty answer is taken at its word. */
static bool shows_change(const ks_log_reader *reader, int64_t time, bool *has_change,
                         GError **error)
{
    g_autofree char *position = ks_log_position_at(time);
    g_autoptr(ks_openfga_call) call = ks_log_call(reader, position, 1);
    g_auto(ks_log_page) page = {0};
    if (!ks_openfga_client_run(reader->client, &call, 1, KS_NO_DEADLINE, error) ||
        !ks_log_page_parse(reader, call, 1, &page, error))
        return false;
    *has_change = page.changes->len > 0;
    return true;
}

bool ks_log_has_changes_since(const ks_log_reader *reader, int64_t time, bool *has_changes,
                              GError **error)
{
    for (int attempt = 0; attempt < QUICK_ANSWER_ATTEMPTS; attempt++) {
        int64_t began = g_get_monotonic_time();
        if (!ks_store_find(reader->client, reader->store.text, &(ks_ulid){0}, error))
            return false;
        int64_t asked = g_get_monotonic_time(), round_trip = asked - began;
        if (!shows_change(reader, time, has_changes, error))
            return false;
        if (*has_changes || g_get_monotonic_time() - asked < round_trip + KS_LOG_QUICK_ANSWER)
            return true;
    }
    return ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE,
                              "OpenFGA's change log answers slowly and with no changes, "
                              "as it does when its database fails");
}

/* The log cannot be read backward, so this searches by time. A false empty answer does no harm. */
bool ks_log_find_start(const ks_log_reader *reader, int64_t latest, int64_t *time, GError **error)
{
    int64_t early = latest, late = latest;
    bool has_change = false;
    for (int64_t stride = G_USEC_PER_SEC;; stride *= 16) {
        if (!shows_change(reader, early, &has_change, error))
            return false;
        if (has_change || early == 0)
            break;
        late = early;
        early = MAX(late - stride, 0);
    }
    while (has_change && late - early > G_USEC_PER_SEC) {
        int64_t middle = early + (late - early) / 2;
        bool is_before_end;
        if (!shows_change(reader, middle, &is_before_end, error))
            return false;
        *(is_before_end ? &early : &late) = middle;
    }
    *time = early;
    return true;
}

/* A server that knows start_time refuses one that is no time, and an older server ignores it. */
bool ks_log_check_version(const ks_log_reader *reader, int64_t *server_time, GError **error)
{
    g_autoptr(ks_openfga_call) call = ks_log_call(reader, "start_time=version-check", 1);
    call->expects_refusal = true;
    if (!ks_openfga_client_run(reader->client, &call, 1, KS_NO_DEADLINE, error))
        return false;
    *server_time = ks_server_time(call);
    g_auto(ks_log_page) page = {0};
    return call->status == 400 ||
           (ks_log_page_parse(reader, call, 1, &page, error) &&
            ks_permission_fail(
                error, KS_PERMISSION_ERROR_UNAVAILABLE,
                "OpenFGA ignores start_time, so it is older than 1.8.0; upgrade it"));
}
