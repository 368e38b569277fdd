/*
 * A bare server for hand-written SQL: one thread, one connection and prepared statements.
 * It has no login, cursor, log or escaping.
 *
 *     any_sql PORT postgres URL | sqlite PATH | mysql DB_PORT USER PASSWORD DATABASE
 *
 *     POST /7                 prepares the body as plan 7: one statement, or two with ";" between
 *     GET  /7?time=...&id=... runs that plan, and gives 20 rows as JSON
 *     GET  /?ms=30            makes statements fail after that time; 0 means never
 *
 * In a statement, $1 is the time and $2 is the id. The first of two statements gives up to 24
 * rows of a container and a time. In the second, $3 is the 24th time, or else a very early one.
 * $4 and the following are the containers. Those left over match nothing.
 */
#include <arpa/inet.h>
#include <glib.h>
#include <libpq-fe.h>
#include <microhttpd.h>
#include <mysql.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PLANS = 64, PAGE = 20, MOST_ROWS = 24, COLUMNS = 3, WIDTH = 128 };
enum { TIME, ID, EARLIEST, CONTAINERS, VALUES = CONTAINERS + MOST_ROWS };

typedef struct {
    void *handle;
    GArray *order; /* For each "?" on MySQL, the number of its value. */
} statement;

/* `prepare` and `run` return the database's complaint, or NULL. */
typedef struct {
    void (*connect)(char **source);
    void (*limit)(int ms);
    const char *(*prepare)(statement *s, const char *sql);
    const char *(*run)(statement *s, const char **values);
    void (*close)(statement *s);
} driver;

static const driver *database;
static statement plans[PLANS][2];
static char cells[MOST_ROWS][COLUMNS][WIDTH];
static int row_count;

static bool is_time(int value)
{
    return value == TIME || value == EARLIEST;
}

/* No container has the id -1. NULL is another type, for which MySQL might prepare again. */
static long long number_in(const char *text)
{
    return text ? strtoll(text, NULL, 10) : -1;
}

static PGconn *postgres;

static void postgres_connect(char **source)
{
    postgres = PQconnectdb(source[0]);
    /* Only the cursor is a parameter, so planning again would gain nothing. */
    PQclear(PQexec(postgres, "SET plan_cache_mode = force_generic_plan; SET jit = off"));
}

static void postgres_limit(int ms)
{
    g_autofree char *sql = g_strdup_printf("SET statement_timeout = %d", ms);
    PQclear(PQexec(postgres, sql));
}

static const char *postgres_finish(PGresult *result, ExecStatusType wanted)
{
    ExecStatusType status = PQresultStatus(result);
    PQclear(result);
    return status == wanted ? NULL : PQerrorMessage(postgres);
}

static const char *postgres_prepare(statement *s, const char *sql)
{
    static int count;
    s->handle = g_strdup_printf("s%d", count++);
    const Oid timestamp = 1114, bigint = 20;
    return postgres_finish(PQprepare(postgres, s->handle, sql, 2, (Oid[]){timestamp, bigint}),
                           PGRES_COMMAND_OK);
}

/* Postgres has LATERAL, so its plans have one statement and need only the cursor. */
static const char *postgres_run(statement *s, const char **values)
{
    PGresult *result = PQexecPrepared(postgres, s->handle, 2, values, NULL, NULL, 0);
    for (; row_count < MIN(PQntuples(result), MOST_ROWS); row_count++)
        for (int c = 0; c < MIN(PQnfields(result), COLUMNS); c++)
            g_strlcpy(cells[row_count][c], PQgetvalue(result, row_count, c), WIDTH);
    return postgres_finish(result, PGRES_TUPLES_OK);
}

static void postgres_close(statement *s)
{
    g_autofree char *sql = g_strconcat("DEALLOCATE ", s->handle, NULL);
    PQclear(PQexec(postgres, sql));
    g_free(s->handle);
}

static sqlite3 *sqlite;
static int64_t sqlite_allowance, sqlite_deadline;

static void sqlite_connect(char **source)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3_open_v2(source[0], &sqlite, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);
}

static int sqlite_is_late(G_GNUC_UNUSED void *data)
{
    return g_get_monotonic_time() > sqlite_deadline;
}

