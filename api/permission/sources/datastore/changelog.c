#include "api/permission/sources/datastore/changelog.h"

#include <string.h>

enum {
    CHANGES_PER_STATEMENT = 5000,
    /* The window keeps this many changes at least, to catch commits later than `overlap`. */
    MIN_WINDOW = 64,
    /* This many of the window's oldest changes are counted, and the rest are stepped over. */
    COUNTED_CHANGES = 128,
    /* A late commit is usually near the end, so the search for it starts with this many changes. */
    FIRST_REREAD = 8,
};

/* The first row has the columns from KNOWN_COUNT on, and every other row has those before it. */
enum {
    ULID,
    TUPLE,
    IS_PRESENT = TUPLE + 6,
    KNOWN_COUNT,
    OLDEST,
    STEPPED_TO,
    COMMIT_MARKER,
    MODEL,
    STORE_COUNT,
    VERSION,
    IS_STANDBY
};

/* clang-format off */
static const char CATCH_UP_SQL[] =
    "SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,"
    " (SELECT COUNT(*) FROM changelog WHERE store = :store AND ulid > :floor AND ulid <= :counted),"
    " (SELECT MIN(ulid) FROM changelog WHERE store = :store AND ulid > :floor),"
    " CASE WHEN %s = :marker THEN NULL ELSE"
    "  (SELECT ulid FROM changelog WHERE store = :store ORDER BY ulid DESC LIMIT 1 OFFSET :steps) END,"
    " %s,"
    " (SELECT MAX(authorization_model_id) FROM authorization_model WHERE store = :store),"
    " (SELECT COUNT(*) FROM store WHERE id = :store AND deleted_at IS NULL),"
    " " KS_DATASTORE_VERSION_SQL ", %s"
    " UNION ALL (SELECT ulid, object_type, object_id, relation, _user,"
    " condition_name, condition_context, CASE WHEN operation = 0 THEN 1 ELSE 0 END,"
    " NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL"
    " FROM changelog WHERE store = :store AND ulid > :after ORDER BY ulid LIMIT %d)";
/* clang-format on */

typedef struct {
    ks_ulid ulid;
    guint tuple_hash;
    int64_t seen_at;
} known_change;

struct ks_datastore_log {
    ks_ulid store;
    int64_t overlap;
    char *sql, *marker_sql;
    ks_ulid model;       /* This is the newest that the last read found. */
    bool is_quiet;       /* The last read found that nothing had committed since the one before. */
    char *commit_marker; /* It is the one that the window is known to be complete for, or NULL. */
    int64_t verified_at; /* This is when the last successful read began. */
    ks_ulid floor;       /* Nothing can still commit at or below it. */
    GArray *window;      /* It holds a known_change for each change above the floor, in order. */
    ks_ulid newest;      /* This is where the window ended after the last successful read. */
    /* While a part of the window is being fetched again, its known_change wait here, by ULID. */
    GHashTable *displaced;
    GHashTable *tuple_counts; /* It counts the changes of both by their `tuple_hash`. */
};

static known_change *known_at(const ks_datastore_log *log, size_t i)
{
    return &g_array_index(log->window, known_change, i);
}

static const ks_ulid *window_end(const ks_datastore_log *log)
{
    return log->window->len ? &known_at(log, log->window->len - 1)->ulid : &log->floor;
}

void ks_datastore_log_free(ks_datastore_log *log)
{
    g_array_unref(log->window);
    g_hash_table_unref(log->displaced);
    g_hash_table_unref(log->tuple_counts);
    g_free(log->sql);
    g_free(log->marker_sql);
    g_free(log->commit_marker);
    g_free(log);
}

/* Adds `step` to the count of the change's tuple, and returns the new count. */
static int count_tuple(ks_datastore_log *log, const known_change *change, int step)
{
    void *key = GUINT_TO_POINTER(change->tuple_hash);
    int count = GPOINTER_TO_INT(g_hash_table_lookup(log->tuple_counts, key)) + step;
    if (count > 0)
        g_hash_table_insert(log->tuple_counts, key, GINT_TO_POINTER(count));
    else
        g_hash_table_remove(log->tuple_counts, key);
    return count;
}

/* A change stamped by a clock that runs ahead must not lift the floor above those still to come. */
static ks_ulid highest_floor(const ks_datastore_log *log, int64_t read_at)
{
    return ks_ulid_at(g_get_real_time() - (g_get_monotonic_time() - read_at) - log->overlap);
}

/* Raises the floor over the changes behind which a read has found all that can still commit. */
static void drop_settled(ks_datastore_log *log)
{
    ks_ulid limit = highest_floor(log, log->verified_at);
    guint count = 0;
    while (count + MIN_WINDOW < log->window->len &&
           known_at(log, count)->seen_at + log->overlap <= log->verified_at &&
           strcmp(known_at(log, count)->ulid.text, limit.text) <= 0)
        count_tuple(log, known_at(log, count++), -1);
    if (count == 0)
        return;
    log->floor = known_at(log, count - 1)->ulid;
    g_array_remove_range(log->window, 0, count);
}

