#include "db/connection.h"

/* MySQL limits prepared statements across all its clients, to 16,382 by default. */
enum { MAX_STATEMENTS = 96 };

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

static void disconnect(ks_connection *connection)
{
    while (connection->recent.head)
        forget(connection, connection->recent.head->data, true);
    g_clear_pointer(&connection->link, connection->target->driver->disconnect);
}

void ks_connection_clear(ks_connection *connection)
{
    disconnect(connection);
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

/* Returns whether the call that this ends was interrupted. */
static bool set_deadline(ks_connection *connection, int64_t deadline)
{
    pthread_mutex_lock(&connection->lock);
    bool interrupted = connection->interrupts > 0;
    connection->deadline = deadline;
    connection->interrupts = 0;
    pthread_mutex_unlock(&connection->lock);
    return interrupted;
}

void ks_connection_watch(ks_connection *connection, int64_t now)
{
    pthread_mutex_lock(&connection->lock);
    if (connection->deadline && now >= connection->deadline)
        connection->target->driver->interrupt(connection->link, connection->interrupts++);
    pthread_mutex_unlock(&connection->lock);
}

static ks_rows *time_out(GError **error)
{
    g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_TIMEOUT, "the database did not answer in time");
    return NULL;
}

ks_rows *ks_connection_query(ks_connection *connection, const ks_sql *sql, int64_t deadline,
                             GArray *columns, GError **error)
{
    const ks_target *target = connection->target;
    if (g_get_monotonic_time() >= deadline)
        return time_out(error);

    /* A link may have died while it lay idle, and a read is safe to repeat on a new one. */
    bool may_retry = connection->link && !target->options.writable;
    if (!connection->link)
        connection->link = target->driver->connect(&target->url, &target->options, error);
    if (!connection->link)
        return NULL;

    g_autoptr(GError) failure = NULL;
    set_deadline(connection, deadline);
    ks_rows *rows = run(connection, sql, columns, &failure);
    bool interrupted = set_deadline(connection, 0);

    /* An interrupt that came too late for this statement must not hit the next. */
    bool lost = g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_DOWN);
    if (interrupted || lost)
        disconnect(connection);
    if (rows)
        return rows;
    if (interrupted)
        return time_out(error);
    if (lost && may_retry)
        return ks_connection_query(connection, sql, deadline, columns, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}
