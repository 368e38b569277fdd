#include "db/db.h"

#include "db/pool/queue.h"
#include "db/pool/slot.h"
#include "util/ticker.h"

/* How late a statement may be stopped. */
enum { WATCH_INTERVAL = 50 * 1000 };

static const ks_driver *const drivers[KS_DIALECT_COUNT] = {
    [KS_POSTGRES] = &ks_postgres_driver,
    [KS_MYSQL] = &ks_mysql_driver,
    [KS_SQLITE] = &ks_sqlite_driver,
    [KS_DM8] = &ks_odbc_driver,
};

struct ks_db {
    ks_target target;
    ks_connection *connections;
    ks_turnstile pool;
    ks_turnstile long_turns;
    ks_ticker *watchdog;
};

static void watch(void *data)
{
    ks_db *db = data;
    int64_t now = g_get_monotonic_time();
    ks_turnstile_review(&db->pool, now);
    ks_turnstile_review(&db->long_turns, now);
    for (unsigned i = 0; i < db->target.options.pool_size; i++)
        ks_connection_watch(&db->connections[i], now);
}

ks_db *ks_db_open(const char *url, const ks_db_options *options, GError **error)
{
    ks_url parsed;
    if (!ks_url_parse(&parsed, url, error))
        return NULL;

    ks_db *db = g_new0(ks_db, 1);
    db->target = (ks_target){drivers[parsed.dialect->id], parsed, *options};
    db->connections = g_new(ks_connection, options->pool_size);
    for (unsigned i = 0; i < options->pool_size; i++)
        ks_connection_init(&db->connections[i], &db->target);
    ks_turnstile_init(&db->pool, options->pool_size);
    ks_turnstile_init(&db->long_turns, MAX(options->pool_size / 2, 1));
    db->watchdog = ks_ticker_start(WATCH_INTERVAL, watch, db);
    return db;
}

void ks_db_close(ks_db *db)
{
    ks_ticker_stop(db->watchdog);
    for (unsigned i = 0; i < db->target.options.pool_size; i++)
        ks_connection_clear(&db->connections[i]);
    ks_turnstile_clear(&db->pool);
    ks_turnstile_clear(&db->long_turns);
    ks_url_clear(&db->target.url);
    g_free(db->connections);
    g_free(db);
}

const ks_dialect *ks_db_dialect(const ks_db *db)
{
    return db->target.url.dialect;
}

ks_pool_stats ks_db_stats(ks_db *db)
{
    ks_pool_stats stats = {.size = db->target.options.pool_size};
    ks_turnstile_count(&db->pool, &stats.in_use, &stats.waiting);
    return stats;
}

void ks_session_pause(ks_session *session)
{
    if (session->connection)
        ks_turnstile_give(&session->db->pool, session->connection - session->db->connections);
    session->connection = NULL;
}

void ks_session_end(ks_session *session)
{
    ks_session_pause(session);
    if (session->is_long)
        ks_turnstile_give(&session->db->long_turns, session->long_turn);
    session->is_long = false;
}

static int take(ks_session *session, ks_turnstile *turnstile, GError **error)
{
    int seat = ks_turnstile_take(turnstile, session->errand, session->deadline);
    if (seat < 0)
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_BUSY, "no database connection is free");
    return seat;
}

bool ks_session_go_long(ks_session *session, GError **error)
{
    if (!session->is_long) {
        ks_session_pause(session);
        session->long_turn = take(session, &session->db->long_turns, error);
        session->is_long = session->long_turn >= 0;
    }
    return session->is_long;
}

static ks_rows *query(ks_session *session, const ks_sql *sql, GArray *columns, GError **error)
{
    if (!session->connection) {
        int seat = take(session, &session->db->pool, error);
        if (seat < 0)
            return NULL;
        session->connection = &session->db->connections[seat];
    }
    session->statements++;
    return ks_connection_query(session->connection, session, sql, columns, error);
}

ks_rows *ks_session_query(ks_session *session, const ks_sql *sql, GError **error)
{
    return query(session, sql, NULL, error);
}

ks_rows *ks_session_select(ks_session *session, const char *fragment, const ks_params *params,
                           GError **error)
{
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, ks_db_dialect(session->db));
    ks_sql_expand(&sql, fragment, params);
    return query(session, &sql, NULL, error);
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

static void clear_column(void *column)
{
    g_free(((ks_column *)column)->name);
    g_strfreev(((ks_column *)column)->labels);
}

GArray *ks_session_describe(ks_session *session, const ks_sql *sql, GError **error)
{
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(ks_column));
    g_array_set_clear_func(columns, clear_column);
    g_autoptr(ks_rows) rows = query(session, sql, columns, error);
    return rows ? g_steal_pointer(&columns) : NULL;
}
