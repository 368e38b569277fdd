#include "api/permission/sources/api/changelog.h"

/* Known changes that are absent from quick answers for this long have really been deleted. */
enum { ABSENCE_TIMEOUT = 10 * G_USEC_PER_SEC };

/* A place from which the log can be read. Marks are at most a page apart, and one is at the end. */
typedef struct {
    char *position;
    size_t offset;     /* This many of the window's changes come before it. */
    int64_t passed_at; /* By this time, all of those had been given their places. */
    GString *response; /* It is kept so that an unchanged page need not be parsed again. */
} mark;

struct ks_changelog {
    ks_log_reader reader;
    int64_t overlap;
    unsigned page_size;
    int64_t verified_at;  /* This is when the last successful read began. */
    int64_t absent_since; /* It is 0 unless the latest answers have lacked known changes. */
    GPtrArray *changes;   /* These are the window. */
    GPtrArray *marks;     /* They are in order, and the first is where the window starts. */
};

/* Consecutive pages, which begin at the offset `base` of the window. */
typedef struct {
    size_t base;
    GPtrArray *changes;
    GPtrArray *marks; /* There is one for the end of each page. */
} page_run;

static mark *mark_new(const char *position, size_t offset)
{
    mark *added = g_new(mark, 1);
    *added = (mark){g_strdup(position), offset, g_get_monotonic_time(), g_string_new(NULL)};
    return added;
}

static void mark_free(void *data)
{
    mark *old = data;
    g_free(old->position);
    g_string_free(old->response, true);
    g_free(old);
}

static mark *mark_at(const GPtrArray *marks, size_t i)
{
    return marks->pdata[i];
}

static mark *last_mark(const GPtrArray *marks)
{
    return mark_at(marks, marks->len - 1);
}

static const ks_logged_change *change_at(const GPtrArray *changes, size_t i)
{
    return changes->pdata[i];
}

static page_run page_run_new(size_t base)
{
    return (page_run){base, g_ptr_array_new_with_free_func(ks_logged_change_free),
                      g_ptr_array_new_with_free_func(mark_free)};
}

static void page_run_clear(page_run *run)
{
    g_ptr_array_unref(run->changes);
    g_ptr_array_unref(run->marks);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(page_run, page_run_clear)

ks_changelog *ks_changelog_new(const ks_log_reader *reader, int64_t start, int64_t overlap)
{
    ks_changelog *log = g_new(ks_changelog, 1);
    *log = (ks_changelog){
        .reader = *reader,
        .overlap = overlap,
        .page_size = KS_OPENFGA_PAGE_SIZE,
        .changes = g_ptr_array_new_with_free_func(ks_logged_change_free),
        .marks = g_ptr_array_new_with_free_func(mark_free),
    };
    g_autofree char *position = ks_log_position_at(start);
    g_ptr_array_add(log->marks, mark_new(position, 0));
    return log;
}

void ks_changelog_free(ks_changelog *log)
{
    g_ptr_array_unref(log->changes);
    g_ptr_array_unref(log->marks);
    g_free(log);
}

int64_t ks_changelog_newest_timestamp(const ks_changelog *log)
{
    return log->changes->len ? change_at(log->changes, log->changes->len - 1)->timestamp : 0;
}

/* Whether a read has found everything that can still commit before the mark. */
static bool is_settled(const ks_changelog *log, const mark *m)
{
    return m->passed_at + log->overlap <= log->verified_at;
}

static void drop_settled(ks_changelog *log)
{
    guint first = log->marks->len - 1;
    while (first > 0 && (mark_at(log->marks, first)->offset == log->changes->len ||
                         !is_settled(log, mark_at(log->marks, first))))
        first--;
    if (first == 0)
        return;
    size_t dropped = mark_at(log->marks, first)->offset;
    g_ptr_array_remove_range(log->marks, 0, first);
    g_ptr_array_remove_range(log->changes, 0, dropped);
    for (guint i = 0; i < log->marks->len; i++)
        mark_at(log->marks, i)->offset -= dropped;
}

static bool same_change(const ks_logged_change *a, const ks_logged_change *b)
{
    const json_t *x = a->tuple->condition, *y = b->tuple->condition;
    return a->timestamp == b->timestamp && a->present == b->present &&
           ks_tuple_text_equal(a->tuple, b->tuple) && (x == y || json_equal(x, y));
}

/* The offset up to which the pages and the window agree. */
static size_t agreed_offset(const ks_changelog *log, const page_run *run)
{
    size_t i = 0;
    while (i < run->changes->len && run->base + i < log->changes->len &&
           same_change(change_at(run->changes, i), change_at(log->changes, run->base + i)))
        i++;
    return run->base + i;
}

/* Appends the page that `call` fetched, and sets `count` to the number of its changes. */
static bool add_page(const ks_changelog *log, page_run *run, const ks_openfga_call *call,
                     size_t *count, GError **error)
{
    g_auto(ks_log_page) page = {0};
    if (!ks_log_page_parse(&log->reader, call, log->page_size, &page, error))
        return false;
    *count = page.changes->len;
    g_ptr_array_extend_and_steal(run->changes, g_steal_pointer(&page.changes));
    if (*count)
        g_ptr_array_add(run->marks, mark_new(page.next, run->base + run->changes->len));
    return true;
}

static bool fetch_page(const ks_changelog *log, page_run *run, mark *from, unsigned size,
                       size_t *count, GError **error)
{
    g_autoptr(ks_openfga_call) call = ks_log_call(&log->reader, from->position, size);
    if (!ks_openfga_client_run(log->reader.client, &call, 1, KS_NO_DEADLINE, error) ||
        !add_page(log, run, call, count, error))
        return false;
    if (*count == log->page_size)
        g_string_assign(from->response, call->response->str);
    return true;
}

static bool fail_absent(GError **error)
{
    return ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE,
                              "OpenFGA's change log lacks changes that it had before, "
                              "as it does when its database fails");
}

