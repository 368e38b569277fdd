#include "db/pool/slot.h"

/* MySQL limits prepared statements across all its clients, to 16,382 by default. */
enum { MAX_STATEMENTS = 96 };

/* A read whose new connection fails is retried only this often, and only within this time. */
enum { MAX_NEW_CONNECTIONS = 3, RETRY_WITHIN = G_USEC_PER_SEC };

/* A connection is replaced after it has read a row of this size. */
enum { LONG_ROW = 2 << 20 };

/* The server would parse a statement anew whenever its role changed, so the role is in the key. */
typedef struct {
    GString *text;
    GQuark role;
    ks_statement *handle;
    uint64_t text_hash;
    GList node;
} prepared_statement;

/* Statements run to kilobytes and differ throughout, so a sample of their bytes will do. */
static guint hash_statement(gconstpointer key)
{
    const GString *text = ((const prepared_statement *)key)->text;
    guint hash = text->len;
    for (size_t i = 0, stride = text->len / 64 + 1; i < text->len; i += stride)
        hash = hash * 31 + (guchar)text->str[i];
    return hash;
}

static gboolean same_statement(gconstpointer a, gconstpointer b)
{
    const prepared_statement *left = a, *right = b;
    return left->role == right->role && left->text->len == right->text->len &&
           memcmp(left->text->str, right->text->str, left->text->len) == 0;
}

void ks_pool_slot_init(ks_pool_slot *slot, const ks_db_target *target)
{
    *slot = (ks_pool_slot){
        .target = target,
        .statements = g_hash_table_new(hash_statement, same_statement),
    };
    pthread_mutex_init(&slot->lock, NULL);
}

static void release_statement(ks_pool_slot *slot, prepared_statement *statement, bool is_last)
{
    g_hash_table_remove(slot->statements, statement);
    g_queue_unlink(&slot->recent, &statement->node);
    slot->target->driver->release(slot->connection, statement->handle, is_last);
    g_string_free(statement->text, TRUE);
    g_free(statement);
}

static void disconnect(ks_pool_slot *slot, bool was_interrupted)
{
    slot->has_large_buffer = false;
    while (slot->recent.head)
        release_statement(slot, slot->recent.head->data, true);
    if (was_interrupted && slot->target->driver->kill_abandoned)
        slot->connecting =
            ks_connect_attempt_start(slot->target, g_steal_pointer(&slot->connection), NULL);
    g_clear_pointer(&slot->connection, slot->target->driver->disconnect);
}

void ks_pool_slot_clear(ks_pool_slot *slot)
{
    if (slot->connecting)
        slot->connection = ks_connect_attempt_finish(slot->connecting, NULL);
    disconnect(slot, false);
    g_hash_table_unref(slot->statements);
    pthread_mutex_destroy(&slot->lock);
}

static void release_outdated(ks_pool_slot *slot)
{
    unsigned epoch = slot->target->statement_epoch;
    while (slot->statement_epoch != epoch && slot->recent.head)
        release_statement(slot, slot->recent.head->data, false);
    slot->statement_epoch = epoch;
}

static prepared_statement *prepare(ks_pool_slot *slot, GString *text, GQuark role, GError **error)
{
    prepared_statement *statement =
        g_hash_table_lookup(slot->statements, &(prepared_statement){.text = text, .role = role});
    if (statement) {
        g_queue_unlink(&slot->recent, &statement->node);
    } else {
        if (slot->recent.length == MAX_STATEMENTS)
            release_statement(slot, slot->recent.tail->data, false);
        ks_statement *handle = slot->target->driver->prepare(slot->connection, text->str, error);
        if (!handle)
            return NULL;
        statement = g_new(prepared_statement, 1);
        *statement = (prepared_statement){.text = g_string_new(text->str),
                                          .role = role,
                                          .handle = handle,
                                          .text_hash = ks_hash_add(0, text->str, text->len),
                                          .node = {.data = statement}};
        g_hash_table_add(slot->statements, statement);
    }
    g_queue_push_head_link(&slot->recent, &statement->node);
    return statement;
}

