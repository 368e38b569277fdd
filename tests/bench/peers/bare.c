/*
 * The limit: one prepared keyset query on libmicrohttpd's polling threads, and its rows as JSON.
 * No login, cursor, log or escaping. A request is /?time=...&id=...
 *
 *     bare PORT THREADS postgres URL [ROLE] | sqlite PATH | mysql DB_PORT USER PASSWORD DATABASE
 *
 * With a ROLE, each query runs as that role and with the request's &claims=..., in one round trip.
 */
#include <arpa/inet.h>
#include <libpq-fe.h>
#include <microhttpd.h>
#include <mysql.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SELECT "SELECT id, title, updated_at FROM document"
#define ORDER " ORDER BY updated_at DESC, id DESC LIMIT 21"

static char **source;

static char *put_row(char *out, const char *id, const char *title, const char *time)
{
    out = stpcpy(stpcpy(out, "{\"id\":"), id);
    out = stpcpy(stpcpy(out, ",\"title\":\""), title);
    return stpcpy(stpcpy(stpcpy(out, "\",\"updated_at\":\""), time), "\"},");
}

static PGresult *query_as_role(PGconn *conn, const char *claims, const char *const *position)
{
    PQenterPipelineMode(conn);
    PQsendQueryPrepared(conn, "role", 2, (const char *[]){source[2], claims}, NULL, NULL, 0);
    PQsendQueryPrepared(conn, "page", 2, position, NULL, NULL, 0);
    PQpipelineSync(conn);
    /* A NULL follows each query's result, and the end of the pipeline has a result too. */
    PQclear(PQgetResult(conn));
    PQgetResult(conn);
    PGresult *rows = PQgetResult(conn);
    PQgetResult(conn);
    PQclear(PQgetResult(conn));
    return rows;
}

static char *from_postgres(char *out, const char *time, const char *id, const char *claims)
{
    static _Thread_local PGconn *conn;
    if (!conn) {
        conn = PQconnectdb(source[1]);
        PQclear(
            PQprepare(conn, "page", SELECT " WHERE (updated_at, id) < ($1, $2)" ORDER, 0, NULL));
        PQclear(PQprepare(
            conn, "role",
            "SELECT set_config('role', $1, true), set_config('request.jwt.claims', $2, true)", 0,
            NULL));
    }
    const char *position[] = {time, id};
    PGresult *rows = source[2] ? query_as_role(conn, claims, position)
                               : PQexecPrepared(conn, "page", 2, position, NULL, NULL, 0);
    for (int i = 0; i < PQntuples(rows) && i < 20; i++)
        out = put_row(out, PQgetvalue(rows, i, 0), PQgetvalue(rows, i, 1), PQgetvalue(rows, i, 2));
    PQclear(rows);
    return out;
}

static char *from_sqlite(char *out, const char *time, const char *id)
{
    static _Thread_local sqlite3_stmt *page;
    if (!page) {
        sqlite3 *db;
        sqlite3_open_v2(source[1], &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);
        sqlite3_prepare_v2(db, SELECT " WHERE (updated_at, id) < (?, ?)" ORDER, -1, &page, NULL);
    }
    sqlite3_bind_text(page, 1, time, -1, SQLITE_STATIC);
    sqlite3_bind_int64(page, 2, strtoll(id, NULL, 10));
    for (int i = 0; sqlite3_step(page) == SQLITE_ROW && i < 20; i++)
        out = put_row(out, (const char *)sqlite3_column_text(page, 0),
                      (const char *)sqlite3_column_text(page, 1),
                      (const char *)sqlite3_column_text(page, 2));
    sqlite3_reset(page);
    return out;
}

static char *digits(char *end, unsigned long long number, int at_least)
{
    for (; number || at_least > 0; number /= 10, at_least--)
        *--end = (char)('0' + number % 10);
    return end;
}

static char *from_mysql(char *out, const char *time, const char *id)
{
    static const char sql[] = SELECT " FORCE INDEX (recent)"
                                     " WHERE updated_at < ? OR (updated_at = ? AND id < ?)" ORDER;
    static _Thread_local MYSQL_STMT *page;
    if (!page) {
        MYSQL *db = mysql_init(NULL);
        mysql_options(db, MYSQL_SET_CHARSET_NAME, "utf8mb4");
        mysql_real_connect(db, "127.0.0.1", source[2], source[3], source[4],
                           strtol(source[1], NULL, 10), NULL, 0);
        page = mysql_stmt_init(db);
        mysql_stmt_prepare(page, sql, sizeof sql - 1);
    }
    long long key = strtoll(id, NULL, 10);
    char title[256];
    MYSQL_TIME t;
    MYSQL_BIND when = {
        .buffer_type = MYSQL_TYPE_STRING, .buffer = (char *)time, .buffer_length = strlen(time)};
    MYSQL_BIND number = {.buffer_type = MYSQL_TYPE_LONGLONG, .buffer = &key};
    mysql_stmt_bind_param(page, (MYSQL_BIND[]){when, when, number});
    mysql_stmt_execute(page);
    mysql_stmt_bind_result(
        page,
        (MYSQL_BIND[]){
            number,
            {.buffer_type = MYSQL_TYPE_STRING, .buffer = title, .buffer_length = sizeof title},
            {.buffer_type = MYSQL_TYPE_DATETIME, .buffer = &t}});
    for (int i = 0; mysql_stmt_fetch(page) == 0; i++) {
        char key_text[24] = "", stamp[] = "0000-00-00 00:00:00";
        unsigned fields[] = {t.year, t.month, t.day, t.hour, t.minute, t.second};
        for (int f = 0; f < 6; f++)
            digits(stamp + 4 + 3 * f, fields[f], 1);
        if (i < 20)
            out = put_row(out, digits(key_text + sizeof key_text - 1, key, 1), title, stamp);
    }
    return out;
}

static enum MHD_Result answer(void *data, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **started)
{
    (void)data, (void)url, (void)method, (void)version, (void)upload, (void)upload_size;
    if (!*started) {
        *started = connection;
        return MHD_YES;
    }
    const char *time = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "time");
    const char *id = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "id");
    char *body = malloc(8192), *end = stpcpy(body, "{\"data\":[");
    if (source[0][0] == 'p')
        end =
            from_postgres(end, time, id,
                          MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "claims"));
    else
        end = (source[0][0] == 's' ? from_sqlite : from_mysql)(end, time, id);
    end = stpcpy(end - 1, "]}");

    struct MHD_Response *response =
        MHD_create_response_from_buffer(end - body, body, MHD_RESPMEM_MUST_FREE);
    enum MHD_Result result = MHD_queue_response(connection, 200, response);
    MHD_destroy_response(response);
    return result;
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    source = argv + 3;
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    mysql_library_init(0, NULL, NULL);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(strtol(argv[1], NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (!MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, answer, NULL,
                          MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_THREAD_POOL_SIZE,
                          (unsigned)strtol(argv[2], NULL, 10), MHD_OPTION_END))
        return 1;
    return pause();
}