/* Replaces the last page by its first half, so that the page after it cannot be empty. */
static bool halve_last_page(const ks_changelog *log, page_run *run, mark *start, GError **error)
{
    g_ptr_array_remove_index(run->marks, run->marks->len - 1);
    mark *from = run->marks->len ? last_mark(run->marks) : start;
    g_ptr_array_set_size(run->changes, from->offset - run->base);
    size_t count;
    return fetch_page(log, run, from, log->page_size / 2, &count, error) &&
           (count > 0 || fail_absent(error));
}

/* Goes on after a full page, until a page is neither full nor empty. */
static bool read_to_end(const ks_changelog *log, page_run *run, mark *start, GError **error)
{
    for (bool is_halved = false;;) {
        if (run->changes->len > KS_MAX_BACKLOG)
            return ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID,
                                      "the index is over %d changes behind", KS_MAX_BACKLOG);
        size_t count;
        if (!fetch_page(log, run, last_mark(run->marks), log->page_size, &count, error))
            return false;
        if (count > 0 && count < log->page_size)
            return true;
        if (count == 0 && is_halved)
            return fail_absent(error);
        is_halved = count == 0;
        if (is_halved && !halve_last_page(log, run, start, error))
            return false;
    }
}

/*
 * A backlog need not be read again for the whole overlap. A change is older than the newest one by
 * the difference of their timestamps, which some databases round to seconds.
 */
static void backdate(const page_run *run)
{
    int64_t newest = change_at(run->changes, run->changes->len - 1)->timestamp;
    for (guint i = 0; i + 1 < run->marks->len; i++) {
        mark *end = mark_at(run->marks, i);
        int64_t age = newest - change_at(run->changes, end->offset - run->base - 1)->timestamp;
        end->passed_at = MIN(end->passed_at, g_get_monotonic_time() - age + G_USEC_PER_SEC);
    }
}

/* Takes `added`. A mark that is already at that offset stays, because it was passed earlier. */
static void insert_mark(ks_changelog *log, mark *added)
{
    guint at = log->marks->len;
    while (mark_at(log->marks, at - 1)->offset > added->offset)
        at--;
    if (mark_at(log->marks, at - 1)->offset == added->offset)
        mark_free(added);
    else
        g_ptr_array_insert(log->marks, at, added);
}

