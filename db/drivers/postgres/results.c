#include "db/drivers/postgres/results.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "db/drivers/postgres/describe.h"

enum {
    /* A result's size is measured only after a few reads, so a small one costs no system call. */
    UNMEASURED_READS = 3,
    POLL_MILLISECONDS = 20,
    USUAL_READ = 16 << 10, /* This is the size of libpq's buffer, until a long row enlarges it. */
    LARGE_RESULT = 4 << 20,
    STREAM_SECONDS = 600,
};

/* Statements that share an entry are all streamed, which only costs a little time. */
static _Atomic int64_t streamed_until[1024];

bool ks_postgres_should_stream(uint64_t statement)
{
    int64_t until = streamed_until[statement % G_N_ELEMENTS(streamed_until)];
    return until && g_get_monotonic_time() < until;
}

void ks_postgres_note_size(uint64_t statement, const ks_rows *rows)
{
    if (MAX(rows->bytes, rows->buffered) > LARGE_RESULT)
        streamed_until[statement % G_N_ELEMENTS(streamed_until)] =
            g_get_monotonic_time() + (int64_t)STREAM_SECONDS * G_USEC_PER_SEC;
}

/* Both are 0 where the socket does not tell. Only TCP counts what it has received. */
typedef struct {
    int64_t received;
    int unread;
} socket_counts;

static socket_counts read_counts(int socket)
{
    struct tcp_info info = {0};
    getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    socket_counts counts = {.received = (int64_t)info.tcpi_bytes_received};
    ioctl(socket, FIONREAD, &counts.unread);
    return counts;
}

/* Adds to `bytes` what libpq has read. On a Unix socket, that is an estimate. */
static bool consume_and_measure(ks_connection *connection, size_t *bytes)
{
    socket_counts before = read_counts(connection->socket);
    bool is_open = PQconsumeInput(connection->conn);
    socket_counts after = read_counts(connection->socket);
    int64_t taken = after.received - before.received + before.unread - after.unread;
    *bytes += MAX(taken, MIN(before.unread, USUAL_READ));
    return is_open;
}

static bool may_receive(const ks_connection *connection, ks_rows *rows, size_t bytes,
                        GError **error)
{
    /* A single row is in libpq's buffer and in its result, and is then copied. */
    if (connection->is_streaming)
        return ks_rows_may_buffer(rows, 2 * bytes, error) && ks_rows_have_room(rows, bytes, error);
    if (!rows->account)
        return ks_rows_have_room(rows, bytes, error);
    if (!ks_rows_may_buffer(rows, bytes, error))
        return false;
    if (bytes > LARGE_RESULT)
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_NO_MEMORY, "the result must be streamed");
    return bytes <= LARGE_RESULT;
}

bool ks_postgres_await_result(ks_connection *connection, ks_rows *rows, GError **error)
{
    size_t bytes = 0;
    for (unsigned reads = 0; PQisBusy(connection->conn); reads++) {
        if (bytes && !may_receive(connection, rows, bytes, error))
            return false;
        /* The wait is short, because poll() cannot see data that TLS has already buffered. */
        poll(&(struct pollfd){.fd = connection->socket, .events = POLLIN}, 1, POLL_MILLISECONDS);
        if (reads < UNMEASURED_READS ? !PQconsumeInput(connection->conn)
                                     : !consume_and_measure(connection, &bytes))
            break;
    }
    return true;
}

/* Postgres's text format is already that of ks_value, except for booleans and bytes. */
static bool read_cell(const PGresult *result, int row, int column, ks_rows *rows, ks_value *cell,
                      GError **error)
{
    const char *text = PQgetvalue(result, row, column);
    size_t length = PQgetlength(result, row, column);
    ks_type type = ks_postgres_type(PQftype(result, column));

    if (length == 0 && PQgetisnull(result, row, column)) {
        *cell = KS_NULL_VALUE;
    } else if (type == KS_BOOL) {
        *cell = (ks_value){text[0] == 't' ? "1" : "0", 1, KS_BOOL};
    } else if (length > USUAL_READ && !ks_rows_have_room(rows, length, error)) {
        return false;
    } else if (type == KS_BYTES) {
        unsigned char *bytes = PQunescapeBytea((const unsigned char *)text, &length);
        ks_rows_set(rows, cell, type, (const char *)bytes, length);
        PQfreemem(bytes);
    } else {
        ks_rows_set(rows, cell, type, text, length);
    }
    return true;
}

bool ks_postgres_read_rows(const PGresult *result, ks_rows *rows, GError **error)
{
    size_t copies = PQresultStatus(result) == PGRES_SINGLE_TUPLE ? 2 : 1;
    if (!ks_rows_may_buffer(rows, copies * PQresultMemorySize(result), error))
        return false;
    int width = PQnfields(result);
    rows->width = width;
    for (int row = 0, count = PQntuples(result); row < count; row++) {
        ks_value *cells = ks_rows_add(rows);
        for (int column = 0; column < width; column++)
            if (!read_cell(result, row, column, rows, &cells[column], error))
                return false;
    }
    return ks_rows_have_room(rows, 0, error);
}