static void sqlite_limit(int ms)
{
    sqlite_allowance = ms * G_TIME_SPAN_MILLISECOND;
    sqlite3_progress_handler(sqlite, 10000, ms ? sqlite_is_late : NULL, NULL);
}

static const char *sqlite_prepare(statement *s, const char *sql)
{
    g_autofree char *numbered = g_strdelimit(g_strdup(sql), "$", '?');
    sqlite_deadline = INT64_MAX;
    int status = sqlite3_prepare_v2(sqlite, numbered, -1, (sqlite3_stmt **)&s->handle, NULL);
    return status == SQLITE_OK ? NULL : sqlite3_errmsg(sqlite);
}

static const char *sqlite_run(statement *s, const char **values)
{
    sqlite_deadline = g_get_monotonic_time() + sqlite_allowance;
    for (int i = 0; i < sqlite3_bind_parameter_count(s->handle); i++)
        if (is_time(i))
            sqlite3_bind_text(s->handle, i + 1, values[i], -1, SQLITE_STATIC);
        else
            sqlite3_bind_int64(s->handle, i + 1, number_in(values[i]));
    for (; row_count < MOST_ROWS && sqlite3_step(s->handle) == SQLITE_ROW; row_count++)
        for (int c = 0; c < MIN(sqlite3_column_count(s->handle), COLUMNS); c++)
            g_strlcpy(cells[row_count][c], (const char *)sqlite3_column_text(s->handle, c) ?: "",
                      WIDTH);
    return sqlite3_reset(s->handle) == SQLITE_OK ? NULL : sqlite3_errmsg(sqlite);
}

static void sqlite_close(statement *s)
{
    sqlite3_finalize(s->handle);
}

static MYSQL *maria;

