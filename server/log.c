#include "server/log.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/format.h"
#include "util/json.h"

enum {
    MAX_PENDING_BYTES = 1 << 20,
    WRITER_PAUSE = 5 * 1000, /* The writer thread pauses so that not every request must wake it. */
    FINISH_TIMEOUT = G_USEC_PER_SEC,
};

static struct {
    atomic_uint n_running_requests;
    _Atomic uint64_t n_dropped;
    bool has_writer_thread;

    pthread_mutex_t lock; /* This guards the fields below, and is never held during a write. */
    pthread_cond_t flushed, written;
    GString *pending;
    GString *spare;      /* This is NULL while a thread is writing from it. */
    bool is_flushed;     /* The pending lines are to be written as soon as possible. */
    uint64_t n_reported; /* The log has told of this many dropped lines. */
} output = {.lock = PTHREAD_MUTEX_INITIALIZER,
            .flushed = PTHREAD_COND_INITIALIZER,
            .written = PTHREAD_COND_INITIALIZER};

static void append_time(GString *line)
{
    /* Formatting a date takes a lock in libc, so each thread does it once a second. */
    static _Thread_local time_t formatted_at;
    static _Thread_local char formatted[sizeof "2025-01-02T03:04:05."];
    int64_t now = g_get_real_time();
    if (now / G_USEC_PER_SEC != formatted_at) {
        struct tm fields;
        formatted_at = now / G_USEC_PER_SEC;
        strftime(formatted, sizeof formatted, "%Y-%m-%dT%H:%M:%S.",
                 gmtime_r(&formatted_at, &fields));
    }
    /* Adding 1000 and skipping the first digit pads the milliseconds with zeros. */
    char milliseconds[KS_SCALAR_SIZE];
    ks_format_int(milliseconds, 1000 + now / 1000 % 1000);
    ks_json_raw(line, formatted);
    ks_json_raw(line, milliseconds + 1);
}

GString *ks_log_begin(const char *level, const char *message)
{
    GString *line = g_string_sized_new(400);
    ks_json_raw(line, "{\"time\":\"");
    append_time(line);
    ks_json_raw(line, "Z\",\"level\":");
    ks_json_string(line, level);
    ks_json_raw(line, ",\"message\":");
    ks_json_string(line, message);
    return line;
}

/* A write of up to PIPE_BUF bytes is not mixed with another process's, so it takes whole lines. */
static size_t next_write_length(const char *text, size_t length)
{
    const char *last_break = memrchr(text, '\n', MIN(length, PIPE_BUF));
    return last_break ? (size_t)(last_break + 1 - text) : length;
}

/* Returns false if a write fails, as on a full disk. The remaining lines count as dropped. */
static bool write_lines(const GString *lines)
{
    const char *next = lines->str, *end = next + lines->len;
    while (next < end) {
        ssize_t written = write(STDERR_FILENO, next, next_write_length(next, end - next));
        if (written > 0)
            next += written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            break;
    }
    for (const char *unwritten = next; unwritten < end; unwritten++)
        output.n_dropped += *unwritten == '\n';
    return next == end;
}

/* The caller holds the lock. */
static void report_dropped_lines(void)
{
    uint64_t count = output.n_dropped - output.n_reported;
    if (count == 0)
        return;
    g_autoptr(GString) line = ks_log_begin("warning", "log lines were dropped");
    ks_json_key(line, "dropped");
    ks_json_int(line, (int64_t)count);
    ks_json_raw(line, "}\n");
    ks_json_raw_len(output.pending, line->str, line->len);
    output.n_reported += count;
    output.is_flushed = true;
}

/* The caller holds the lock, which is released meanwhile. */
static void write_pending(void)
{
    GString *lines = output.pending;
    output.pending = g_steal_pointer(&output.spare);
    output.is_flushed = false;
    pthread_mutex_unlock(&output.lock);
    bool is_written = write_lines(lines);
    pthread_mutex_lock(&output.lock);
    output.spare = g_string_truncate(lines, 0);
    if (is_written)
        report_dropped_lines();
    pthread_cond_broadcast(&output.written);
}

G_GNUC_NORETURN static void *run_writer(G_GNUC_UNUSED void *data)
{
    for (;; g_usleep(WRITER_PAUSE)) {
        pthread_mutex_lock(&output.lock);
        while (!output.is_flushed)
            pthread_cond_wait(&output.flushed, &output.lock);
        write_pending();
        pthread_mutex_unlock(&output.lock);
    }
}

static void flush_locked(void)
{
    output.is_flushed = output.pending->len > 0;
    if (output.is_flushed && output.has_writer_thread)
        pthread_cond_signal(&output.flushed);
    /* If another thread is writing, it will take these lines too. */
    while (!output.has_writer_thread && output.is_flushed && output.spare)
        write_pending();
}

void ks_log_flush(void)
{
    pthread_mutex_lock(&output.lock);
    flush_locked();
    pthread_mutex_unlock(&output.lock);
}

void ks_log_send(GString *line)
{
    ks_json_raw(line, "}\n");
    pthread_mutex_lock(&output.lock);
    if (output.pending->len + line->len <= MAX_PENDING_BYTES)
        ks_json_raw_len(output.pending, line->str, line->len);
    else
        output.n_dropped++;
    if (output.pending->len >= PIPE_BUF)
        flush_locked();
    pthread_mutex_unlock(&output.lock);
    g_string_free(line, TRUE);
}

void ks_log_request_begins(void)
{
    output.n_running_requests++;
}

void ks_log_request_ends(void)
{
    if (--output.n_running_requests == 0)
        ks_log_flush();
}

uint64_t ks_log_dropped_lines(void)
{
    return output.n_dropped;
}

void ks_log_finish(void)
{
    int64_t deadline = g_get_monotonic_time() + FINISH_TIMEOUT;
    pthread_mutex_lock(&output.lock);
    flush_locked();
    while ((output.is_flushed || !output.spare) &&
           ks_wait_until(&output.written, &output.lock, deadline))
        continue;
    pthread_mutex_unlock(&output.lock);
}

static void log_message(G_GNUC_UNUSED const char *domain, GLogLevelFlags flags, const char *message,
                        G_GNUC_UNUSED void *data)
{
    if (flags & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL))
        ks_log_send(ks_log_begin("error", message));
    else if (flags & (G_LOG_LEVEL_WARNING | G_LOG_LEVEL_MESSAGE))
        ks_log_send(ks_log_begin(flags & G_LOG_LEVEL_WARNING ? "warning" : "info", message));
    if (flags & G_LOG_FLAG_FATAL)
        ks_log_finish();
    else
        ks_log_flush();
}

void ks_log_install(void)
{
    output.pending = g_string_new(NULL);
    output.spare = g_string_new(NULL);
    g_log_set_default_handler(log_message, NULL);
}

void ks_log_start_writer(void)
{
    /* A write to a file waits for no reader, so there it is cheaper to do without a thread. */
    struct stat status;
    if (fstat(STDERR_FILENO, &status) != 0 || S_ISREG(status.st_mode))
        return;
    pthread_t writer;
    output.has_writer_thread = pthread_create(&writer, NULL, run_writer, NULL) == 0;
    if (output.has_writer_thread)
        pthread_detach(writer);
}
