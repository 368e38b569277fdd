#include "db/drivers/sqlite/sqlite.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "db/drivers/sqlite/allocator.h"
#include "db/drivers/sqlite/functions.h"

#include "db/drivers/sqlite/url.h"

/* Shorter values are charged together, at the end of their row. */
enum { LONG_VALUE = 4 << 10 };

struct ks_statement {
    sqlite3_stmt *handle;
    uint64_t compilation; /* Each compilation of any statement has its own number. */
};

static _Atomic uint64_t compilations;
static pthread_mutex_t functions_lock = PTHREAD_MUTEX_INITIALIZER;
static GSList *functions; /* of ks_sqlite_function */

void ks_sqlite_add_function(const ks_sqlite_function *function)
{
    pthread_mutex_lock(&functions_lock);
    if (!g_slist_find(functions, function))
        functions = g_slist_prepend(functions, (void *)function);
    pthread_mutex_unlock(&functions_lock);
}

static void create_functions(sqlite3 *database)
{
    pthread_mutex_lock(&functions_lock);
    for (const GSList *node = functions; node; node = node->next) {
        const ks_sqlite_function *function = node->data;
        sqlite3_create_function(database, function->name, function->n_arguments,
                                SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, function->call, NULL,
                                NULL);
    }
    pthread_mutex_unlock(&functions_lock);
}

static sqlite3 *database_of(ks_connection *connection)
{
    return (sqlite3 *)connection;
}

static bool fail(sqlite3 *database, GError **error)
{
    const char *message = sqlite3_errmsg(database);
    ks_db_error code = KS_DB_ERROR_QUERY;
    if (sqlite3_errcode(database) == SQLITE_BUSY)
        code = KS_DB_ERROR_LOCKED;
    else if (g_str_has_prefix(message, "no such "))
        code = KS_DB_ERROR_SCHEMA;
    g_set_error(error, KS_DB_ERROR, code, "sqlite: %s", message);
    return false;
}

static void start_library(void)
{
    /* Counting allocations takes a lock that all threads share. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false);
    ks_sqlite_install_allocator();
    ks_sqlite_add_comparison_functions();
}

static ks_connection *sqlite_connect(const ks_url *url, const ks_db_options *options,
                                     GError **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);

    sqlite3 *database;
    int mode = options->writable
                   ? SQLITE_OPEN_READWRITE | (options->may_create ? SQLITE_OPEN_CREATE : 0)
                   : SQLITE_OPEN_READONLY;
    if (sqlite3_open_v2(url->location, &database, mode | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_DOWN, "sqlite: %s: %s", url->location,
                    sqlite3_errmsg(database));
        sqlite3_close(database);
        return NULL;
    }
    int64_t lock_wait =
        options->writable ? KS_LOCK_WAIT_SECONDS * G_USEC_PER_SEC : options->timeout;
    sqlite3_busy_timeout(database, (int)(lock_wait / 1000));
    /* A small cache is enough, because the kernel caches the file once for all connections. */
    if (!options->writable)
        sqlite3_exec(database, "PRAGMA cache_size = -512", NULL, NULL, NULL);
    create_functions(database);
    return (ks_connection *)database;
}

static void sqlite_disconnect(ks_connection *connection)
{
    sqlite3_close(database_of(connection));
}

static ks_statement *sqlite_prepare(ks_connection *connection, const char *text, GError **error)
{
    sqlite3_stmt *handle;
    if (sqlite3_prepare_v2(database_of(connection), text, -1, &handle, NULL) != SQLITE_OK) {
        fail(database_of(connection), error);
        return NULL;
    }
    return g_memdup2(&(ks_statement){handle, ++compilations}, sizeof(ks_statement));
}

static void sqlite_release(G_GNUC_UNUSED ks_connection *connection, ks_statement *statement,
                           G_GNUC_UNUSED bool is_last)
{
    sqlite3_finalize(statement->handle);
    g_free(statement);
}

static int bind_value(sqlite3_stmt *handle, int position, const ks_value *value)
{
    switch (value->type) {
    case KS_NULL:
        return sqlite3_bind_null(handle, position);
    case KS_INT:
    case KS_BOOL:
        return sqlite3_bind_int64(handle, position, ks_value_int(value));
    case KS_DECIMAL:
    case KS_FLOAT:
    case KS_DOUBLE:
        return sqlite3_bind_double(handle, position, strtod(value->text, NULL));
    case KS_BYTES:
        return sqlite3_bind_blob(handle, position, value->text, (int)value->length, SQLITE_STATIC);
    default:
        return sqlite3_bind_text(handle, position, value->text, (int)value->length, SQLITE_STATIC);
    }
}