static ks_rows *read_result(ks_pool_slot *slot, const prepared_statement *statement,
                            const ks_sql *sql, GError **error)
{
    g_autoptr(ks_rows) rows = ks_rows_new();
    rows->signature = statement->text_hash;
    rows->account = slot->account;
    bool done =
        slot->target->driver->execute(slot->connection, statement->handle, sql, rows, NULL, error);
    ks_rows_finish(rows);
    slot->has_large_buffer |=
        rows->account && MAX(rows->longest_row, done ? 0 : rows->buffered) > LONG_ROW;
    return done ? g_steal_pointer(&rows) : NULL;
}

/* A statement that fails is dropped, because a change of schema may have outdated it. */
static bool execute(ks_pool_slot *slot, const ks_slot_job *job, GQuark role, GError **error)
{
    G_STATIC_ASSERT((int)KS_MAX_TOGETHER < (int)MAX_STATEMENTS);
    const ks_driver *driver = slot->target->driver;
    size_t count = job->count, n_read = 0;
    prepared_statement *statements[KS_MAX_TOGETHER], *failed = NULL;
    ks_statement *handles[KS_MAX_TOGETHER];
    for (size_t i = 0; i < count; i++) {
        statements[i] = prepare(slot, job->sqls[i].text, role, error);
        if (!statements[i])
            return false;
        handles[i] = statements[i]->handle;
    }

    bool are_sent = count > 1 && driver->send_ahead &&
                    driver->send_ahead(slot->connection, handles, job->sqls, count);
    for (; n_read < count && (are_sent || !failed); n_read++) {
        job->results[n_read] =
            read_result(slot, statements[n_read], &job->sqls[n_read], failed ? NULL : error);
        if (!job->results[n_read] && !failed)
            failed = statements[n_read];
    }
    if (!failed)
        return true;
    while (n_read > 0)
        ks_rows_free(g_steal_pointer(&job->results[--n_read]));
    release_statement(slot, failed, false);
    return false;
}

/* Postgres fails a prepared statement whose result has changed its type, but not a new one. */
static bool execute_afresh_if_stale(ks_pool_slot *slot, const ks_slot_job *job, GQuark role,
                                    GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool done = execute(slot, job, role, &failure);
    const ks_db_options *options = &slot->target->options;
    if (g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_SCHEMA) && !options->writable &&
        !options->keeps_state)
        done = execute(slot, job, role, NULL);
    if (!done)
        g_propagate_error(error, g_steal_pointer(&failure));
    return done;
}

/* Planning describes many statements once each, so they are kept out of the cache. */
static bool describe(ks_pool_slot *slot, const ks_sql *sql, const ks_description *description,
                     GError **error)
{
    const ks_driver *driver = slot->target->driver;
    g_autoptr(ks_rows) rows = ks_rows_new();
    bool succeeded;
    if (description->of_values) {
        succeeded =
            driver->describe_values(slot->connection, sql->text->str, description->columns, error);
    } else {
        ks_statement *handle = driver->prepare(slot->connection, sql->text->str, error);
        succeeded = handle && driver->execute(slot->connection, handle, sql, rows,
                                              description->columns, error);
        if (handle)
            driver->release(slot->connection, handle, false);
    }
    return succeeded;
}

static bool run(ks_pool_slot *slot, const ks_preamble *preamble, const ks_slot_job *job,
                GError **error)
{
    const ks_driver *driver = slot->target->driver;
    release_outdated(slot);
    if (preamble) {
        /* As the most recently used statement, it is not one that makes room for the job. */
        prepared_statement *first = prepare(slot, preamble->sql.text, 0, error);
        if (!first || !driver->set_preamble(slot->connection, first->handle, &preamble->sql, error))
            return false;
    }
    bool done = job->description
                    ? describe(slot, job->sqls, job->description, error)
                    : execute_afresh_if_stale(slot, job, preamble ? preamble->role : 0, error);
    if (preamble)
        driver->set_preamble(slot->connection, NULL, NULL, NULL);
    return done;
}