/* Takes the last `count` changes out of the window, so that the next statement fetches them. */
static void displace(ks_datastore_log *log, size_t count)
{
    size_t kept = log->window->len - MIN(count, log->window->len);
    for (size_t i = kept; i < log->window->len; i++) {
        known_change *copy = g_memdup2(known_at(log, i), sizeof *copy);
        g_hash_table_replace(log->displaced, copy->ulid.text, copy);
    }
    g_array_set_size(log->window, kept);
}

/* `counted` is how many of the window's changes the statement counts. */
static ks_rows *fetch(const ks_datastore_log *log, ks_datastore *datastore, size_t counted,
                      GError **error)
{
    g_auto(ks_params) params;
    ks_params_init(&params);
    ks_params_set_text(&params, "store", log->store.text);
    ks_params_set_text(&params, "floor", log->floor.text);
    ks_params_set_text(&params, "after", window_end(log)->text);
    ks_params_set_text(&params, "counted",
                       counted ? known_at(log, counted - 1)->ulid.text : log->floor.text);
    ks_params_set_int(&params, "steps", counted < log->window->len ? log->window->len - 1 : 0);
    ks_params_set_text(&params, "marker", log->commit_marker ? log->commit_marker : "");
    return ks_datastore_select(datastore, log->sql, &params, error);
}

/* SQL does not promise that a union's first branch comes first. */
static ks_row find_status(const ks_rows *rows)
{
    size_t i = 0;
    while (i + 1 < rows->count && ks_value_is_null(&ks_rows_at(rows, i)[KNOWN_COUNT]))
        i++;
    return ks_rows_at(rows, i);
}

static bool check_status(const ks_datastore_log *log, const ks_datastore *datastore, ks_row status,
                         ks_ulid *model, GError **error)
{
    if (!ks_datastore_accept(datastore, &status[VERSION], &status[IS_STANDBY], error))
        return false;
    return (ks_value_int(&status[STORE_COUNT]) > 0 && ks_ulid_parse(status[MODEL].text, model)) ||
           ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID,
                              "openfga.datastore has no store %s with a model; "
                              "is it the database of the OpenFGA at openfga.url?",
                              log->store.text);
}

static bool has_marker(const ks_datastore_log *log, const ks_value *marker)
{
    return g_strcmp0(log->commit_marker, marker->text) == 0;
}

/* Whether the database still has exactly the window's changes, followed by `n_new` new ones. */
static bool window_is_unchanged(const ks_datastore_log *log, ks_row status, size_t counted,
                                size_t n_new)
{
    if (has_marker(log, &status[COMMIT_MARKER]))
        return true;
    /* The oldest is compared too, so that a pruned change and a late one cannot cancel out. */
    if (ks_value_int(&status[KNOWN_COUNT]) != (int64_t)counted ||
        (counted > 0 && !g_str_equal(status[OLDEST].text, known_at(log, 0)->ulid.text)))
        return false;
    /* Each new change makes the steps end one place later, and they must end among the counted. */
    return counted == log->window->len ||
           (n_new < counted &&
            g_str_equal(status[STEPPED_TO].text, known_at(log, n_new)->ulid.text));
}

static bool add_new_change(ks_datastore_log *log, known_change *known, ks_row row,
                           ks_change_visitor visit, void *data, GError **error)
{
    g_autoptr(GString) object = g_string_new(NULL);
    ks_tuple_text tuple = ks_datastore_tuple(&row[TUPLE], object);
    known->tuple_hash = ks_tuple_text_hash(&tuple);
    /* Looking a tuple up is cheap here, so the order of its changes is never relied on. */
    bool is_repeated = count_tuple(log, known, 1) > 1;
    ks_change change = {&tuple, ks_value_int(&row[IS_PRESENT]), is_repeated,
                        .is_order_unknown = true};
    bool is_visited = !visit || visit(&change, data, error);
    json_decref(tuple.condition);
    return is_visited;
}

static bool add_changes(ks_datastore_log *log, const ks_rows *rows, ks_change_visitor visit,
                        void *data, GError **error)
{
    int64_t now = g_get_monotonic_time();
    for (size_t i = 0; i < rows->count; i++) {
        ks_row row = ks_rows_at(rows, i);
        if (ks_value_is_null(&row[ULID]))
            continue;
        known_change change = {.seen_at = now};
        if (g_strlcpy(change.ulid.text, row[ULID].text, sizeof change.ulid.text) >=
            sizeof change.ulid.text)
            return ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE,
                                      "openfga.datastore: a row of changelog has no proper ulid");
        const known_change *earlier = g_hash_table_lookup(log->displaced, change.ulid.text);
        if (earlier)
            change = *earlier;
        else if (!add_new_change(log, &change, row, visit, data, error))
            return false;
        g_hash_table_remove(log->displaced, change.ulid.text);
        g_array_append_val(log->window, change);
    }
    return true;
}

/*
 * Pruning removes the oldest changes, which does no harm. If the newest known one is gone, the
 * database may have been restored from a backup, or changes may have been pruned unread.
 */