static bool read_cell(sqlite3_value *value, ks_rows *rows, ks_value *cell, GError **error)
{
    char number[KS_SCALAR_SIZE];
    int storage = sqlite3_value_type(value);
    if (storage == SQLITE_NULL) {
        *cell = KS_NULL_VALUE;
    } else if (storage == SQLITE_INTEGER) {
        ks_rows_set(rows, cell, KS_INT, number, ks_format_int(number, sqlite3_value_int64(value)));
    } else if (storage == SQLITE_FLOAT) {
        size_t length = ks_format_real(number, sqlite3_value_double(value), KS_DOUBLE);
        ks_rows_set(rows, cell, KS_DOUBLE, number, length);
    } else {
        bool is_text = storage == SQLITE_TEXT;
        const void *bytes = is_text ? sqlite3_value_text(value) : sqlite3_value_blob(value);
        size_t length = sqlite3_value_bytes(value);
        if (length > LONG_VALUE && !ks_rows_have_room(rows, length, error))
            return false;
        ks_rows_set(rows, cell, is_text ? KS_TEXT : KS_BYTES, bytes, length);
    }
    return true;
}

/* The first of these words that the declared type contains decides. */
static ks_type declared_type(const char *declared)
{
    static const struct {
        const char *word;
        ks_type type;
    } words[] = {
        {"BOOL", KS_BOOL},           {"INT", KS_INT},
        {"JSON", KS_JSON},           {"DATETIME", KS_TIMESTAMP},
        {"TIMESTAMP", KS_TIMESTAMP}, {"DATE", KS_DATE},
        {"TIME", KS_TIME},           {"CHAR", KS_TEXT},
        {"CLOB", KS_TEXT},           {"TEXT", KS_TEXT},
        {"BLOB", KS_BYTES},          {"REAL", KS_DOUBLE},
        {"FLOA", KS_DOUBLE},         {"DOUB", KS_DOUBLE},
        {"NUMERIC", KS_DOUBLE},      {"DECIMAL", KS_DOUBLE},
    };
    for (size_t i = 0; declared && i < G_N_ELEMENTS(words); i++)
        if (strcasestr(declared, words[i].word))
            return words[i].type;
    return KS_NULL;
}

/* An INTEGER PRIMARY KEY is the row id, so it is never NULL even without NOT NULL. */
static bool is_row_id(sqlite3 *database, const char *table, const char *column)
{
    char *query = sqlite3_mprintf("SELECT rowid FROM \"%w\"", table);
    sqlite3_stmt *handle;
    bool is_same_column = sqlite3_prepare_v2(database, query, -1, &handle, NULL) == SQLITE_OK &&
                          g_strcmp0(sqlite3_column_origin_name(handle, 0), column) == 0;
    sqlite3_finalize(handle);
    sqlite3_free(query);
    return is_same_column;
}

/* Whether a statement has a subquery, or holds the name of a view. */
static bool may_nest(sqlite3_stmt *handle)
{
    if (g_regex_match_simple(".\\bSELECT\\b", sqlite3_sql(handle),
                             G_REGEX_CASELESS | G_REGEX_DOTALL, 0))
        return true;
    sqlite3_stmt *views;
    bool found = sqlite3_prepare_v2(sqlite3_db_handle(handle),
                                    "SELECT name FROM sqlite_master WHERE type = 'view'", -1,
                                    &views, NULL) != SQLITE_OK;
    while (!found && sqlite3_step(views) == SQLITE_ROW) {
        g_autofree char *name =
            g_regex_escape_string((const char *)sqlite3_column_text(views, 0), -1);
        g_autofree char *pattern = g_strdup_printf("(?<!\\w)%s(?!\\w)", name);
        found = g_regex_match_simple(pattern, sqlite3_sql(handle), G_REGEX_CASELESS, 0);
    }
    sqlite3_finalize(views);
    return found;
}

/* SQLite traces a column through views and subqueries, even where they can make it NULL. */
static bool is_not_null(sqlite3_stmt *handle, int column)
{
    const char *table = sqlite3_column_table_name(handle, column);
    if (!table)
        return false;
    sqlite3 *database = sqlite3_db_handle(handle);
    const char *origin = sqlite3_column_origin_name(handle, column);
    int not_null = false;
    int is_primary = false;
    sqlite3_table_column_metadata(database, NULL, table, origin, NULL, NULL, &not_null, &is_primary,
                                  NULL);
    /* An ordinary column may be named rowid too. */
    return (not_null || (is_primary && is_row_id(database, table, origin))) && !may_nest(handle);
}