/* Makes the pages the end of the window, and appends those of their changes that are new. */
static bool merge(ks_changelog *log, page_run *run, GArray *new_changes, GError **error)
{
    size_t known = run->base;
    for (guint i = 0; i < run->changes->len; i++) {
        const ks_logged_change *change = change_at(run->changes, i);
        bool is_late = known < log->changes->len;
        if (is_late && same_change(change, change_at(log->changes, known)))
            known++;
        else
            g_array_append_vals(
                new_changes,
                &(ks_change){change->tuple, change->present, .is_order_unknown = is_late}, 1);
    }
    if (known < log->changes->len)
        return ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID,
                                  "changes have been deleted from OpenFGA's log");

    size_t agreed = agreed_offset(log, run);
    while (last_mark(log->marks)->offset > agreed)
        g_ptr_array_remove_index(log->marks, log->marks->len - 1);
    backdate(run);
    while (run->marks->len)
        insert_mark(log, g_ptr_array_steal_index(run->marks, 0));
    g_ptr_array_set_size(log->changes, run->base);
    for (guint i = 0; i < run->changes->len; i++)
        g_ptr_array_add(log->changes, g_steal_pointer(&run->changes->pdata[i]));
    return true;
}

/* One attempt to read the log. */
typedef struct {
    GArray *new_changes; /* These are ks_change. */
    bool lacks_known_changes;
} reading;

/* Takes in the answer from one mark. Where it brings news, the rest of the log is read too. */
static bool examine(ks_changelog *log, mark *start, const ks_openfga_call *call, bool is_last,
                    reading *result, GError **error)
{
    if (start->response->len && g_string_equal(start->response, call->response))
        return true;
    g_auto(page_run) run = page_run_new(start->offset);
    size_t count;
    if (!add_page(log, &run, call, &count, error))
        return false;
    bool is_full = count == log->page_size;
    bool is_known = agreed_offset(log, &run) == run.base + count;
    result->lacks_known_changes = !is_full && is_known && run.base + count < log->changes->len;
    if (result->lacks_known_changes)
        return fail_absent(error);
    if (count == 0)
        return true;
    if (is_last || !is_known) {
        if ((is_full && !read_to_end(log, &run, start, error)) ||
            !merge(log, &run, result->new_changes, error))
            return false;
    }
    g_string_assign(start->response, call->response->str);
    return true;
}

/* The fewest marks whose pages cover the window, each starting before a known change. */
static GPtrArray *choose_starts(const ks_changelog *log)
{
    GPtrArray *starts = g_ptr_array_new();
    for (guint i = 0, previous = G_MAXUINT; i != previous;) {
        g_ptr_array_add(starts, mark_at(log->marks, i));
        size_t page_end = mark_at(log->marks, i)->offset + log->page_size;
        previous = i;
        while (page_end <= log->changes->len &&
               mark_at(log->marks, i + 1)->offset <= MIN(page_end, log->changes->len - 1))
            i++;
    }
    return starts;
}

static bool lower_page_size(ks_changelog *log, const GPtrArray *calls)
{
    bool is_lowered = false;
    for (guint i = 0; i < calls->len && !is_lowered; i++)
        is_lowered = ks_lower_page_size(calls->pdata[i], &log->page_size);
    /* The marks are now too far apart, so the next read goes through the window and renews them. */
    for (guint i = 0; is_lowered && i < log->marks->len; i++)
        g_string_truncate(mark_at(log->marks, i)->response, 0);
    return is_lowered;
}

