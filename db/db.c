#include "db/db.h"

#include "db/pool/queue.h"
#include "db/pool/slot.h"
#include "util/ticker.h"

/* A statement is stopped at most this long after its deadline. */
enum { WATCH_INTERVAL = 50 * 1000 };

struct ks_db {
    ks_db_target target;
    ks_pool_slot *slots; /* Those of the pool, and then one for probes. */
    ks_pool_queue pool;
    ks_pool_queue probes;
    ks_ticker *watchdog;
};

static unsigned count_slots(const ks_db *db)
{
    return db->target.options.pool_size + 1;
}

static void enforce_deadlines(void *data)
{
    ks_db *db = data;
    int64_t now = g_get_monotonic_time();
    ks_pool_queue_wake_cancelled(&db->pool);
    for (unsigned i = 0; i < count_slots(db); i++)
        ks_pool_slot_watch(&db->slots[i], now);
}

ks_db *ks_db_open(const char *url, const ks_db_options *options, GError **error)
{
    g_assert(options->pool_size > 0);
    ks_url parsed;
    if (!ks_url_parse(&parsed, url, error)) {
        ks_url_clear(&parsed);
        return NULL;
    }

    ks_db *db = g_new0(ks_db, 1);
    db->target =
        (ks_db_target){.driver = parsed.dialect->driver, .url = parsed, .options = *options};
    db->slots = g_new(ks_pool_slot, count_slots(db));
    for (unsigned i = 0; i < count_slots(db); i++)
        ks_pool_slot_init(&db->slots[i], &db->target);
    ks_pool_queue_init(&db->pool, options->pool_size);
    ks_pool_queue_init(&db->probes, 1);
    db->watchdog = ks_ticker_start(WATCH_INTERVAL, enforce_deadlines, db);
    return db;
}

void ks_db_close(ks_db *db)
{
    ks_ticker_stop(db->watchdog);
    for (unsigned i = 0; i < count_slots(db); i++)
        ks_pool_slot_clear(&db->slots[i]);
    ks_pool_queue_clear(&db->pool);
    ks_pool_queue_clear(&db->probes);
    ks_url_clear(&db->target.url);
    g_free(db->slots);
    g_free(db);
}

const ks_dialect *ks_db_dialect(const ks_db *db)
{
    return db->target.url.dialect;
}

ks_pool_stats ks_db_stats(ks_db *db)
{
    ks_pool_stats stats = {.size = db->target.options.pool_size};
    ks_pool_queue_count(&db->pool, &stats.in_use, &stats.waiting);
    return stats;
}

void ks_db_forget_statements(ks_db *db)
{
    db->target.statement_epoch++;
}

void ks_session_end(ks_session *session)
{
    if (session->slot)
        ks_pool_queue_give(&session->db->pool, session->slot - session->db->slots);
    session->slot = NULL;
}

static bool run_job(ks_session *session, const ks_slot_job *job, GError **error)
{
    if (!session->slot) {
        int index = ks_pool_queue_take(&session->db->pool, session->request_context,
                                       session->deadline, error);
        if (index < 0)
            return false;
        session->slot = &session->db->slots[index];
    }
    session->statements += job->count;
    return ks_pool_slot_query(session->slot, session, job, error);
}

bool ks_session_query_together(ks_session *session, const ks_sql *sqls, size_t count,
                               ks_rows **results, GError **error)
{
    g_assert(count > 0 && count <= KS_MAX_TOGETHER);
    if (!run_job(session, &(ks_slot_job){.sqls = sqls, .count = count, .results = results}, error))
        return false;
    const ks_request_context *context = session->request_context;
    for (size_t i = 0; context && context->observe && i < count; i++)
        context->observe(session, &sqls[i], results[i], context->observer_data);
    return true;
}

ks_rows *ks_session_query(ks_session *session, const ks_sql *sql, GError **error)
{
    ks_rows *rows = NULL;
    return ks_session_query_together(session, sql, 1, &rows, error) ? rows : NULL;
}

ks_rows *ks_session_select(ks_session *session, const char *fragment, const ks_params *params,
                           GError **error)
{
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, ks_db_dialect(session->db));
    ks_sql_expand(&sql, fragment, params);
    return ks_session_query(session, &sql, error);
}

bool ks_session_execute(ks_session *session, const char *fragment, GError **error)
{
    g_autoptr(ks_rows) rows = ks_session_select(session, fragment, NULL, error);
    return rows != NULL;
}

bool ks_session_ping(ks_session *session, GError **error)
{
    return ks_session_execute(session, "SELECT 1", error);
}

bool ks_db_probe(ks_db *db, int64_t deadline, GError **error)
{
    if (ks_pool_queue_take(&db->probes, NULL, deadline, error) < 0)
        return false;
    ks_session session = {.db = db, .deadline = deadline, .slot = &db->slots[count_slots(db) - 1]};
    bool has_answered = ks_session_ping(&session, error);
    ks_pool_queue_give(&db->probes, 0);
    return has_answered;
}

static void clear_column(void *column)
{
    g_free(((ks_column *)column)->name);
    g_strfreev(((ks_column *)column)->labels);
    g_strfreev(((ks_column *)column)->array.item_labels);
    g_free(((ks_column *)column)->own_order);
    g_strfreev(((ks_column *)column)->operators);
}

static GArray *describe(ks_session *session, const ks_sql *sql, bool of_values, GError **error)
{
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(ks_column));
    g_array_set_clear_func(columns, clear_column);
    ks_slot_job job = {
        .sqls = sql, .count = 1, .description = &(ks_description){columns, of_values}};
    return run_job(session, &job, error) ? g_steal_pointer(&columns) : NULL;
}

GArray *ks_session_describe(ks_session *session, const ks_sql *sql, GError **error)
{
    return describe(session, sql, false, error);
}

GArray *ks_session_describe_values(ks_session *session, const ks_sql *sql, GError **error)
{
    return describe(session, sql, true, error);
}