/* A full-text table has a hidden column with its own name, and FTS5 has another named `rank`. */
static void describe_hidden(sqlite3_stmt *handle, int index, ks_column *column)
{
    const char *table = sqlite3_column_table_name(handle, index);
    const char *origin = sqlite3_column_origin_name(handle, index);
    if (!table || (!g_str_equal(origin, table) && !g_str_equal(origin, "rank")))
        return;
    char *query = sqlite3_mprintf(
        "SELECT 1 FROM pragma_table_xinfo(%Q) WHERE hidden = 1 AND name = %Q", table, origin);
    sqlite3_stmt *hidden;
    if (sqlite3_prepare_v2(sqlite3_db_handle(handle), query, -1, &hidden, NULL) == SQLITE_OK &&
        sqlite3_step(hidden) == SQLITE_ROW) {
        column->is_text_index = g_str_equal(origin, table);
        column->is_relative_rank = !column->is_text_index;
        column->type = column->is_text_index ? KS_TEXT : KS_DOUBLE;
        /* FTS5 takes `rank = ?` for the choice of a ranking function. */
        column->exact_suffix = column->is_relative_rank ? " + 0" : NULL;
    }
    sqlite3_finalize(hidden);
    sqlite3_free(query);
}

/*
 * A full-text table parses what it searches for only when the statement runs. It reads `a-b` as
 * naming a column, so a statement that still compiles shows that the schema lacks none.
 */
static bool fail_step(sqlite3_stmt *handle, GError **error)
{
    sqlite3 *database = sqlite3_db_handle(handle);
    g_autoptr(GError) failure = NULL;
    fail(database, &failure);
    sqlite3_stmt *again = NULL;
    if (g_regex_match_simple("^sqlite: (fts5: (syntax|parser|expression|column quer|phrase|NEAR)|"
                             "unterminated string|unknown special query|expected integer|"
                             "malformed MATCH|no such column)",
                             failure->message, 0, 0) &&
        sqlite3_prepare_v2(database, sqlite3_sql(handle), -1, &again, NULL) == SQLITE_OK)
        failure->code = KS_DB_ERROR_VALUE;
    sqlite3_finalize(again);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool read_rows(sqlite3_stmt *handle, ks_rows *rows, GError **error)
{
    int status = sqlite3_step(handle);
    rows->width = sqlite3_column_count(handle);
    for (; status == SQLITE_ROW; status = sqlite3_step(handle)) {
        ks_value *cells = ks_rows_add(rows);
        for (size_t i = 0; i < rows->width; i++)
            if (!read_cell(sqlite3_column_value(handle, (int)i), rows, &cells[i], error))
                return false;
        if (!ks_rows_have_room(rows, 0, error))
            return false;
    }
    return status == SQLITE_DONE || fail_step(handle, error);
}

/* A refusal fails the statement even if SQLite went on, because a value may be missing. */
static bool read_rows_within_memory(sqlite3_stmt *handle, ks_rows *rows, GError **error)
{
    ks_sqlite_begin_charging(rows);
    bool done = read_rows(handle, rows, error);
    GError *refusal = ks_sqlite_end_charging();
    if (!refusal)
        return done;
    g_clear_error(error);
    g_propagate_error(error, refusal);
    return false;
}

static bool sqlite_execute(ks_connection *connection, ks_statement *statement, const ks_sql *sql,
                           ks_rows *rows, GArray *columns, GError **error)
{
    sqlite3_stmt *handle = statement->handle;
    if ((guint)sqlite3_bind_parameter_count(handle) != sql->values->len) {
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_QUERY, "sqlite: write :name in place of ?");
        return false;
    }
    for (size_t i = 0; i < sql->values->len; i++)
        if (bind_value(handle, (int)i + 1, &g_array_index(sql->values, ks_value, i)) != SQLITE_OK)
            return fail(database_of(connection), error);

    bool done = read_rows_within_memory(handle, rows, error);
    sqlite3_reset(handle);
    /* SQLite compiles a statement again when it finds that the schema has changed. */
    if (sqlite3_stmt_status(handle, SQLITE_STMTSTATUS_REPREPARE, true))
        statement->compilation = ++compilations;
    rows->signature ^= statement->compilation;
    for (int i = 0; done && columns && i < (int)rows->width; i++) {
        ks_column column = {.name = g_strdup(sqlite3_column_name(handle, i)),
                            .type = declared_type(sqlite3_column_decltype(handle, i)),
                            .not_null = is_not_null(handle, i)};
        describe_hidden(handle, i, &column);
        g_array_append_val(columns, column);
    }
    return done;
}

static void sqlite_interrupt(ks_connection *connection, G_GNUC_UNUSED unsigned attempt)
{
    sqlite3_interrupt(database_of(connection));
}

const ks_driver ks_sqlite_driver = {
    .read_url = ks_sqlite_read_url,
    .connect = sqlite_connect,
    .disconnect = sqlite_disconnect,
    .prepare = sqlite_prepare,
    .release = sqlite_release,
    .execute = sqlite_execute,
    .interrupt = sqlite_interrupt,
};