static bool finish_read(ks_datastore_log *log, ks_row status, GError **error)
{
    if (g_hash_table_contains(log->displaced, log->newest.text))
        return ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID,
                                  "changes have been deleted from OpenFGA's log");
    GHashTableIter pruned;
    g_hash_table_iter_init(&pruned, log->displaced);
    for (void *change; g_hash_table_iter_next(&pruned, NULL, &change);
         g_hash_table_iter_remove(&pruned))
        count_tuple(log, change, -1);
    log->commit_marker =
        ks_value_is_null(&status[COMMIT_MARKER]) ? NULL : g_strdup(status[COMMIT_MARKER].text);
    log->newest = *window_end(log);
    return true;
}

static bool read_changes(ks_datastore_log *log, ks_datastore *datastore, ks_change_visitor visit,
                         void *data, GError **error)
{
    bool counts_all = false;
    for (size_t reread = FIRST_REREAD, fetched = 0; fetched <= KS_MAX_BACKLOG;) {
        size_t counted = counts_all ? log->window->len : MIN(log->window->len, COUNTED_CHANGES);
        g_autoptr(ks_rows) rows = fetch(log, datastore, counted, error);
        ks_row status = rows ? find_status(rows) : NULL;
        if (!rows || !check_status(log, datastore, status, &log->model, error))
            return false;
        size_t n_new = rows->count - 1;
        bool is_unchanged = window_is_unchanged(log, status, counted, n_new);
        log->is_quiet = has_marker(log, &status[COMMIT_MARKER]);
        g_clear_pointer(&log->commit_marker, g_free);
        if (!is_unchanged) {
            /* With many new changes the steps prove nothing, so it may not be a late commit. */
            if (counts_all || n_new < COUNTED_CHANGES) {
                displace(log, reread);
                reread = MIN(reread * 8, G_MAXUINT);
            }
            counts_all |= n_new >= COUNTED_CHANGES;
        } else if (!add_changes(log, rows, visit, data, error)) {
            return false;
        } else if (n_new < CHANGES_PER_STATEMENT) {
            return finish_read(log, status, error);
        } else {
            fetched += n_new;
        }
    }
    return ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID,
                              "the index is over %d changes behind", KS_MAX_BACKLOG);
}

bool ks_datastore_log_read(ks_datastore_log *log, ks_datastore *datastore, ks_change_visitor visit,
                           void *data, ks_ulid *model, GError **error)
{
    int64_t began = g_get_monotonic_time();
    /* The marker alone costs a fraction of the whole statement, and usually shows no commit. */
    if (log->is_quiet) {
        g_autoptr(ks_rows) marker = ks_datastore_select(datastore, log->marker_sql, NULL, error);
        log->is_quiet = marker && marker->count && has_marker(log, ks_rows_at(marker, 0));
        if (!marker)
            return false;
    }
    if (!log->is_quiet && !read_changes(log, datastore, visit, data, error))
        return false;
    *model = log->model;
    log->verified_at = began;
    drop_settled(log);
    return true;
}

static bool find_first_floor(ks_datastore_log *log, ks_datastore *snapshot, GError **error)
{
    ks_ulid limit = highest_floor(log, snapshot->opened_at);
    g_auto(ks_params) params;
    ks_params_init(&params);
    ks_params_set_text(&params, "store", log->store.text);
    g_autofree char *sql = g_strdup_printf(
        "SELECT ulid FROM changelog WHERE store = :store ORDER BY ulid DESC LIMIT 1 OFFSET %d",
        MIN_WINDOW);
    g_autoptr(ks_rows) rows = ks_datastore_select(snapshot, sql, &params, error);
    if (rows && rows->count) {
        const char *found = ks_rows_at(rows, 0)->text;
        g_strlcpy(log->floor.text, strcmp(found, limit.text) < 0 ? found : limit.text,
                  sizeof log->floor.text);
    }
    return rows != NULL;
}

ks_datastore_log *ks_datastore_log_new(ks_datastore *snapshot, const ks_ulid *store, GError **error)
{
    const ks_datastore_schema *schema = snapshot->schema;
    g_autoptr(ks_datastore_log) log = g_new(ks_datastore_log, 1);
    *log = (ks_datastore_log){
        .store = *store,
        .overlap = snapshot->server->endpoint.config->overlap,
        .sql = g_strdup_printf(CATCH_UP_SQL, schema->commit_marker, schema->commit_marker,
                               schema->is_standby, CHANGES_PER_STATEMENT),
        .marker_sql =
            g_strdup_printf("SELECT %s WHERE %s = 0", schema->commit_marker, schema->is_standby),
        .window = g_array_new(FALSE, FALSE, sizeof(known_change)),
        .displaced = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .tuple_counts = g_hash_table_new(NULL, NULL),
    };
    return find_first_floor(log, snapshot, error) &&
                   ks_datastore_log_read(log, snapshot, NULL, NULL, &(ks_ulid){0}, error)
               ? g_steal_pointer(&log)
               : NULL;
}