static bool read_window(ks_changelog *log, ks_openfga_call *companion, reading *result,
                        int64_t *server_time, GError **error)
{
    g_autoptr(GPtrArray) starts = choose_starts(log);
    g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(ks_openfga_call_free);
    for (guint i = 0; i < starts->len; i++)
        g_ptr_array_add(calls,
                        ks_log_call(&log->reader, mark_at(starts, i)->position, log->page_size));
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_extend(all, calls, NULL, NULL);
    if (companion) {
        g_string_truncate(companion->response, 0);
        g_ptr_array_add(all, companion);
    }
    if (!ks_openfga_client_run(log->reader.client, (ks_openfga_call **)all->pdata, all->len,
                               KS_NO_DEADLINE, error)) {
        if (!lower_page_size(log, calls))
            return false;
        g_clear_error(error);
        return read_window(log, companion, result, server_time, error);
    }
    *server_time = ks_server_time(calls->pdata[0]);
    for (guint i = 0; i < calls->len && result->new_changes->len == 0; i++)
        if (!examine(log, mark_at(starts, i), calls->pdata[i], i + 1 == calls->len, result, error))
            return false;
    return true;
}

/* While the log has never shown a change, there is none that an answer could repeat. */
static bool read_empty_log(ks_changelog *log, reading *result, int64_t *server_time, GError **error)
{
    bool has_changes;
    if (!ks_log_has_changes_since(&log->reader, 0, &has_changes, error))
        return false;
    return !has_changes || (read_window(log, NULL, result, server_time, error) &&
                            (log->changes->len > 0 || fail_absent(error)));
}

/* Tells a log that has been emptied or restored from a database that is failing. */
static void track_absence(ks_changelog *log, const reading *result, int64_t began, GError **error)
{
    int64_t now = g_get_monotonic_time();
    if (!result->lacks_known_changes || now - began > G_USEC_PER_SEC) {
        log->absent_since = 0;
    } else if (!log->absent_since) {
        log->absent_since = now;
    } else if (now - log->absent_since > ABSENCE_TIMEOUT) {
        g_clear_error(error);
        ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID,
                           "changes have been deleted from OpenFGA's log");
    }
}

static void flag_repeated(const ks_changelog *log, GArray *new_changes)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(ks_tuple_text_hash, ks_tuple_text_equal);
    for (guint i = 0; i < log->changes->len; i++) {
        ks_tuple_text *tuple = change_at(log->changes, i)->tuple;
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, tuple));
        g_hash_table_insert(counts, tuple, GUINT_TO_POINTER(count + 1));
    }
    for (guint i = 0; i < new_changes->len; i++) {
        ks_change *change = &g_array_index(new_changes, ks_change, i);
        change->is_repeated = GPOINTER_TO_UINT(g_hash_table_lookup(counts, change->tuple)) > 1;
    }
}

/* Once writes have paused, a mark just before the newest change makes each read one small call. */
static void shorten_idle_window(ks_changelog *log)
{
    if (log->marks->len != 2 || log->changes->len < 2 || !is_settled(log, last_mark(log->marks)))
        return;
    g_auto(page_run) run = page_run_new(0);
    size_t wanted = log->changes->len - 1, count;
    if (!fetch_page(log, &run, mark_at(log->marks, 0), wanted, &count, NULL) ||
        agreed_offset(log, &run) != wanted)
        return;
    last_mark(run.marks)->passed_at = last_mark(log->marks)->passed_at;
    insert_mark(log, g_ptr_array_steal_index(run.marks, 0));
}

bool ks_changelog_read(ks_changelog *log, ks_openfga_call *companion, ks_change_visitor visit,
                       void *data, ks_changelog_news *news, GError **error)
{
    drop_settled(log);
    int64_t began = g_get_monotonic_time();
    g_autoptr(GArray) new_changes = g_array_new(FALSE, FALSE, sizeof(ks_change));
    reading result = {.new_changes = new_changes};
    bool is_read =
        read_window(log, companion, &result, &news->server_time, error) &&
        (log->changes->len > 0 || read_empty_log(log, &result, &news->server_time, error));
    track_absence(log, &result, began, error);
    if (!is_read)
        return false;

    log->verified_at = began;
    news->n_new = new_changes->len;
    if (new_changes->len == 0)
        shorten_idle_window(log);
    else if (visit)
        flag_repeated(log, new_changes);
    for (guint i = 0; visit && i < new_changes->len; i++)
        if (!visit(&g_array_index(new_changes, ks_change, i), data, error))
            return false;
    return true;
}
