#include "api/permission/openfga/changelog.h"

enum { MAX_BACKLOG = 500000 }; /* changes; beyond it, loading afresh takes less memory */

/* A place from which the log can be read. Marks are at most a page apart, and one is at the end. */
typedef struct {
    char *query;
    size_t position;   /* the number of the window's changes before it */
    int64_t passed;    /* a time by which all of those had been given their places */
    GString *response; /* to the last read from here, if any */
} mark;

struct ks_changelog {
    ks_ulid store;
    int64_t overlap;
    int64_t verified;   /* when the last successful read began */
    GPtrArray *changes; /* the window */
    GPtrArray *marks;   /* by position; the first is where the window starts */
};

static void free_change(gpointer change)
{
    if (change)
        g_free(((ks_change *)change)->tuple);
    g_free(change);
}

static void free_mark(gpointer data)
{
    mark *old = data;
    g_free(old->query);
    g_string_free(old->response, true);
    g_free(old);
}

static mark *new_mark(const char *parameter, const char *value, size_t position)
{
    g_autofree char *escaped = g_uri_escape_string(value, NULL, false);
    mark *fresh = g_new(mark, 1);
    *fresh = (mark){g_strconcat(parameter, "=", escaped, NULL), position, g_get_monotonic_time(),
                    g_string_new(NULL)};
    return fresh;
}

ks_changelog *ks_changelog_new(const ks_ulid *store, int64_t since, int64_t overlap)
{
    ks_changelog *log = g_new(ks_changelog, 1);
    *log = (ks_changelog){
        .store = *store,
        .overlap = overlap,
        .changes = g_ptr_array_new_with_free_func(free_change),
        .marks = g_ptr_array_new_with_free_func(free_mark),
    };
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(since);
    g_autofree char *text = g_date_time_format_iso8601(time);
    g_ptr_array_add(log->marks, new_mark("start_time", text, 0));
    return log;
}

void ks_changelog_free(ks_changelog *log)
{
    g_ptr_array_unref(log->changes);
    g_ptr_array_unref(log->marks);
    g_free(log);
}

static mark *mark_at(const GPtrArray *marks, size_t i)
{
    return marks->pdata[i];
}

static ks_change *change_at(const GPtrArray *changes, size_t i)
{
    return changes->pdata[i];
}

/* Drops the start of the window, where a read has found all that can still have committed. */
static void settle(ks_changelog *log)
{
    guint start = log->marks->len - 1;
    while (start > 0 && mark_at(log->marks, start)->passed + log->overlap > log->verified)
        start--;
    if (start == 0)
        return;
    size_t dropped = mark_at(log->marks, start)->position;
    g_ptr_array_remove_range(log->marks, 0, start);
    g_ptr_array_remove_range(log->changes, 0, dropped);
    for (guint i = 0; i < log->marks->len; i++)
        mark_at(log->marks, i)->position -= dropped;
}

static ks_change *parse_change(const json_t *json)
{
    const char *operation = json_string_value(json_object_get(json, "operation"));
    const char *timestamp = json_string_value(json_object_get(json, "timestamp"));
    bool written = g_strcmp0(operation, "TUPLE_OPERATION_WRITE") == 0;
    g_autoptr(GDateTime) time = timestamp ? g_date_time_new_from_iso8601(timestamp, NULL) : NULL;
    ks_tuple_text tuple;
    if (!time || (!written && g_strcmp0(operation, "TUPLE_OPERATION_DELETE") != 0) ||
        !ks_tuple_from_json(json_object_get(json, "tuple_key"), &tuple, NULL))
        return NULL;
    ks_change *change = g_new(ks_change, 1);
    *change = (ks_change){
        .tuple = ks_tuple_text_copy(&tuple),
        .present = written && !tuple.conditional,
        .timestamp = g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time),
    };
    return change;
}

static bool same_change(const ks_change *a, const ks_change *b)
{
    return a->timestamp == b->timestamp && a->present == b->present &&
           ks_tuple_text_equal(a->tuple, b->tuple);
}