static void maria_connect(char **source)
{
    maria = mysql_init(NULL);
    mysql_options(maria, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_real_connect(maria, "127.0.0.1", source[1], source[2], source[3],
                       strtol(source[0], NULL, 10), NULL, 0);
}

static void maria_limit(int ms)
{
    g_autofree char *sql = mariadb_connection(maria)
                               ? g_strdup_printf("SET max_statement_time = %d / 1000", ms)
                               : g_strdup_printf("SET max_execution_time = %d", ms);
    mysql_query(maria, sql);
}

static const char *maria_prepare(statement *s, const char *sql)
{
    g_autoptr(GString) text = g_string_new(NULL);
    s->order = g_array_new(FALSE, FALSE, sizeof(long));
    while (*sql)
        if (sql[0] == '$' && g_ascii_isdigit(sql[1])) {
            long number = strtol(sql + 1, (char **)&sql, 10) - 1;
            g_array_append_val(s->order, number);
            g_string_append_c(text, '?');
        } else
            g_string_append_c(text, *sql++);
    s->handle = mysql_stmt_init(maria);
    return mysql_stmt_prepare(s->handle, text->str, text->len) ? mysql_stmt_error(s->handle) : NULL;
}

static const char *maria_run(statement *s, const char **values)
{
    long long numbers[VALUES];
    MYSQL_BIND bound[VALUES];
    for (int i = 0; i < VALUES; i++) {
        numbers[i] = number_in(values[i]);
        bound[i] = (MYSQL_BIND){.buffer_type = MYSQL_TYPE_LONGLONG, .buffer = &numbers[i]};
        if (is_time(i))
            bound[i] = (MYSQL_BIND){.buffer_type = MYSQL_TYPE_STRING,
                                    .buffer = (char *)values[i],
                                    .buffer_length = strlen(values[i])};
    }
    g_autofree MYSQL_BIND *parameters = g_new(MYSQL_BIND, s->order->len);
    for (guint i = 0; i < s->order->len; i++)
        parameters[i] = bound[g_array_index(s->order, long, i)];

    char row[COLUMNS][WIDTH] = {0};
    MYSQL_BIND results[COLUMNS];
    for (int c = 0; c < COLUMNS; c++)
        results[c] = (MYSQL_BIND){
            .buffer_type = MYSQL_TYPE_STRING, .buffer = row[c], .buffer_length = WIDTH};
    if ((parameters && mysql_stmt_bind_param(s->handle, parameters)) ||
        mysql_stmt_execute(s->handle) || mysql_stmt_bind_result(s->handle, results) ||
        mysql_stmt_store_result(s->handle))
        return mysql_stmt_error(s->handle);
    while (row_count < MOST_ROWS && mysql_stmt_fetch(s->handle) == 0) {
        memcpy(cells[row_count++], row, sizeof row);
        row[1][0] = '\0'; /* A NULL would leave the last row's value there. */
    }
    return NULL;
}

static void maria_close(statement *s)
{
    mysql_stmt_close(s->handle);
    g_array_unref(s->order);
}

static const char *prepare_plan(statement plan[2], const char *sql)
{
    g_auto(GStrv) texts = g_strsplit(sql, ";", 2);
    for (int i = 0; i < 2; i++) {
        if (plan[i].handle)
            database->close(&plan[i]);
        plan[i] = (statement){0};
    }
    const char *complaint = database->prepare(&plan[0], texts[0]);
    return complaint || !texts[1] ? complaint : database->prepare(&plan[1], texts[1]);
}

static const char *run_plan(statement plan[2], const char *time, const char *id, GString *json)
{
    const char *values[VALUES] = {time, id, "1000-01-01 00:00:00"};
    char found[MOST_ROWS][COLUMNS][WIDTH];
    row_count = 0;
    const char *complaint = database->run(&plan[0], values);
    if (!complaint && plan[1].handle && row_count > 0) {
        memcpy(found, cells, sizeof cells);
        for (int i = 0; i < row_count; i++)
            values[CONTAINERS + i] = found[i][0];
        if (row_count == MOST_ROWS && *found[MOST_ROWS - 1][1])
            values[EARLIEST] = found[MOST_ROWS - 1][1];
        row_count = 0;
        complaint = database->run(&plan[1], values);
    }
    g_string_append(json, "{\"data\":[");
    for (int i = 0; i < MIN(row_count, PAGE); i++) {
        static const char *const before[] = {",{\"id\":", ",\"title\":\"", "\",\"updated_at\":\""};
        for (int c = 0; c < COLUMNS; c++)
            g_string_append(g_string_append(json, before[c] + (i + c == 0)), cells[i][c]);
        g_string_append(json, "\"}");
    }
    g_string_append(json, row_count > PAGE ? "],\"has_more\":true}" : "],\"has_more\":false}");
    return complaint;
}

static const char *argument(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result answer(G_GNUC_UNUSED void *data, struct MHD_Connection *connection,
                              const char *url, const char *method,
                              G_GNUC_UNUSED const char *version, const char *upload,
                              size_t *upload_size, void **received)
{
    if (!*received || *upload_size) {
        *received = g_string_append_len(*received ?: g_string_new(NULL), upload, *upload_size);
        *upload_size = 0;
        return MHD_YES;
    }
    g_autoptr(GString) sql = *received;
    g_autoptr(GString) body = g_string_sized_new(4096);
    statement *plan = plans[strtoul(url + 1, NULL, 10) % PLANS];
    const char *complaint = NULL;
    if (g_str_equal(method, "POST"))
        complaint = prepare_plan(plan, sql->str);
    else if (url[1])
        complaint = run_plan(plan, argument(connection, "time"), argument(connection, "id"), body);
    else
        database->limit(strtol(argument(connection, "ms"), NULL, 10));
    if (complaint)
        g_string_assign(body, complaint);

    struct MHD_Response *response =
        MHD_create_response_from_buffer(body->len, body->str, MHD_RESPMEM_MUST_COPY);
    enum MHD_Result result = MHD_queue_response(connection, complaint ? 500 : 200, response);
    MHD_destroy_response(response);
    return result;
}

int main(int argc, char **argv)
{
    static const driver drivers[] = {
        {postgres_connect, postgres_limit, postgres_prepare, postgres_run, postgres_close},
        {sqlite_connect, sqlite_limit, sqlite_prepare, sqlite_run, sqlite_close},
        {maria_connect, maria_limit, maria_prepare, maria_run, maria_close},
    };
    if (argc < 4)
        return 2;
    database = &drivers[argv[2][0] == 'p' ? 0 : argv[2][0] == 's' ? 1 : 2];
    database->connect(argv + 3);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(strtol(argv[1], NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (!MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, answer, NULL,
                          MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END))
        return 1;
    return pause();
}
