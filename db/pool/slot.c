#include "db/pool/slot.h"

/* MySQL limits prepared statements across all its clients, to 16,382 by default. */
enum { MAX_STATEMENTS = 96 };

enum { QUICK_FAILURE = G_USEC_PER_SEC };

typedef struct {
    GString *text;
    ks_statement *handle;
    GList place;
} prepared;

/* Statements run to kilobytes and differ throughout, so a sample of their bytes will do. */
static guint hash_text(gconstpointer key)
{
    const GString *text = key;
    guint hash = text->len;
    for (size_t i = 0, step = text->len / 64 + 1; i < text->len; i += step)
        hash = hash * 31 + (guchar)text->str[i];
    return hash;
}

static gboolean same_text(gconstpointer a, gconstpointer b)
{
    const GString *left = a, *right = b;
    return left->len == right->len && memcmp(left->str, right->str, left->len) == 0;
}

void ks_connection_init(ks_connection *connection, const ks_target *target)
{
    *connection = (ks_connection){
        .target = target,
        .statements = g_hash_table_new(hash_text, same_text),
    };
    pthread_mutex_init(&connection->lock, NULL);
}

static void forget(ks_connection *connection, prepared *statement, bool is_last)
{
    g_hash_table_remove(connection->statements, statement->text);
    g_queue_unlink(&connection->recent, &statement->place);
    connection->target->driver->release(connection->link, statement->handle, is_last);
    g_string_free(statement->text, TRUE);
    g_free(statement);
}

static void disconnect(ks_connection *connection, bool was_interrupted)
{
    while (connection->recent.head)
        forget(connection, connection->recent.head->data, true);
    if (was_interrupted && connection->target->driver->finish_off)
        connection->dial =
            ks_dial_start(connection->target, g_steal_pointer(&connection->link), NULL);
    g_clear_pointer(&connection->link, connection->target->driver->disconnect);
}

void ks_connection_clear(ks_connection *connection)
{
    if (connection->dial)
        connection->link = ks_dial_finish(connection->dial, NULL);
    disconnect(connection, false);
    g_hash_table_unref(connection->statements);
    pthread_mutex_destroy(&connection->lock);
}

static prepared *prepare(ks_connection *connection, const GString *text, GError **error)
{
    prepared *statement = g_hash_table_lookup(connection->statements, text);
    if (statement) {
        g_queue_unlink(&connection->recent, &statement->place);
    } else {
        if (connection->recent.length == MAX_STATEMENTS)
            forget(connection, connection->recent.tail->data, false);
        ks_statement *handle =
            connection->target->driver->prepare(connection->link, text->str, error);
        if (!handle)
            return NULL;
        statement = g_new(prepared, 1);
        *statement = (prepared){g_string_new(text->str), handle, {.data = statement}};
        g_hash_table_insert(connection->statements, statement->text, statement);
    }
    g_queue_push_head_link(&connection->recent, &statement->place);
    return statement;
}

static ks_rows *run(ks_connection *connection, const ks_sql *sql, GArray *columns, GError **error)
{
    const ks_driver *driver = connection->target->driver;
    prepared *statement = prepare(connection, sql->text, error);
    if (!statement)
        return NULL;

    g_autoptr(ks_rows) rows = ks_rows_new();
    if (driver->execute(connection->link, statement->handle, sql, rows, columns, error))
        return g_steal_pointer(&rows);
    /* It may be what went stale. */
    forget(connection, statement, false);
    return NULL;
}

/* Not every driver has a code for every way in which a link can die. */
static bool is_lost(ks_connection *connection, const GError *failure)
{
    if (!g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_QUERY) ||
        connection->target->options.writable)
        return g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_DOWN);
    g_auto(ks_sql) probe;
    ks_sql_init(&probe, connection->target->url.dialect);
    ks_sql_expand(&probe, "SELECT 1", NULL);
    g_autoptr(ks_rows) rows = run(connection, &probe, NULL, NULL);
    return !rows;
}

/* Returns whether the call that this ends was interrupted. */
static bool set_running(ks_connection *connection, const ks_session *session)
{
    pthread_mutex_lock(&connection->lock);
    bool interrupted = connection->interrupts > 0;
    connection->session = session;
    connection->interrupts = 0;
    pthread_mutex_unlock(&connection->lock);
    return interrupted;
}

static bool must_stop(const ks_session *session, int64_t now)
{
    return now >= session->deadline || ks_errand_is_off(session->errand);
}

void ks_connection_watch(ks_connection *connection, int64_t now)
{
    pthread_mutex_lock(&connection->lock);
    if (connection->session && must_stop(connection->session, now))
        connection->target->driver->interrupt(connection->link, connection->interrupts++);
    pthread_mutex_unlock(&connection->lock);
}

static ks_rows *give_up(const ks_session *session, GError **error)
{
    if (ks_errand_is_off(session->errand))
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_BUSY,
                    "the caller held more than half of the pool while others waited");
    else
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_TIMEOUT, "the database did not answer in time");
    return NULL;
}

static bool make_link(ks_connection *connection, int64_t deadline, GError **error)
{
    if (!connection->dial && !(connection->dial = ks_dial_start(connection->target, NULL, error)))
        return false;
    if (!ks_dial_wait(connection->dial, deadline)) {
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_DOWN,
                    "the database did not accept a connection in time");
        return false;
    }
    connection->link = ks_dial_finish(g_steal_pointer(&connection->dial), error);
    return connection->link != NULL;
}

static ks_rows *attempt(ks_connection *connection, const ks_session *session, const ks_sql *sql,
                        GArray *columns, GError **error)
{
    if (!connection->link && !make_link(connection, session->deadline, error))
        return NULL;

    g_autoptr(GError) failure = NULL;
    set_running(connection, session);
    ks_rows *rows = run(connection, sql, columns, &failure);
    bool lost = failure && is_lost(connection, failure);
    bool interrupted = set_running(connection, NULL);

    /* An interrupt that came too late for this statement must not hit the next. */
    if (interrupted || lost)
        disconnect(connection, interrupted);
    if (rows)
        return rows;
    if (interrupted)
        return give_up(session, error);
    if (lost)
        failure->code = KS_DB_ERROR_DOWN;
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

/*
 * A link may have died while it lay idle, and a new one may have reached a server just as that went
 * down, when the next would reach its standby. A read is safe to repeat.
 */
ks_rows *ks_connection_query(ks_connection *connection, const ks_session *session,
                             const ks_sql *sql, GArray *columns, GError **error)
{
    int64_t began = g_get_monotonic_time();
    if (must_stop(session, began))
        return give_up(session, error);

    for (unsigned new_links = 0;;) {
        new_links += !connection->link && !connection->dial;
        g_autoptr(GError) failure = NULL;
        ks_rows *rows = attempt(connection, session, sql, columns, &failure);
        if (rows)
            return rows;
        int64_t now = g_get_monotonic_time();
        bool has_hope = new_links == 0 || (new_links <= 3 && now - began < QUICK_FAILURE);
        if (failure->code != KS_DB_ERROR_DOWN || connection->target->options.writable ||
            must_stop(session, now) || !has_hope) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
    }
}