static ks_openfga_call *call_from(const ks_changelog *log, const mark *start)
{
    return ks_openfga_call_new(KS_OPENFGA_CALL_CHANGES, NULL, "/stores/%s/changes?page_size=%d&%s",
                               log->store.text, KS_PAGE_SIZE, start->query);
}

/* Consecutive pages, which begin at position `base` of the window. */
typedef struct {
    size_t base;
    GPtrArray *changes;
    GPtrArray *marks; /* the end of each page */
} stretch;

/* Appends the page that `call` fetched from `start`. */
static bool add_page(stretch *pages, ks_openfga_client *client, const ks_openfga_call *call,
                     const mark *start, GError **error)
{
    json_auto_t *json = ks_openfga_client_parse(client, call, error);
    if (!json)
        return false;
    const json_t *changes = json_object_get(json, "changes");
    const char *token = json_string_value(json_object_get(json, "continuation_token"));
    size_t count = json_array_size(changes);
    if (!json_is_array(changes) || count > KS_PAGE_SIZE || (count && (!token || !*token)))
        return ks_openfga_client_reject(client, call, error);
    for (size_t i = 0; i < count; i++) {
        ks_change *change = parse_change(json_array_get(changes, i));
        if (!change)
            return ks_openfga_client_reject(client, call, error);
        g_ptr_array_add(pages->changes, change);
    }
    if (count == 0)
        return true;
    mark *end = new_mark("continuation_token", token, pages->base + pages->changes->len);
    g_ptr_array_add(pages->marks, end);
    return !g_str_equal(end->query, start->query) || ks_openfga_client_reject(client, call, error);
}

static void keep_response(mark *start, const ks_openfga_call *call)
{
    g_string_assign(start->response, call->response->str);
}

static bool read_to_end(const ks_changelog *log, stretch *pages, ks_openfga_client *client,
                        GError **error)
{
    while (pages->marks->len && pages->changes->len == pages->marks->len * KS_PAGE_SIZE) {
        if (pages->changes->len > MAX_BACKLOG)
            return ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID,
                                      "the index is over %d changes behind", MAX_BACKLOG);
        guint before = pages->marks->len;
        mark *start = mark_at(pages->marks, before - 1);
        g_autoptr(ks_openfga_call) call = call_from(log, start);
        if (!ks_openfga_client_run(client, &call, 1, KS_NO_DEADLINE, error) ||
            !add_page(pages, client, call, start, error))
            return false;
        keep_response(start, call);
        if (pages->marks->len == before)
            break;
    }
    return true;
}

/* The position up to which the pages and the window agree. */
static size_t agreement(const ks_changelog *log, const stretch *pages)
{
    size_t i = 0;
    while (i < pages->changes->len && pages->base + i < log->changes->len &&
           same_change(change_at(pages->changes, i), change_at(log->changes, pages->base + i)))
        i++;
    return pages->base + i;
}

/*
 * A backlog need not be reread for the whole overlap: a change is older than the newest by the
 * difference of their timestamps, which some databases round to seconds.
 */
static void backdate(const stretch *pages)
{
    for (guint i = 0; i + 1 < pages->marks->len; i++) {
        mark *end = mark_at(pages->marks, i);
        int64_t age = change_at(pages->changes, pages->changes->len - 1)->timestamp -
                      change_at(pages->changes, end->position - pages->base - 1)->timestamp;
        end->passed = MIN(end->passed, g_get_monotonic_time() - age + G_USEC_PER_SEC);
    }
}

static void merge_marks(ks_changelog *log, stretch *pages, size_t agreed)
{
    while (mark_at(log->marks, log->marks->len - 1)->position > agreed)
        g_ptr_array_remove_index(log->marks, log->marks->len - 1);
    backdate(pages);
    while (pages->marks->len) {
        mark *end = g_ptr_array_steal_index(pages->marks, 0);
        guint at = log->marks->len;
        while (mark_at(log->marks, at - 1)->position > end->position)
            at--;
        if (mark_at(log->marks, at - 1)->position == end->position)
            free_mark(end);
        else
            g_ptr_array_insert(log->marks, at, end);
    }
}