/* A driver may report a dead connection as a failed query, so a trivial query tells them apart. */
static bool is_lost(ks_pool_slot *slot, const GError *failure)
{
    if (!g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_QUERY) || slot->target->options.writable)
        return g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_DOWN);
    g_auto(ks_sql) ping;
    ks_sql_init(&ping, slot->target->url.dialect);
    ks_sql_expand(&ping, "SELECT 1", NULL);
    g_autoptr(ks_rows) rows = NULL;
    return !execute(slot, &(ks_slot_job){.sqls = &ping, .count = 1, .results = &rows}, 0, NULL);
}

/* Tells the watchdog whose statement is running. Returns whether the last one was interrupted. */
static bool set_running(ks_pool_slot *slot, const ks_session *session)
{
    pthread_mutex_lock(&slot->lock);
    bool interrupted = slot->interrupts > 0;
    slot->session = session;
    slot->interrupts = 0;
    pthread_mutex_unlock(&slot->lock);
    return interrupted;
}

static bool must_stop(const ks_session *session, int64_t now)
{
    return now >= session->deadline || ks_request_is_cancelled(session->request_context);
}

void ks_pool_slot_watch(ks_pool_slot *slot, int64_t now)
{
    pthread_mutex_lock(&slot->lock);
    if (slot->session && must_stop(slot->session, now))
        slot->target->driver->interrupt(slot->connection, slot->interrupts++);
    pthread_mutex_unlock(&slot->lock);
}

static bool fail_stopped(const ks_session *session, GError **error)
{
    if (ks_request_is_cancelled(session->request_context))
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_BUSY, "the request was cancelled");
    else
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_TIMEOUT, "the database did not answer in time");
    return false;
}

static bool open_connection(ks_pool_slot *slot, int64_t deadline, GError **error)
{
    if (!slot->connecting &&
        !(slot->connecting = ks_connect_attempt_start(slot->target, NULL, error)))
        return false;
    if (!ks_connect_attempt_wait(slot->connecting, deadline)) {
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_DOWN,
                    "the database did not accept a connection in time");
        return false;
    }
    slot->connection = ks_connect_attempt_finish(g_steal_pointer(&slot->connecting), error);
    return slot->connection != NULL;
}

static bool try_query(ks_pool_slot *slot, const ks_session *session, const ks_slot_job *job,
                      GError **error)
{
    if (!slot->connection && !open_connection(slot, session->deadline, error))
        return false;

    g_autoptr(GError) failure = NULL;
    set_running(slot, session);
    slot->account = session->account;
    bool done = run(slot, session->preamble, job, &failure);
    slot->account = NULL;
    bool lost = failure && is_lost(slot, failure);
    bool interrupted = set_running(slot, NULL);

    /* An interrupt that came too late for this statement must not hit the next. */
    if (interrupted || lost || slot->has_large_buffer)
        disconnect(slot, interrupted);
    if (done)
        return true;
    if (interrupted)
        return fail_stopped(session, error);
    if (lost)
        failure->code = KS_DB_ERROR_DOWN;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/*
 * A read is retried if its connection is lost, which is safe. The connection may have died while it
 * was idle. Even a new one may have reached a server as it went down, while the next reaches a
 * standby.
 */
bool ks_pool_slot_query(ks_pool_slot *slot, const ks_session *session, const ks_slot_job *job,
                        GError **error)
{
    int64_t began = g_get_monotonic_time();
    if (must_stop(session, began))
        return fail_stopped(session, error);

    for (unsigned new_connections = 0;;) {
        new_connections += !slot->connection && !slot->connecting;
        g_autoptr(GError) failure = NULL;
        if (try_query(slot, session, job, &failure))
            return true;
        int64_t now = g_get_monotonic_time();
        bool may_retry = new_connections == 0 ||
                         (new_connections <= MAX_NEW_CONNECTIONS && now - began < RETRY_WITHIN);
        const ks_db_options *options = &slot->target->options;
        if (failure->code != KS_DB_ERROR_DOWN || options->writable || options->keeps_state ||
            must_stop(session, now) || !may_retry) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
}