/* Makes the pages the end of the window. What they hold beyond the old end's changes is fresh. */
static bool merge(ks_changelog *log, stretch *pages, GPtrArray *fresh, GError **error)
{
    size_t known = pages->base;
    for (guint i = 0; i < pages->changes->len; i++) {
        ks_change *change = change_at(pages->changes, i);
        change->late = known < log->changes->len;
        if (change->late && same_change(change, change_at(log->changes, known)))
            known++;
        else
            g_ptr_array_add(fresh, change);
    }
    if (known < log->changes->len) {
        g_ptr_array_set_size(fresh, 0);
        return ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID,
                                  "changes have vanished from OpenFGA's log");
    }
    merge_marks(log, pages, agreement(log, pages));
    g_ptr_array_set_size(log->changes, pages->base);
    for (guint i = 0; i < pages->changes->len; i++)
        g_ptr_array_add(log->changes, g_steal_pointer(&pages->changes->pdata[i]));
    return true;
}

/* Takes in the answer from one mark, and if it brings news, all of the log after it. */
static bool examine(ks_changelog *log, ks_openfga_client *client, mark *start,
                    const ks_openfga_call *call, GPtrArray *fresh, GError **error)
{
    if (start->response->len && g_string_equal(start->response, call->response))
        return true;
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(free_change);
    g_autoptr(GPtrArray) marks = g_ptr_array_new_with_free_func(free_mark);
    stretch pages = {start->position, changes, marks};
    if (!add_page(&pages, client, call, start, error))
        return false;
    bool known = agreement(log, &pages) == start->position + KS_PAGE_SIZE;
    if (!known && !(read_to_end(log, &pages, client, error) && merge(log, &pages, fresh, error)))
        return false;
    keep_response(start, call);
    return true;
}

/* The fewest marks whose pages cover the window and what follows it. */
static GPtrArray *choose_starts(const ks_changelog *log)
{
    GPtrArray *starts = g_ptr_array_new();
    for (guint i = 0;;) {
        g_ptr_array_add(starts, mark_at(log->marks, i));
        size_t reach = mark_at(log->marks, i)->position + KS_PAGE_SIZE;
        if (reach > log->changes->len)
            return starts;
        do
            i++;
        while (i + 1 < log->marks->len && mark_at(log->marks, i + 1)->position <= reach);
    }
}

bool ks_changelog_read(ks_changelog *log, ks_openfga_client *client, GPtrArray *fresh,
                       GError **error)
{
    settle(log);
    int64_t began = g_get_monotonic_time();
    g_autoptr(GPtrArray) starts = choose_starts(log);
    g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(ks_openfga_call_free);
    for (guint i = 0; i < starts->len; i++)
        g_ptr_array_add(calls, call_from(log, mark_at(starts, i)));
    if (!ks_openfga_client_run(client, (ks_openfga_call **)calls->pdata, calls->len, KS_NO_DEADLINE,
                               error)) {
        /* If the very first read is refused, starting again will not help. */
        if (error && !log->verified)
            (*error)->code = KS_PERMISSION_ERROR_UNAVAILABLE;
        return false;
    }
    for (guint i = 0, before = fresh->len; i < calls->len && fresh->len == before; i++)
        if (!examine(log, client, mark_at(starts, i), calls->pdata[i], fresh, error))
            return false;
    log->verified = began;
    return true;
}

void ks_changelog_find_repeated(const ks_changelog *log, GHashTable *tuples, GPtrArray *repeated)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(ks_tuple_text_hash, ks_tuple_text_equal);
    for (guint i = 0; i < log->changes->len; i++) {
        ks_tuple_text *tuple = change_at(log->changes, i)->tuple;
        if (!g_hash_table_contains(tuples, tuple))
            continue;
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, tuple)) + 1;
        g_hash_table_insert(counts, tuple, GUINT_TO_POINTER(count));
        if (count == 2)
            g_ptr_array_add(repeated, tuple);
    }
}
